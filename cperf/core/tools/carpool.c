#include "tools/carpool.h"

#include "base/parallel.h"
#include "base/text.h"

#include <limits.h>
#include <unistd.h>

enum { MAX_RIDERS = 64, MAX_FAILURES = 3 };

typedef struct Rider {
    const Command *command;
    const char *const *options;
    size_t option_count;
    const char *path;
    Text *output;
    enum { WAITING, RIDING, ARRIVED, STRANDED } state;
    pthread_cond_t news;
    struct Rider *next;
} Rider;

typedef struct {
    Rider *items[MAX_RIDERS];
    size_t size;
} Car;

void carpool_init(Carpool *carpool)
{
    *carpool = (Carpool){.free_runs = (worker_count() + 1) / 2};
    pthread_mutex_init(&carpool->lock, NULL);
}

void carpool_destroy(Carpool *carpool)
{
    pthread_mutex_destroy(&carpool->lock);
}

static bool same_words(const char *const *a, const char *const *b, size_t count)
{
    while (count && equal(a[count - 1], b[count - 1]))
        count--;
    return count == 0;
}

static bool go_the_same_way(const Rider *a, const Rider *b)
{
    return a->command->size == b->command->size && a->option_count == b->option_count &&
           same_words(a->command->words, b->command->words, a->command->size) &&
           same_words(a->options, b->options, a->option_count);
}

/* Takes the driver off the queue, with as many others as `seats` allows. */
static void board(Carpool *carpool, Rider *driver, size_t seats, Car *car)
{
    for (Rider **link = &carpool->queue; *link;) {
        Rider *rider = *link;
        if (rider == driver || (seats && go_the_same_way(rider, driver))) {
            seats -= rider != driver;
            *link = rider->next;
            rider->state = RIDING;
            car->items[car->size++] = rider;
        } else {
            link = &rider->next;
        }
    }
}

/* Given several files, both tools start each one's output with a line that begins "PATH:". */
static bool share_out(Task *task, const Car *car, const Text *output)
{
    const char *start = output->items;
    for (size_t i = 0; i < car->size; i++) {
        char heading[PATH_MAX + 4];
        snprintf(heading, sizeof heading, "\n%s:", car->items[i]->path);
        if (car->size > 1 && !starts_with(start, heading))
            return fail(task, CPERF_ERROR_TOOL, "a file is missing from the output");
        snprintf(heading, sizeof heading, "\n%s:", car->items[MIN(i + 1, car->size - 1)]->path);
        const char *end = i + 1 < car->size ? strstr(start + 1, heading) : NULL;
        end = end ? end : output->items + output->size;
        TRY(text_copy(task, car->items[i]->output, start, (size_t)(end - start)));
        start = end;
    }
    return true;
}

static bool drive(Task *task, const Toolbox *toolbox, const Rider *driver, const Car *car)
{
    AUTO_FREE Strings arguments = {0};
    AUTO_TEXT output = {0};
    for (size_t i = 0; i < driver->option_count; i++)
        TRY(vec_push(task, &arguments, driver->options[i]));
    for (size_t i = 0; i < car->size; i++)
        TRY(vec_push(task, &arguments, car->items[i]->path));
    return vec_push(task, &arguments, NULL) &&
           process_run(task, toolbox, driver->command, arguments.items, (Cursor){0}, &output) &&
           share_out(task, car, &output);
}

/* Called and returns with the lock held. It is false only if the task must stop. */
static bool take_the_wheel(Task *task, const Toolbox *toolbox, Rider *driver)
{
    Carpool *carpool = toolbox->carpool;
    Car car = {0};
    board(carpool, driver, MAX_RIDERS - 1, &car);
    carpool->free_runs--;
    pthread_mutex_unlock(&carpool->lock);
    bool arrived = drive(task, toolbox, driver, &car);
    pthread_mutex_lock(&carpool->lock);
    carpool->free_runs++;
    carpool->failures = arrived ? 0 : carpool->failures + 1;
    for (size_t i = 0; i < car.size; i++) {
        car.items[i]->state = arrived ? ARRIVED : STRANDED;
        pthread_cond_signal(&car.items[i]->news);
    }
    return arrived || tool_failed(task);
}

/* A rider can't leave while its driver has its buffer, so only one in the queue heeds a stop. */
static bool travel(Task *task, const Toolbox *toolbox, Rider *rider)
{
    Carpool *carpool = toolbox->carpool;
    bool goes_on = true;
    while (rider->state == WAITING || rider->state == RIDING) {
        if (rider->state == WAITING && (!goes_on || carpool->failures >= MAX_FAILURES)) {
            board(carpool, rider, 0, &(Car){0});
            break;
        }
        if (rider->state == WAITING && carpool->free_runs)
            return take_the_wheel(task, toolbox, rider);
        struct timespec deadline = next_poll_time();
        if (pthread_cond_timedwait(&rider->news, &carpool->lock, &deadline) != 0) {
            pthread_mutex_unlock(&carpool->lock);
            goes_on = task_poll(task);
            pthread_mutex_lock(&carpool->lock);
        }
    }
    return goes_on;
}

bool carpool_ride(Task *task, const Toolbox *toolbox, const Command *command,
                  const char *const *arguments, Cursor input, Text *output, bool *arrived)
{
    Carpool *carpool = toolbox->carpool;
    *arrived = false;
    if (!carpool || input.left > LARGEST_RIDER)
        return true;
    Rider rider = {command, arguments, .output = output, .news = PTHREAD_COND_INITIALIZER};
    while (arguments[rider.option_count + 1])
        rider.option_count++;
    rider.path = arguments[rider.option_count];
    char own_path[64];
    AUTO_CLOSE int fd = -1;
    if (input.left) {
        TRY(memory_file(task, &fd, input.at, input.left));
        snprintf(own_path, sizeof own_path, "/proc/%d/fd/%d", (int)getpid(), fd);
        rider.path = own_path;
    }

    pthread_mutex_lock(&carpool->lock);
    Rider **end = &carpool->queue;
    while (*end)
        end = &(*end)->next;
    *end = &rider;
    bool goes_on = travel(task, toolbox, &rider);
    if (carpool->queue && (carpool->free_runs || carpool->failures >= MAX_FAILURES))
        pthread_cond_signal(&carpool->queue->news);
    pthread_mutex_unlock(&carpool->lock);
    pthread_cond_destroy(&rider.news);
    *arrived = rider.state == ARRIVED;
    return goes_on;
}
