#include "unwind/go_runtime.h"

#include "base/memory.h"
#include "base/text.h"

static const char *const OUTERMOST[] = {"runtime.goexit", "runtime.mstart", "runtime.rt0_go"};

/* The assembly functions that set the stack pointer. */
static const char *const CHANGING_STACK[] = {
    "gogo",
    "racecall",
    "runtime.asmcgocall",
    "runtime.asmcgocall_no_g",
    "runtime.callCgoMmap",
    "runtime.callCgoMunmap",
    "runtime.callCgoSigaction",
    "runtime.cgocallback",
    "runtime.clone",
    "runtime.mcall",
    "runtime.morestack",
    "runtime.nanotime1",
    "runtime.sigfwd",
    "runtime.switchToCrashStack0",
    "runtime.systemstack",
    "runtime.vgetrandom1",
    "runtime.walltime",
    "time.now",
};

static bool is_among(const char *symbol, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *rest = starts_with(symbol, names[i]) ? symbol + strlen(names[i]) : NULL;
        if (rest && (!*rest || equal(rest, ".abi0")))
            return true;
    }
    return false;
}

Role go_runtime_role(const char *symbol)
{
    if (is_among(symbol, OUTERMOST, COUNT_OF(OUTERMOST)))
        return ROLE_OUTERMOST;
    return is_among(symbol, CHANGING_STACK, COUNT_OF(CHANGING_STACK)) ? ROLE_CHANGES_STACK
                                                                      : ROLE_ORDINARY;
}
