#include "tools/toolbox.h"

#include "base/text.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

/* The tools must print what the parsers expect, and must not fetch anything from a network. */
static const char *const DROPPED_VARIABLES[] = {
    "LC_ALL=", "LANGUAGE=", "DEBUGINFOD_URLS=", "GNUTARGET="};

void toolbox_destroy(Toolbox *toolbox)
{
    free((void *)toolbox->environment.items);
    arena_destroy(&toolbox->arena);
}

static bool copy_environment(Task *task, Toolbox *toolbox)
{
    for (char **variable = environ; variable && *variable; variable++) {
        bool dropped = false;
        for (size_t i = 0; i < COUNT_OF(DROPPED_VARIABLES); i++)
            dropped |= starts_with(*variable, DROPPED_VARIABLES[i]);
        if (dropped)
            continue;
        const char *copy = arena_string(task, &toolbox->arena, *variable);
        TRY(copy && vec_push(task, &toolbox->environment, copy));
    }
    TRY(vec_push(task, &toolbox->environment, "LC_ALL=C") &&
        vec_push(task, &toolbox->environment, NULL));
    return true;
}

const char *toolbox_variable(const Toolbox *toolbox, const char *name, const char *fallback)
{
    size_t length = strlen(name);
    for (const char **variable = toolbox->environment.items; *variable; variable++)
        if (starts_with(*variable, name) && (*variable)[length] == '=' && (*variable)[length + 1])
            return *variable + length + 1;
    return fallback;
}

const char *toolbox_absolute(Task *task, const Toolbox *toolbox, Arena *arena, const char *path)
{
    if (path[0] == '/')
        return arena_string(task, arena, path);
    return arena_format(task, arena, "%s/%s", toolbox->working_folder, path);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* Sets *path to NULL if there is no such program. */
static bool find_program(Task *task, const Toolbox *toolbox, Arena *arena, const char *name,
                         const char **path)
{
    *path = NULL;
    if (strchr(name, '/'))
        return (*path = toolbox_absolute(task, toolbox, arena, name));
    const char *folder = toolbox_variable(toolbox, "PATH", "/usr/bin:/bin");
    for (;; folder++) {
        int length = (int)strcspn(folder, ":");
        char candidate[PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s/%.*s/%s",
                 *folder == '/' ? "" : toolbox->working_folder, length, folder, name);
        const char *absolute = candidate + (*folder == '/');
        if (is_program(absolute))
            return (*path = arena_string(task, arena, absolute));
        folder += length;
        if (!*folder)
            return true;
    }
}

static bool make_command(Task *task, const Toolbox *toolbox, Arena *arena, const char *const *words,
                         size_t size, Command *command)
{
    const char **copy =
        (const char **)arena_copy(task, arena, (const void *)words, size * sizeof *words);
    TRY(copy && find_program(task, toolbox, arena, words[0], &copy[0]));
    *command = (Command){copy, copy[0] ? size : 0, .name = words[0]};
    return true;
}

bool toolbox_find(Task *task, const Toolbox *toolbox, Arena *arena, const char *const *programs,
                  Command *command)
{
    *command = (Command){0};
    for (const char *const *program = programs; *program && !command->size; program++)
        TRY(make_command(task, toolbox, arena, program, 1, command));
    if (!command->size)
        command->name = programs[0];
    return true;
}

static bool is_space(char character)
{
    return character && strchr(" \t\r\n", character);
}

/* Splits as a POSIX shell does, by blanks, quotes and backslashes, and expands nothing. */
static bool split_words(Task *task, Arena *arena, const char *line, Strings *words)
{
    char *out = arena_allocate(task, arena, strlen(line) + 1, 1);
    TRY(out);
    for (const char *at = line; *at;) {
        if (is_space(*at)) {
            at++;
            continue;
        }
        TRY(vec_push(task, words, out));
        char quote = 0;
        for (; *at && (quote || !is_space(*at)); at++) {
            if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
                *out++ = *++at;
            else if (quote ? *at == quote : *at == '"' || *at == '\'')
                quote = (char)(quote ? 0 : *at);
            else
                *out++ = *at;
        }
        *out++ = '\0';
        if (quote)
            return fail(task, CPERF_ERROR_TOOL, "the command line has an unclosed quote: %s", line);
    }
    return true;
}

static bool name_tool(Task *task, Toolbox *toolbox, const char *line, const char *bare_word,
                      Command *command)
{
    Arena *arena = &toolbox->arena;
    if (!line || equal(line, bare_word))
        return true;
    AUTO_FREE Strings words = {0};
    TRY(split_words(task, arena, line, &words));
    if (words.size == 0)
        return fail(task, CPERF_ERROR_TOOL, "the command line for %s is empty", bare_word);
    TRY(make_command(task, toolbox, arena, words.items, words.size, command));
    command->is_named = true;
    return true;
}

bool toolbox_init(Task *task, Toolbox *toolbox, const char *nm, const char *objdump)
{
    char folder[PATH_MAX];
    TRY(toolbox->working_folder =
            arena_string(task, &toolbox->arena, getcwd(folder, sizeof folder) ? folder : "."));
    Arena *arena = &toolbox->arena;
    TRY(copy_environment(task, toolbox));
    TRY(toolbox_find(task, toolbox, arena, (const char *[]){"nm", "llvm-nm", NULL},
                     &toolbox->local_nm));
    TRY(toolbox_find(task, toolbox, arena, (const char *[]){"objdump", "llvm-objdump", NULL},
                     &toolbox->objdump));
    toolbox->nm = toolbox->local_nm;
    return name_tool(task, toolbox, nm, "nm", &toolbox->nm) &&
           name_tool(task, toolbox, objdump, "objdump", &toolbox->objdump);
}
