/* What the rules that Go's linker writes don't say about its runtime. */
#pragma once

typedef enum {
    ROLE_ORDINARY,
    ROLE_OUTERMOST,
    ROLE_CHANGES_STACK, /* Its caller is on another stack, and its rules lead to a stale one. */
} Role;

/* Of a function in a Go program, by its symbol. */
Role go_runtime_role(const char *symbol);
