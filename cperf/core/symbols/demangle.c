#include "symbols/demangle.h"

#include "tools/process.h"

static bool is_between(char character, char first, char last)
{
    return character >= first && character <= last;
}

static bool is_cpp_or_rust(const char *name)
{
    return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

static bool is_cpp(const char *name)
{
    return starts_with(name, "_Z");
}

static bool is_d(const char *name)
{
    return starts_with(name, "_D") && (is_between(name[2], '1', '9') || equal(name, "_Dmain"));
}

static bool is_swift(const char *name)
{
    return name[0] == '$' && (name[1] == 's' || name[1] == 'S' || name[1] == 'e') && name[2];
}

/* The runtime's C functions start with "caml_", and a module's name with a capital. */
static bool is_ocaml(const char *name)
{
    return starts_with(name, "caml") && is_between(name[4], 'A', 'Z') &&
           (strstr(name, "__") || strpbrk(name, ".$"));
}

bool is_mangled(const char *name)
{
    return is_cpp_or_rust(name) || is_d(name) || is_swift(name) || is_ocaml(name);
}

/* The punctuation that "$XX" stands for; 0 if the text starts with no such escape. */
static char escaped_at(const char *text)
{
    if (text[0] != '$' || !is_between(text[1], '2', '7') || hex_digit(text[2]) < 0)
        return 0;
    return (char)(hex_digit(text[1]) * 16 + hex_digit(text[2]));
}

/* OCaml comes with no demangler. Between a module and a name it puts "__" or, since 5.1, "." and in
 * some releases "$", with which an escape is "$$XX". */
static char *demangle_ocaml(Task *task, Arena *arena, const char *name)
{
    char *result = arena_allocate(task, arena, strlen(name), 1);
    char *out = result;
    for (const char *at = name + strlen("caml"); out && *at;) {
        at += at[0] == '$' && escaped_at(at + 1);
        if (escaped_at(at)) {
            *out++ = escaped_at(at);
            at += 3;
        } else if (*at == '$' || (starts_with(at, "__") && out[-1] != '.')) {
            *out++ = '.';
            at += *at == '$' ? 1 : 2;
        } else {
            *out++ = *at++;
        }
    }
    return result;
}

/* A program that reads a name from each line, and prints a line for each. */
typedef struct {
    bool (*takes)(const char *name);
    const char *program;
    const char *arguments[2];
} Filter;

static bool run_filter(Task *task, const Toolbox *toolbox, const Filter *filter, Strings names,
                       Arena *arena)
{
    AUTO_FREE VEC(const char **) slots = {0};
    AUTO_FREE Buffer input = {0};
    FOR_EACH (name, names)
        if (filter->takes(*name))
            TRY(vec_push(task, &slots, name) && buffer_append(task, &input, *name, strlen(*name)) &&
                buffer_append(task, &input, "\n", 1));
    Command command = {0};
    if (slots.size)
        TRY(toolbox_find(task, toolbox, arena, (const char *[]){filter->program, NULL}, &command));
    if (!command.size)
        return true;
    AUTO_TEXT output = {0};
    Cursor bytes = {.at = (uint8_t *)input.items, .left = input.size};
    if (!process_run(task, toolbox, &command, filter->arguments, bytes, &output)) {
        task_log(task, "some names stay mangled: %s", task->error->message);
        return tool_failed(task);
    }
    AUTO_FREE Strings printed = {0};
    Lines lines = lines_of(&output);
    for (const char *line; (line = next_line(&lines));)
        TRY(vec_push(task, &printed, line));
    for (size_t i = 0; printed.size == slots.size && i < slots.size; i++)
        if (*printed.items[i])
            TRY(*slots.items[i] = arena_string(task, arena, printed.items[i]));
    return true;
}

bool demangle_rest(Task *task, const Toolbox *toolbox, Demangling demangling, Strings names,
                   Arena *arena)
{
    static const Filter FILTERS[] = {
        {is_cpp, "llvm-cxxfilt", {NULL}},
        {is_d, "c++filt", {"--format=dlang"}},
        {is_swift, "swift-demangle", {"--compact"}},
    };
    for (size_t i = 0; i < COUNT_OF(FILTERS); i++)
        if (FILTERS[i].takes != is_cpp || demangling == DEMANGLE_ALL)
            TRY(run_filter(task, toolbox, &FILTERS[i], names, arena));
    FOR_EACH (name, names)
        if (is_ocaml(*name))
            TRY(*name = demangle_ocaml(task, arena, *name));
    return true;
}
