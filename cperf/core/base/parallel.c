#include "base/parallel.h"

#include <sched.h>
#include <signal.h>
#include <time.h>

typedef struct {
    Job *job;
    void *context;
    size_t count;
    atomic_size_t next;
    Control *control;
    pthread_mutex_t gate; /* held while a new thread is being moved */
} Queue;

typedef struct {
    Queue *queue;
    size_t number;
    pthread_t thread;
    bool failed;
    cperf_error error;
} Worker;

size_t worker_count(void)
{
    cpu_set_t cpus;
    /* It fails only where the machine has more CPUs than the set holds. */
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        return MAX_WORKERS;
    size_t count = (size_t)CPU_COUNT(&cpus);
    return MIN(count, MAX_WORKERS);
}

/* Moves a thread off the caller's CPU, where that is allowed. */
static void move_elsewhere(pthread_t thread)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0)
        return;
    cpu_set_t elsewhere = cpus;
    CPU_CLR((size_t)sched_getcpu(), &elsewhere);
    if (pthread_setaffinity_np(thread, sizeof elsewhere, &elsewhere) == 0)
        pthread_setaffinity_np(thread, sizeof cpus, &cpus);
}

static void *work(void *argument)
{
    Worker *worker = argument;
    Queue *queue = worker->queue;
    Task task = {&worker->error, queue->control};
    /* Job 0 is kept for the caller. */
    for (size_t index = worker->number ? queue->next++ : 0; !worker->failed && index < queue->count;
         index = queue->next++)
        worker->failed =
            !task_poll(&task) || !queue->job(&task, queue->context, index, worker->number);
    if (worker->failed)
        queue->control->stopped = true;
    return NULL;
}

/* Waits until move_elsewhere is done. A tool started before that would inherit the narrowed set of
 * CPUs, and keep it. */
static void *work_after_gate(void *argument)
{
    Queue *queue = ((Worker *)argument)->queue;
    pthread_mutex_lock(&queue->gate);
    pthread_mutex_unlock(&queue->gate);
    return work(argument);
}

/* Linux may queue a new thread behind its parent for milliseconds while another CPU is idle. So it
 * is sent elsewhere, and is then free to move. Signals stay with the program's own threads. */
static bool start(Worker *worker)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* It goes to the thread that read a truncated file. */
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&worker->queue->gate);
    bool started = pthread_create(&worker->thread, NULL, work_after_gate, worker) == 0;
    if (started)
        move_elsewhere(worker->thread);
    pthread_mutex_unlock(&worker->queue->gate);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static struct timespec next_poll_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    time.tv_nsec += POLL_MILLISECONDS * 1000000L;
    time.tv_sec += time.tv_nsec / 1000000000;
    time.tv_nsec %= 1000000000;
    return time;
}

static void join(Task *task, Worker *worker)
{
    struct timespec deadline;
    do {
        (void)task_poll(task); /* The workers see the result. */
        deadline = next_poll_time();
    } while (pthread_timedjoin_np(worker->thread, NULL, &deadline) != 0);
}

bool run_jobs(Task *task, Job *job, void *context, size_t count, size_t workers)
{
    workers = MIN(workers, count);
    Queue queue = {.job = job,
                   .context = context,
                   .count = count,
                   .next = 1,
                   .control = task->control,
                   .gate = PTHREAD_MUTEX_INITIALIZER};

    AUTO_FREE Worker *pool = allocate(task, workers, sizeof *pool);
    TRY(pool);
    pool[0].queue = &queue;
    size_t started = 1;
    for (; started < workers; started++) {
        pool[started].queue = &queue;
        pool[started].number = started;
        if (!start(&pool[started]))
            break; /* Fewer threads do the same work. */
    }
    work(&pool[0]);
    for (size_t i = 1; i < started; i++)
        join(task, &pool[i]);

    for (size_t i = 0; i < started; i++) {
        if (pool[i].failed && pool[i].error.kind != CPERF_ERROR_STOPPED) {
            *task->error = pool[i].error;
            return false;
        }
    }
    return task_poll(task);
}
