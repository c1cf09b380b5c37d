/* The kernel's and its modules' symbols from a kallsyms file, and the shift that KASLR makes. */
#include "symbols/source.h"

#include "base/sort.h"
#include "base/text.h"
#include "locate/host.h"
#include "locate/kernel.h"
#include "symbols/cache.h"
#include "symbols/symbol_text.h"

enum { PAGE_MASK = 0xfff, USUAL_SIZE = 6 << 20 };

typedef struct {
    const Search *search;
    const Image *kernel;
    const Image *image;
    SymbolSource *source;
} KallsymsLookup;

/* A line is "ADDRESS LETTER NAME [MODULE]". A module's lines come together. */
static bool parse_line(Task *task, SymbolTable *table, char *line, Symbols *symbols)
{
    Symbol symbol;
    if (!parse_nm_line(line, &symbol) || !symbol.address || symbol.name[0] == '$' ||
        starts_with(symbol.name, ".L"))
        return true;
    char *end = (char *)symbol.name + strcspn(symbol.name, " \t");
    char *module = skip_blanks(end);
    *end = '\0';
    if (*module != '[') {
        note_special_symbol(table, &symbol);
        if (symbol.name[0] == '_' && equal(symbol.name, "_etext"))
            table->etext = symbol.address;
        else if (symbol.name[0] == '_' && equal(symbol.name, "_edata"))
            table->edata = symbol.address;
    } else if (symbol.kind == SYMBOL_CODE) {
        module[strcspn(module, "]")] = '\0';
        Symbols *modules = &table->modules;
        if (!modules->size || !equal(modules->items[modules->size - 1].name, module + 1))
            TRY(vec_push(task, modules, (Symbol){symbol.address, .name = module + 1}));
        Symbol *first = &modules->items[modules->size - 1];
        first->address = MIN(first->address, symbol.address);
    }
    return vec_push(task, symbols, symbol);
}

/* There are no sizes, so each function reaches to the next symbol. Of aliases, the last one listed
 * wins, as it does in perf. */
bool parse_kallsyms(Task *task, SymbolTable *table)
{
    enum { SHORT_LINE = 32 };
    Symbols *symbols = &table->functions;
    TRY(vec_reserve(task, symbols, table->listing.size / SHORT_LINE));
    Lines lines = lines_of(&table->listing);
    for (char *line; (line = next_line(&lines));)
        TRY(parse_line(task, table, line, symbols));
    TRY(vec_sort(task, symbols));
    table->is_full = true;
    const char *name = NULL;
    size_t kept = 0;
    FOR_EACH (symbol, *symbols) {
        uint64_t address = symbol->address;
        bool is_last = symbol + 1 == symbols->items + symbols->size;
        name = symbol->kind == SYMBOL_CODE ? symbol->name : name;
        if (!name || (!is_last && symbol[1].address == address))
            continue;
        uint64_t size = is_last ? PAGE_MASK + 1 : symbol[1].address - address;
        if (name[0] != '_' || !equal(name, "_etext"))
            symbols->items[kept++] = (Symbol){address, size, .name = name};
        name = NULL;
    }
    symbols->size = kept;
    return true;
}

bool kernel_shift(const Image *kernel, const SymbolTable *table, uint64_t *shift, Problem *problem)
{
    *shift = 0;
    if (!kernel || !*kernel->anchor) /* Recordings without one are older than KASLR. */
        return true;
    uint64_t anchor = equal(kernel->anchor, "_text")    ? table->text
                      : equal(kernel->anchor, "_stext") ? table->stext
                                                        : 0;
    *shift = anchor - kernel->file_offset;
    if (!kernel->file_offset)
        problem_set(problem, true,
                    "the kernel hid its address from perf; set kernel.kptr_restrict to 0, or "
                    "record as root");
    else if (!anchor)
        problem_set(
            problem, true,
            "the kernel's symbols lack %s, which places them; give a whole kallsyms or vmlinux",
            kernel->anchor);
    return anchor && kernel->file_offset;
}

/* "/lib/modules/6.1/snd-pcm.ko.xz" and "[snd_pcm]" are both snd_pcm. */
static void module_name(const Image *module, char name[NAME_MAX])
{
    const char *start = base_name(module->path);
    start += *start == '[';
    snprintf(name, NAME_MAX, "%.*s", (int)strcspn(start, ".]"), start);
    for (char *dash; (dash = strchr(name, '-'));)
        *dash = '_';
}

/* A module is loaded anywhere, so the list serves as it is only for the boot that it was made in.
 * For another boot it can be moved, if it is known to be of the same build of the module. */
static bool place_module(const KallsymsLookup *lookup, const SymbolTable *table, bool is_same_build,
                         uint64_t *shift)
{
    char name[NAME_MAX];
    module_name(lookup->image, name);
    FOR_EACH (module, table->modules) {
        if (!equal(module->name, name))
            continue;
        uint64_t distance = module->address - lookup->image->start;
        if (*shift == 0 && distance < (is_same_build ? lookup->image->size : PAGE_MASK))
            return true;
        *shift = (module->address & ~(uint64_t)PAGE_MASK) - lookup->image->start;
        return is_same_build;
    }
    return false;
}

/* Leaves *table NULL if the file at the path can't be opened. */
static bool read_list(Task *task, const void *path, SymbolTable **table)
{
    struct stat status;
    AUTO_CLOSE int fd = open_regular(path, &status);
    if (fd < 0)
        return true;
    TRY(*table = symbol_table_create(task));
    TRY((*table)->list_path = arena_string(task, &(*table)->arena, path));
    return text_read(task, &(*table)->listing, fd, USUAL_SIZE, path) &&
           parse_kallsyms(task, *table);
}

typedef enum {
    SAME_BOOT_ONLY, /* Nothing but the addresses shows that it is the right kernel. */
    SAME_KERNEL,
    SAME_MODULES_TOO,
} Trust;

static bool try_list(Task *task, const KallsymsLookup *lookup, const char *path, Trust trust)
{
    SymbolSource *source = lookup->source;
    CLEANUP(symbol_table_release) SymbolTable *table = NULL;
    CacheKey key = {0};
    if (source->table || stat(path, &key.files[0]) != 0)
        return true;
    TRY(cache_get(task, lookup->search->cache, &key, read_list, path, &table));
    if (!table)
        return true;
    if (!table->functions.size) {
        problem_set(&source->problem, true,
                    "%s lists no functions with addresses; copy /proc/kallsyms as root, or set "
                    "kernel.kptr_restrict to 0",
                    path);
        return true;
    }
    KernelBounds bounds = {table->text, table->stext, table->etext, table->edata};
    if (lookup->kernel && trust != SAME_KERNEL &&
        !kernel_fits(lookup->search->recording, lookup->kernel, bounds, path, &source->problem))
        return true;
    uint64_t shift;
    if (!kernel_shift(lookup->kernel, table, &shift, &source->problem) ||
        (shift && trust == SAME_BOOT_ONLY) ||
        (lookup->image != lookup->kernel &&
         !place_module(lookup, table, trust == SAME_MODULES_TOO, &shift)))
        return true;
    source->table = symbol_table_share(table);
    source->shift = shift;
    return true;
}

static bool try_running_kernel(Task *task, const KallsymsLookup *lookup)
{
    const char *list = "/proc/kallsyms";
    const Image *kernel = lookup->kernel;
    if (!kernel->build_id.size)
        return !host_recorded(lookup->search->recording) || !*kernel->anchor ||
               try_list(task, lookup, list, SAME_BOOT_ONLY);
    BuildId id;
    TRY(host_build_id(task, NULL, &id));
    if (!build_id_matches(&id, &kernel->build_id))
        return true;
    if (lookup->image == kernel || !lookup->image->build_id.size)
        return try_list(task, lookup, list, SAME_KERNEL);
    char name[NAME_MAX];
    module_name(lookup->image, name);
    TRY(host_build_id(task, name, &id));
    return !build_id_matches(&id, &lookup->image->build_id) ||
           try_list(task, lookup, list, SAME_MODULES_TOO);
}

bool kallsyms_read(Task *task, const Search *search, const Image *kernel, SymbolSource *source)
{
    const Image *image = source->image;
    KallsymsLookup lookup = {search, kernel, image, source};
    char path[PATH_MAX];
    if (search->kallsyms)
        TRY(try_list(task, &lookup, search->kallsyms, SAME_MODULES_TOO));
    /* `perf record --kcore` saves a copy. */
    if (search->recording->folder &&
        format_path(path, "%s/kcore_dir/kallsyms", search->recording->folder))
        TRY(try_list(task, &lookup, path, SAME_MODULES_TOO));
    if (!kernel)
        return true;
    FOR_EACH (folder, search->id_dirs)
        if (build_id_path(path, *folder, &kernel->build_id, "/kallsyms"))
            TRY(try_list(task, &lookup, path, SAME_KERNEL));
    /* `cperf archive` puts it here for a kernel that has no recorded id. */
    if (!kernel->build_id.size && search->root && format_path(path, "%s/kallsyms", search->root))
        TRY(try_list(task, &lookup, path, SAME_BOOT_ONLY));
    return source->table || try_running_kernel(task, &lookup);
}
