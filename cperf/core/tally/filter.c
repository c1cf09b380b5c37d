#include "tally/filter.h"

enum { MAX_COMM_LENGTH = 15 };

/* Only * and ? are special, unlike in fnmatch: names such as [kernel] have brackets. */
static bool matches(const char *pattern, const char *text)
{
    const char *after_star = NULL;
    const char *star_end = NULL; /* of the text that the last star stands for */
    while (*text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = text;
        } else if (*pattern == *text || *pattern == '?') {
            pattern++;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++star_end;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

/* The kernel keeps only the start of a name, and users type all of it. */
static bool matches_comm(const char *pattern, const char *comm)
{
    char start[MAX_COMM_LENGTH + 1];
    snprintf(start, sizeof start, "%s", pattern);
    bool may_be_cut = strlen(comm) == MAX_COMM_LENGTH && !strchr(start, '*');
    return matches(may_be_cut ? start : pattern, comm);
}

bool filter_wants_thread(const cperf_filter *filter, uint32_t pid, uint32_t tid, const char *comm)
{
    if (!filter_lists(filter->pids, filter->pid_count, pid) ||
        !filter_lists(filter->tids, filter->tid_count, tid))
        return false;
    for (size_t i = 0; comm && i < filter->comm_count; i++)
        if (matches_comm(filter->comms[i], comm))
            return true;
    return filter->comm_count == 0;
}

bool filter_wants_image(const cperf_filter *filter, const Image *image)
{
    for (size_t i = 0; i < filter->binary_count; i++)
        if (matches(filter->binaries[i], image_name(image)) ||
            matches(filter->binaries[i], image->path))
            return true;
    return filter->binary_count == 0;
}
