/* The names of clones: functions that a compiler made from another. */
#include "base/task.h"
#include "base/text.h"

/* What compilers append to a clone's name, after a dot and before any numbers. */
static const char *const CLONE_KINDS[] = {
    "constprop",   "isra",   "part",   "cold", "llvm",    "lto_priv", "localalias",
    "specialized", "__uniq", "__part", "warm", "argprom", "argelim"};

static bool has_before(const char *name, size_t end, const char *text)
{
    return end >= strlen(text) && memcmp(name + end - strlen(text), text, strlen(text)) == 0;
}

/* Goes back over one suffix such as ".isra.0", if one ends at `end`. */
static size_t before_suffix(const char *name, size_t end)
{
    for (size_t stop = end;;) {
        const char *dot = memrchr(name, '.', stop);
        if (!dot)
            return end;
        size_t length = (size_t)(name + stop - dot) - 1;
        stop = (size_t)(dot - name);
        if (length && strspn(dot + 1, "0123456789") >= length)
            continue;
        for (size_t i = 0; i < COUNT_OF(CLONE_KINDS); i++)
            if (strlen(CLONE_KINDS[i]) == length && starts_with(dot + 1, CLONE_KINDS[i]))
                return stop;
        return end;
    }
}

size_t cperf_parent_length(const char *name, size_t length)
{
    /* As symbols have them, and as GNU's and LLVM's demanglers print them. */
    static const char *const BRACKETS[][2] = {{"", ""}, {" [clone ", "]"}, {" (", ")"}};
    for (size_t i = 0; i < COUNT_OF(BRACKETS); i++) {
        if (!has_before(name, length, BRACKETS[i][1]))
            continue;
        size_t end = length - strlen(BRACKETS[i][1]);
        size_t start = end;
        for (size_t earlier; (earlier = before_suffix(name, start)) < start;)
            start = earlier;
        if (start < end && has_before(name, start, BRACKETS[i][0])) {
            length = start - strlen(BRACKETS[i][0]);
            i = SIZE_MAX; /* There may be more, in any of the forms. */
        }
    }
    return length;
}
