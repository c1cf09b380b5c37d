// The C++ library's algorithms, several of them inlined into one function.
#include <algorithm>
#include <numeric>
#include <vector>

#define JOB __attribute__((noinline))
volatile long sink;
volatile size_t size = 4096;

static void scale(std::vector<float> &to, const std::vector<float> &from, float factor)
{
    for (size_t i = 0; i < from.size(); i++)
        to[i] = from[i] * factor;
}

JOB void summarize(const std::vector<int> &numbers, std::vector<float> &a, std::vector<float> &b)
{
    sink = std::accumulate(numbers.begin(), numbers.end(), 0);
    sink = std::count(numbers.begin(), numbers.end(), 7);
    scale(a, b, float(sink));
}

JOB void order(std::vector<int> numbers)
{
    std::sort(numbers.begin(), numbers.end(), [](int a, int b) { return a % 1024 < b % 1024; });
    sink = numbers[0];
}

JOB void search(const std::vector<int> &sorted)
{
    for (int key : sorted)
        sink = std::lower_bound(sorted.begin(), sorted.end(), key) - sorted.begin();
}

int main()
{
    std::vector<int> numbers(size), sorted(size);
    std::vector<float> a(size, 1), b(size, 2);
    unsigned state = 1;
    for (int &number : numbers)
        number = int((state = state * 1664525 + 1013904223) >> 8);
    std::iota(sorted.begin(), sorted.end(), 0);
    for (int i = 0; i < 12000; i++)
        summarize(numbers, a, b);
    for (int i = 0; i < 100; i++)
        order(numbers);
    for (int i = 0; i < 120; i++)
        search(sorted);
}
