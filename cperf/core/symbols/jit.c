/* Symbols of code that was made at run time: by a JIT compiler, or by the kernel. */
#include "symbols/source.h"

#include "base/sort.h"
#include "base/text.h"
#include "locate/found_files.h"
#include "locate/jit_map.h"
#include "maps/jit_dump.h"

enum { MAX_CLAIMS = 3, POLL_INTERVAL = 4096 };

/* A line of a map. */
typedef struct {
    uint64_t start;
    uint64_t end;
    const char *name;
} Claim;

typedef VEC(Claim) Claims;

/* The different functions that claim an address, with those that reach furthest first. Any that
 * doesn't fit ends before all that do, so it is never missed. */
typedef struct {
    Claim items[MAX_CLAIMS];
    size_t size;
} Claimants;

/* A line is "START SIZE NAME". */
static bool parse_lines(Task *task, Text *text, Claims *claims)
{
    Lines lines = lines_of(text);
    size_t count = 0;
    for (char *at; (at = next_line(&lines));) {
        if (++count % POLL_INTERVAL == 0)
            TRY(task_poll(task));
        uint64_t start;
        uint64_t size;
        at = skip_blanks(at);
        if (!parse_hex(&at, &start))
            continue;
        at = skip_blanks(at);
        if (!parse_hex(&at, &size) || skip_blanks(at) == at || !*skip_blanks(at))
            continue;
        TRY(vec_push(task, claims, (Claim){start, start + MIN(size, ~start), skip_blanks(at)}));
    }
    return true;
}

/* A name without the marks of its tier: V8's "JS:*" or "-liftoff", or .NET's "[QuickJitted]". */
static Cursor without_tier(const char *name)
{
    static const char *const PREFIXES[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Eval:", "Script:"};
    static const char *const SUFFIXES[] = {
        "-liftoff",
        "-turbofan",
        "[PreJIT]",
        "[QuickJitted]",
        "[Optimized]",
        "[OptimizedTier1]",
        "[OptimizedTier1OSR]",
        "[MinOptJitted]",
        "[InstrumentedTier]",
        "[InstrumentedTierOptimized]",
    };
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++) {
        if (starts_with(name, PREFIXES[i])) {
            name += strlen(PREFIXES[i]);
            name += strspn(name, "~^+*'");
            break;
        }
    }
    size_t length = strlen(name);
    bool may_have_suffix = length && strchr("fn]", name[length - 1]);
    for (size_t i = 0; may_have_suffix && i < COUNT_OF(SUFFIXES); i++)
        if (ends_with(name, SUFFIXES[i]))
            length -= strlen(SUFFIXES[i]);
    return (Cursor){.at = (const uint8_t *)name, .left = length};
}

static bool is_same_function(const char *name, const char *other)
{
    Cursor a = without_tier(name);
    Cursor b = without_tier(other);
    return a.left == b.left && memcmp(a.at, b.at, a.left) == 0;
}

/* The claim takes the place of the same function's, or else of the one that ends first. */
static void add_claim(Claimants *claimants, Claim claim)
{
    Claim *items = claimants->items;
    if (claimants->size == MAX_CLAIMS && claim.end <= items[MAX_CLAIMS - 1].end)
        return;
    size_t place = 0;
    while (place < claimants->size && !is_same_function(items[place].name, claim.name))
        place++;
    place = MIN(place, MAX_CLAIMS - 1);
    if (place == claimants->size)
        claimants->size++;
    else if (claim.end < items[place].end)
        return;
    for (; place > 0 && items[place - 1].end < claim.end; place--)
        items[place] = items[place - 1];
    items[place] = claim;
}

/* Two names are shown, in the order of their lines. */
static const char *name_of(Task *task, Arena *arena, const Claimants *claimants)
{
    const char *first = claimants->items[0].name;
    if (claimants->size == 1)
        return first;
    const char *second = claimants->items[1].name;
    return arena_format(task, arena, "one of: %.300s | %.300s%s", MIN(first, second),
                        MAX(first, second), claimants->size > 2 ? " | ..." : "");
}

static bool add_function(Task *task, SymbolTable *table, uint64_t start, uint64_t end,
                         const char *name)
{
    Symbol *last = vec_last(&table->functions);
    if (last && last->address + last->size == start && equal(last->name, name)) {
        last->size += end - start;
        return true;
    }
    return vec_push(task, &table->functions, (Symbol){start, end - start, .name = name});
}

/* A map has no times. So where a compiler used an address again, nothing tells which function ran
 * there, and those addresses get a name that says so. This sweeps over them, from low to high. */
bool parse_jit_map(Task *task, SymbolTable *table)
{
    AUTO_FREE Claims claims = {0};
    TRY(parse_lines(task, &table->listing, &claims) && vec_sort(task, &claims));
    table->is_full = true;
    Claimants claimants = {0};
    uint64_t address = 0;
    for (size_t next = 0, steps = 0; next < claims.size || claimants.size; steps++) {
        if (steps % POLL_INTERVAL == 0)
            TRY(task_poll(task));
        uint64_t next_start = next < claims.size ? claims.items[next].start : UINT64_MAX;
        if (next < claims.size && next_start <= address) {
            if (claims.items[next].end > address)
                add_claim(&claimants, claims.items[next]);
            next++;
            /* Names lie in the file's order, so each would be a cache miss. */
            __builtin_prefetch(claims.items[MIN(next + 16, claims.size - 1)].name);
        } else if (claimants.size == 0) {
            address = next_start;
        } else {
            uint64_t end = claimants.items[claimants.size - 1].end;
            /* A name that ends in "..." stays true when more functions start. */
            if (claimants.size < MAX_CLAIMS)
                end = MIN(end, next_start);
            const char *name = name_of(task, &table->arena, &claimants);
            TRY(name && add_function(task, table, address, end, name));
            address = end;
            while (claimants.size && claimants.items[claimants.size - 1].end <= address)
                claimants.size--;
        }
    }
    return true;
}

bool jit_symbols_read(Task *task, const Search *search, SymbolSource *source)
{
    char path[PATH_MAX];
    AUTO_CLOSE int fd = -1;
    if (source->image->dump_problem)
        problem_set(&source->problem, true, "%s", source->image->dump_problem);
    TRY(jit_map_open(task, search, source->image, path, &fd, &source->problem));
    if (fd < 0)
        return true;
    SymbolTable *table = source->table = symbol_table_create(task);
    TRY(table && (table->list_path = arena_string(task, &table->arena, path)));
    return text_read(task, &table->listing, fd, 0, path) && parse_jit_map(task, table);
}

/* Nothing in a jitdump tells ARM from Thumb, and an invented address needs 64 bits. */
static bool can_list(const JitDump *dump, const JitLoad *load)
{
    return arch_of(dump->target)->takes_slices && dump->target.machine != EM_ARM &&
           (dump->target.wide || load->address + load->size <= UINT32_MAX);
}

bool jit_dump_symbols_read(Task *task, const Search *search, SymbolSource *source)
{
    const JitDump *dump = source->image->dump;
    ElfFile *file = &source->file;
    TRY(take_or_search_binary(task, search, source->image, file, &source->problem));
    SymbolTable *table = source->table = symbol_table_create(task);
    TRY(table && (table->list_path = arena_string(task, &table->arena, file->path)));
    FOR_EACH (load, dump->loads) {
        Cursor name = cursor_range(file->elf.file, load->name_at, load->code_at - load->name_at);
        Symbol function = {load->address, load->size,
                           .name = arena_copy(task, &table->arena, name.at, name.left)};
        TRY(function.name && vec_push(task, &table->functions, function));
        CodePiece piece = {load->address, cursor_range(file->elf.file, load->code_at, load->size)};
        if (can_list(dump, load))
            TRY(vec_push(task, &source->pieces, piece));
    }
    /* No tool can read the file, so objdump gets the code as it gets the vdso's. */
    file->path[0] = '\0';
    file->elf.file = (Cursor){0};
    file->elf.target = dump->target;
    source->has_code = true;
    return vec_sort(task, &table->functions) && vec_sort(task, &source->pieces);
}

bool ksymbol_read(Task *task, SymbolSource *source)
{
    const Image *image = source->image;
    TRY(source->table = symbol_table_create(task));
    source->table->is_full = true;
    return vec_push(task, &source->table->functions,
                    (Symbol){image->start, image->size, .name = image->path});
}
