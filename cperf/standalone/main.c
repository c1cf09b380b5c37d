/* cperf-standalone: importPerf without Python, and a window on what the core does. */
#include "cperf.h"
#include "json.h"

#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_ERROR = 2 };

static const char USAGE[] =
    "usage: cperf-standalone [FILE] [options]\n"
    "\n"
    "Prints the hot functions of a perf recording, with their instructions, as JSON.\n"
    "FILE is a file or directory (perf.data by default), or - for standard input.\n"
    "\n"
    "  --nm COMMAND       the nm to run (default: $CMAKE_NM, or choose)\n"
    "  --objdump COMMAND  the objdump to run (default: $CMAKE_OBJDUMP, or choose)\n"
    "  --root DIR         the binary cache root (default: $LNT_BINARY_CACHE_ROOT)\n"
    "  --partial          read what is whole of a damaged recording\n"
    "  --dump             print the header, attrs and records instead\n"
    "  --verbose          report each tool run, each binary's fate and each stage's time\n";

static const struct option OPTIONS[] = {
    {"nm", required_argument, NULL, 'n'},   {"objdump", required_argument, NULL, 'o'},
    {"root", required_argument, NULL, 'r'}, {"partial", no_argument, NULL, 'p'},
    {"dump", no_argument, NULL, 'd'},       {"verbose", no_argument, NULL, 'v'},
    {"help", no_argument, NULL, 'h'},       {0},
};

static volatile sig_atomic_t caught_signal;

static void catch_signal(int number)
{
    caught_signal = number;
}

/* Signals that the program was told to ignore stay ignored. */
static void handle_signals(void (*handler)(int))
{
    const int signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        if (signal(signals[i], handler) == SIG_IGN)
            signal(signals[i], SIG_IGN);
}

static bool keep_going(void *context, const char *stage, uint64_t done, uint64_t total)
{
    (void)context, (void)stage, (void)done, (void)total;
    return !caught_signal;
}

/* Messages hold names from the recording, which must not steer the terminal. */
static void print_plainly(const char *text)
{
    for (const char *at = text; *at; at++)
        fprintf(stderr, (unsigned char)*at < ' ' || *at == 0x7f ? "\\x%02x" : "%c", *at);
}

static void say(const char *prefix, const char *message, const char *path)
{
    flockfile(stderr);
    fprintf(stderr, "cperf-standalone: %s", prefix);
    print_plainly(path);
    fputs(*path ? ": " : "", stderr);
    print_plainly(message);
    fputc('\n', stderr);
    funlockfile(stderr);
}

static void print_warning(void *context, const char *message)
{
    (void)context;
    say("warning: ", message, "");
}

static void print_log(void *context, const char *line)
{
    (void)context;
    say("", line, "");
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The tools run in sessions of their own, so it falls to the core to end them. Signals are caught
 * for no longer than that, since printing can wait for its reader for ever. */
static bool read_profile(cperf_profile *profile, const cperf_source *source,
                         const cperf_hooks *hooks, cperf_error *error)
{
    handle_signals(catch_signal);
    bool done = cperf_read(profile, source, hooks, error);
    handle_signals(SIG_DFL);
    if (caught_signal)
        raise(caught_signal);
    return done;
}

static int run(const cperf_options *options, const char *path, const cperf_hooks *hooks, bool dump)
{
    cperf_source source = {path, .path = path};
    if (strcmp(path, "-") == 0)
        source = (cperf_source){"standard input", .fd = STDIN_FILENO};
    cperf_error error;
    cperf_profile *profile = cperf_create(options, &error);
    bool done = profile && (dump ? cperf_dump(profile, &source, stdout, hooks, &error)
                                 : read_profile(profile, &source, hooks, &error));
    if (done && !dump)
        done = json_print_result(stdout, cperf_tables_of(profile), &error);
    cperf_destroy(profile);
    if (!done)
        say("error: ", error.message, error.path);
    else if (fflush(stdout) != 0 || ferror(stdout))
        say("error: ", strerror(errno), "standard output");
    return done && !ferror(stdout) ? EXIT_SUCCESS : EXIT_ERROR;
}

int main(int argc, char **argv)
{
    setvbuf(stderr, NULL, _IOLBF, 0);
    cperf_options options = {
        .root = variable("LNT_BINARY_CACHE_ROOT"),
        .nm = variable("CMAKE_NM"),
        .objdump = variable("CMAKE_OBJDUMP"),
        .scope = CPERF_HOT_CODE,
    };
    cperf_hooks hooks = {keep_going, .warn = print_warning};
    bool dump = false;
    for (int option; (option = getopt_long(argc, argv, "hv", OPTIONS, NULL)) != -1;) {
        switch (option) {
        case 'n':
            options.nm = optarg;
            break;
        case 'o':
            options.objdump = optarg;
            break;
        case 'r':
            options.root = optarg;
            break;
        case 'p':
            options.partial = true;
            break;
        case 'd':
            dump = true;
            break;
        case 'v':
            hooks.log = print_log;
            break;
        case 'h':
            fputs(USAGE, stdout);
            return EXIT_SUCCESS;
        default:
            return EXIT_ERROR;
        }
    }
    if (argc - optind > 1) {
        say("error: ", "give one recording; see --help", "");
        return EXIT_ERROR;
    }
    return run(&options, optind < argc ? argv[optind] : "perf.data", &hooks, dump);
}
