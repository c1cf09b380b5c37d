/* The mangled names that nm leaves as they are: D's, Swift's, OCaml's, and a few of C++'s. */
#pragma once

#include "tools/toolbox.h"

typedef enum {
    DEMANGLE_NONE,
    DEMANGLE_QUICKLY, /* with no second try at C++: llvm-cxxfilt takes 12 ms to start */
    DEMANGLE_ALL,
} Demangling;

/* Whether nm, or demangle_rest, may have a better name for it. */
bool is_mangled(const char *name);

/* Replaces those that a tool at hand can read. A tool that is absent or fails is no error. */
bool demangle_rest(Task *task, const Toolbox *toolbox, Demangling demangling, Strings names,
                   Arena *arena);
