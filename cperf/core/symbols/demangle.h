/* The mangled names that nm leaves as they are: D's, Swift's, OCaml's, and a few of C++'s. */
#pragma once

#include "tools/toolbox.h"

/* Whether nm, or demangle_rest, may have a better name for it. */
bool is_mangled(const char *name);

/* Replaces those that a tool at hand can read. A tool that is absent or fails is no error. */
bool demangle_rest(Task *task, const Toolbox *toolbox, Strings names, Arena *arena);
