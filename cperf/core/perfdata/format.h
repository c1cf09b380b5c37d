/* The numbers of the perf.data format. They are spelled out here, because the machine's
 * <linux/perf_event.h> may be older than a recording. See docs/internals/format-quirks.md. */
#pragma once

enum {
    RECORD_HEADER_SIZE = 8,
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    FEATURE_BITS = 256,
};

enum {
    RECORD_MMAP = 1,
    RECORD_LOST = 2,
    RECORD_COMM = 3,
    RECORD_EXIT = 4,
    RECORD_THROTTLE = 5,
    RECORD_UNTHROTTLE = 6,
    RECORD_FORK = 7,
    RECORD_SAMPLE = 9,
    RECORD_MMAP2 = 10,
    RECORD_LOST_SAMPLES = 13,
    RECORD_KSYMBOL = 17,
    RECORD_DEFERRED_CHAIN = 22,
    /* From here on, the recorder writes them and not the kernel. */
    RECORD_ATTR = 64,
    RECORD_EVENT_TYPE = 65,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID = 67,
    RECORD_FINISHED_ROUND = 68,
    RECORD_ID_INDEX = 69,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
    /* simpleperf's own types lie above this one. */
    RECORD_SIMPLEPERF = 32768,
    RECORD_SIMPLEPERF_IDS = 32774,
    LAST_RECORD_TYPE = 65535,
};

/* Bits of a record header's misc. The high ones have a meaning for each type. */
enum {
    MISC_MODE_MASK = 7,
    MISC_COMM_EXEC = 1 << 13,
    MISC_FORK_SYNTHESIZED = 1 << 13,
    MISC_MMAP_DATA = 1 << 13,
    MISC_MMAP_BUILD_ID = 1 << 14,
    MISC_BUILD_ID_SIZE = 1 << 15,
    MISC_LOST_BY_FILTER = 1 << 15,
};

typedef enum {
    MODE_UNKNOWN,
    MODE_KERNEL,
    MODE_USER,
    MODE_HYPERVISOR,
    MODE_GUEST_KERNEL,
    MODE_GUEST_USER,
} CpuMode;

/* An attr's type. */
enum { TYPE_HARDWARE, TYPE_SOFTWARE, TYPE_TRACEPOINT, TYPE_CACHE, TYPE_RAW };

/* Bits of an attr's sample_type. */
enum {
    SAMPLE_IP = 1 << 0,
    SAMPLE_TID = 1 << 1,
    SAMPLE_TIME = 1 << 2,
    SAMPLE_ADDR = 1 << 3,
    SAMPLE_READ = 1 << 4,
    SAMPLE_CALLCHAIN = 1 << 5,
    SAMPLE_ID = 1 << 6,
    SAMPLE_CPU = 1 << 7,
    SAMPLE_PERIOD = 1 << 8,
    SAMPLE_STREAM_ID = 1 << 9,
    SAMPLE_RAW = 1 << 10,
    SAMPLE_BRANCH_STACK = 1 << 11,
    SAMPLE_REGS_USER = 1 << 12,
    SAMPLE_STACK_USER = 1 << 13,
    SAMPLE_WEIGHT = 1 << 14,
    SAMPLE_IDENTIFIER = 1 << 16,
    SAMPLE_WEIGHT_STRUCT = 1 << 24,
    SAMPLE_ANY_WEIGHT = SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT,
};

/* Bits of an attr's read_format. */
enum {
    READ_TIME_ENABLED = 1 << 0,
    READ_TIME_RUNNING = 1 << 1,
    READ_ID = 1 << 2,
    READ_GROUP = 1 << 3,
    READ_LOST = 1 << 4,
};

/* What kind of program a sample's user registers are of. */
enum { REGISTERS_NONE, REGISTERS_32, REGISTERS_64 };

/* Bits of an attr's flags. */
enum {
    ATTR_INHERIT = 1 << 1,
    ATTR_MMAP = 1 << 8,
    ATTR_SAMPLE_ID_ALL = 1 << 18,
    ATTR_EXCLUDE_CALLCHAIN_USER = 1 << 22,
    ATTR_USE_CLOCK_ID = 1 << 25,
    ATTR_WRITE_BACKWARD = 1 << 27,
};

/* Call chain entries from -4095 up mark a change of context. */
enum {
    CHAIN_KERNEL = -128,
    CHAIN_USER = -512,
    CHAIN_USER_DEFERRED = -640,
    CHAIN_FIRST_MARKER = -4095,
};

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU = 8,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
    FEATURE_SAMPLE_TIME = 21,
    FEATURE_CLOCK_ID = 23,
    FEATURE_DIRECTORY = 24,
    FEATURE_CLOCK_DATA = 29,
    FEATURE_SIMPLEPERF_INFO = 129,
};
