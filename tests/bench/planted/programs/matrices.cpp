// Eigen, whose loops have a body that is vectorized by hand, and a scalar tail.
#include <Eigen/Core>

#define JOB __attribute__((noinline))
volatile float sink;
volatile int size = 4099;

JOB void correlate(const Eigen::VectorXf &a, const Eigen::VectorXf &b)
{
    sink = a.dot(b);
}

JOB void shuffle(Eigen::VectorXf &a)
{
    unsigned state = 1;
    for (long i = 0; i < a.size(); i++)
        std::swap(a[i], a[(state = state * 1664525 + 1013904223) % a.size()]);
}

int main()
{
    Eigen::VectorXf a = Eigen::VectorXf::Random(size), b = Eigen::VectorXf::Random(size);
    for (int i = 0; i < 60000; i++)
        correlate(a, b);
    for (int i = 0; i < 4000; i++)
        shuffle(a);
}
