#include "symbols/embedded.h"

#include "elf/go_table.h"
#include "elf/unpack.h"
#include "symbols/entries.h"

/* The section is a compressed ELF file, with the symbols that the binary doesn't export. */
static bool add_debug_data(Task *task, SymbolTable *table, const Elf *binary, Symbols *symbols)
{
    const Section *section = elf_section_named(binary, ".gnu_debugdata");
    if (!section)
        return true;
    AUTO_FREE Buffer bytes = {0};
    CLEANUP(elf_destroy) Elf inner = {0};
    TRY(unpack(task, section->contents, MAX_UNPACKED_MIB, &bytes));
    TRY(elf_parse(task, &inner, (Cursor){.at = (uint8_t *)bytes.items, .left = bytes.size}));
    if (inner.target.machine != binary->target.machine ||
        (inner.build_id.size && binary->build_id.size &&
         !build_id_matches(&inner.build_id, &binary->build_id)))
        return fail_at(task, 0, "is of another build");
    SymbolTable view = {.arch = table->arch};
    TRY(entries_read(task, &table->arena, binary, &inner, &view.entries));
    Cursor *names = &view.entries.symbols.names;
    TRY(names->at = arena_copy(task, &table->arena, names->at, names->left));
    return entries_list(task, &view, symbols);
}

/* Its table of frame sizes ends with its last instruction. */
static uint64_t size_without_padding(const GoTable *table, GoFunction function)
{
    GoRun run = BEFORE_FIRST_GO_RUN;
    while (run.end < function.size && go_next_run(table, &function.frame_sizes, &run)) {
    }
    return run.end ? MIN(run.end, function.size) : function.size;
}

static bool add_go_functions(Task *task, SymbolTable *table, const Elf *binary, Symbols *symbols)
{
    GoTable go;
    TRY(go_table_open(task, binary, &go));
    if (!go.count)
        return true;
    const char *names = arena_copy(task, &table->arena, go.names.at, go.names.left);
    TRY(names && vec_reserve(task, symbols, symbols->size + go.count));
    for (size_t i = 0; i < go.count; i++) {
        GoFunction function;
        if (!go_function(&go, i, &function))
            return fail_at(task, 0, "is damaged");
        Symbol symbol = {function.address, size_without_padding(&go, function),
                         names + function.name_at, .global = true};
        if (symbol.size)
            TRY(vec_push(task, symbols, symbol));
    }
    return true;
}

bool embedded_symbols_add(Task *task, SymbolTable *table, const Elf *binary, Symbols *symbols)
{
    static const struct {
        const char *name;
        bool (*add)(Task *task, SymbolTable *table, const Elf *binary, Symbols *symbols);
    } LISTS[] = {{".gnu_debugdata", add_debug_data}, {"Go table", add_go_functions}};
    for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
        size_t before = symbols->size;
        if (LISTS[i].add(task, table, binary, symbols)) {
            table->embedded = symbols->size > before ? LISTS[i].name : table->embedded;
            continue;
        }
        TRY(task->error->kind == CPERF_ERROR_FORMAT);
        symbols->size = before;
        TRY(table->damage = arena_format(task, &table->arena, "its %s %s", LISTS[i].name,
                                         task->error->message));
    }
    return true;
}
