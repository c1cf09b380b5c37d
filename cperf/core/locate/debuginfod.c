#include "locate/debuginfod.h"

#include "base/file.h"
#include "base/library.h"
#include "base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <time.h>

/* For one file, unless DEBUGINFOD_MAXTIME sets another limit. */
enum { MAX_SECONDS = 600 };

typedef struct Client Client;
typedef int Find(Client *client, const char *id, int id_size, char **path);

struct Debuginfod {
    Client *(*begin)(void);
    void (*end)(Client *client);
    Find *find_executable;
    Find *find_debuginfo;
    int (*find_source)(Client *client, const char *id, int id_size, const char *source,
                       char **path);
    void (*set_progressfn)(Client *client, int (*progress)(Client *client, long done, long total));

    time_t max_seconds;  /* 0 for no limit */
    atomic_bool gave_up; /* A server that is silent once would be waited for again for each file. */
    atomic_int failure;  /* an errno */
    atomic_bool has_warned;
    char warning[256];
};

typedef struct {
    Task *task;
    time_t deadline; /* 0 for none */
    bool is_late;
    uint64_t done;
    uint64_t total;
} Download;

/* The client calls back on the thread that asked it. */
static _Thread_local Download *own_download;

bool debuginfod_has_servers(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && strspn(urls, " ") < strlen(urls);
}

Debuginfod *debuginfod_create(Task *task)
{
    Debuginfod found = {.max_seconds = getenv("DEBUGINFOD_MAXTIME") ? 0 : MAX_SECONDS};
    const Import imports[] = {
        {"debuginfod_begin", (void *)&found.begin},
        {"debuginfod_end", (void *)&found.end},
        {"debuginfod_find_executable", (void *)&found.find_executable},
        {"debuginfod_find_debuginfo", (void *)&found.find_debuginfo},
        {"debuginfod_find_source", (void *)&found.find_source},
        {"debuginfod_set_progressfn", (void *)&found.set_progressfn},
    };
    Debuginfod *debuginfod = NULL;
    if (!debuginfod_has_servers())
        (void)fail(task, CPERF_ERROR_ARGUMENT,
                   "debuginfod has no server to ask; set DEBUGINFOD_URLS to your distribution's");
    else if (!library_load("libdebuginfod.so.1", imports, COUNT_OF(imports)))
        (void)fail(task, CPERF_ERROR_TOOL,
                   "debuginfod's client can't be loaded (%s); install the package libdebuginfod1",
                   dlerror());
    else
        debuginfod = allocate(task, 1, sizeof found);
    return debuginfod ? memcpy(debuginfod, &found, sizeof found) : NULL;
}

/* A result other than 0 stops the download. */
static int note_progress(Client *client, long done, long total)
{
    (void)client;
    Download *download = own_download;
    Control *control = download->task->control;
    /* Until it knows the size, the client counts its own rounds of waiting. */
    if (total > 0) {
        control->downloaded += (uint64_t)done - download->done;
        control->download_size += (uint64_t)total - download->total;
        download->done = (uint64_t)done;
        download->total = (uint64_t)total;
    }
    download->is_late = download->deadline && time(NULL) > download->deadline;
    return download->is_late || !task_poll(download->task);
}

/* Returns a descriptor, or a negative errno. */
static int ask(const Debuginfod *debuginfod, FetchKind kind, const BuildId *id, const char *source,
               char **path)
{
    /* The first client sets up libcurl, which may be safe on only one thread at a time. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    errno = 0;
    Client *client = debuginfod->begin();
    int failure = errno ? errno : ENOMEM;
    pthread_mutex_unlock(&lock);
    if (!client)
        return -failure;
    debuginfod->set_progressfn(client, note_progress);
    BuildIdHex hex = build_id_hex(id);
    Find *find = kind == FETCH_BINARY ? debuginfod->find_executable : debuginfod->find_debuginfo;
    int result = kind == FETCH_SOURCE ? debuginfod->find_source(client, hex.text, 0, source, path)
                                      : find(client, hex.text, 0, path);
    debuginfod->end(client);
    return result;
}

bool debuginfod_fetch(Task *task, Debuginfod *debuginfod, FetchKind kind, const BuildId *id,
                      const char *source, char path[PATH_MAX])
{
    path[0] = '\0';
    if (!debuginfod || !id->size || debuginfod->gave_up)
        return true;
    Download download = {
        task, .deadline = debuginfod->max_seconds ? time(NULL) + debuginfod->max_seconds : 0};
    AUTO_FREE char *found = NULL;
    own_download = &download;
    task->control->downloads++;
    AUTO_CLOSE int result = ask(debuginfod, kind, id, source, &found);
    task->control->downloads--;
    own_download = NULL;
    TRY(task_poll(task));
    int failure = download.is_late ? ETIME : -result;
    if (result >= 0)
        snprintf(path, PATH_MAX, "%s", found);
    else if (failure != ENOENT)
        debuginfod->failure = failure;
    if (failure == ETIME)
        debuginfod->gave_up = true;
    return true;
}

const char *debuginfod_take_warning(Debuginfod *debuginfod)
{
    if (!debuginfod || !debuginfod->failure || atomic_exchange(&debuginfod->has_warned, true))
        return NULL;
    errno = debuginfod->failure;
    if (errno == ENOSYS)
        return "cannot fetch from debuginfod: this libdebuginfod was built without a client; "
               "install the package libdebuginfod1";
    if (debuginfod->gave_up)
        return "debuginfod took too long, so nothing more was fetched; DEBUGINFOD_TIMEOUT and "
               "DEBUGINFOD_MAXTIME set the limits";
    snprintf(debuginfod->warning, sizeof debuginfod->warning,
             "cannot fetch from debuginfod (%m); check DEBUGINFOD_URLS");
    return debuginfod->warning;
}

bool cperf_fetch_source(const char *build_id, const char *source, char path[4096],
                        const cperf_hooks *hooks, cperf_error *error)
{
    Control control;
    Task task = task_begin(&control, hooks, error);
    BuildId id = {0};
    for (const char *at = build_id;
         id.size < LONGEST_BUILD_ID && hex_digit(at[0]) >= 0 && hex_digit(at[1]) >= 0; at += 2)
        id.bytes[id.size++] = (uint8_t)(hex_digit(at[0]) * 16 + hex_digit(at[1]));
    AUTO_FREE Debuginfod *debuginfod = debuginfod_create(&task);
    TRY(debuginfod && debuginfod_fetch(&task, debuginfod, FETCH_SOURCE, &id, source, path));
    const char *warning = debuginfod_take_warning(debuginfod);
    if (warning)
        task_warn(&task, "%s", warning);
    return true;
}
