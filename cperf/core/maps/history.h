/* The changes that processes went through, in time order: maps, forks, execs and names. */
#pragma once

#include "maps/images.h"

/* The kernel's maps are those of a process with an id that none can have. */
#define KERNEL_PID ((uint64_t)1 << 32)

enum { MAX_CHANGES = 1 << 26 };

typedef enum {
    CHANGE_MAP,
    CHANGE_FORK,   /* a new process, with a copy of its parent's maps */
    CHANGE_THREAD, /* a new thread, or one that was running when the recording began */
    CHANGE_EXEC,
    CHANGE_NAME,
} ChangeKind;

typedef struct {
    uint64_t time;
    uint64_t pid;
    ChangeKind kind : 8;
    bool is_code : 1;          /* MAP */
    bool is_on_huge_pages : 1; /* MAP: anonymous ones, that were asked for by name */
    uint32_t image;            /* MAP */
    union {
        struct {
            uint64_t start;
            uint64_t end;
            uint64_t bias;
        } map;
        struct {
            uint32_t tid;
            uint32_t parent_pid; /* FORK, THREAD */
            uint32_t parent_tid;
            const char *name; /* EXEC, NAME */
        } thread;
    };
} Change;

static inline CodeMap code_map_of(const Change *change)
{
    return (CodeMap){(uint32_t)change->pid, change->map.start, change->map.end - change->map.start,
                     change->map.start + change->map.bias, NULL};
}

/* A change's index in the finished list is its rank. "At rank r" means just before change r. */
typedef struct {
    VEC(Change) changes;
    Images images;
    Table names;   /* of StringEntry */
    bool is_timed; /* or else times only give the order in the file */
} History;

bool history_init(Task *task, History *history);
void history_destroy(History *history);

/* A Visitor's `record`, whose context is a History. */
bool history_add(Task *task, void *context, const Record *record);
bool history_finish(Task *task, History *history, const Features *features, bool is_timed);

/* The rank at which a sample with this time was taken. */
uint32_t history_rank(const History *history, uint64_t time);
