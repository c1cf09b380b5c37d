#include "symbols/symbol_text.h"

#include "base/text.h"

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

bool parse_nm_line(char *line, Symbol *symbol)
{
    *symbol = (Symbol){0};
    char *at = skip_blanks(line);
    if (!parse_hex(&at, &symbol->address) || !is_blank(*at))
        return false;
    at = skip_blanks(at);
    if (*at && !is_blank(at[1]) && !parse_hex(&at, &symbol->size))
        return false;
    at = skip_blanks(at);
    char letter = *at;
    if (!letter || !is_blank(at[1]) || letter == 'U' || letter == 'N' || letter == 'n' ||
        letter == '?' || letter == '-')
        return false;
    symbol->name = skip_blanks(at + 1);
    symbol->kind = letter == 'T' || letter == 't' || letter == 'W' || letter == 'w' || letter == 'i'
                       ? SYMBOL_CODE
                       : SYMBOL_DATA;
    symbol->weak = letter == 'W' || letter == 'w' || letter == 'V' || letter == 'v';
    symbol->global = letter < 'a' || letter == 'i' || letter == 'u';
    symbol->indirect = letter == 'i';
    return *symbol->name && (symbol->name[0] == '_' || (letter != 'a' && letter != 'A'));
}

void note_special_symbol(SymbolTable *table, const Symbol *symbol)
{
    const char *name = symbol->name;
    if (name[0] != '_' || name[1] == 'Z')
        return;
    if (equal(name, "_text"))
        table->text = symbol->address;
    else if (equal(name, "_stext"))
        table->stext = symbol->address;
    else if (equal(name, "__global_pointer$"))
        table->global_pointer = symbol->address;
}

/* Go's names can hold an '@' too, and then go on as a path. */
static void cut_version(Symbol *symbol)
{
    char *tag = strchr(symbol->name, '@');
    if (tag && tag > symbol->name && !strpbrk(tag, "/()")) {
        symbol->version = tag[1] == '@' ? 1 : -1;
        *tag = '\0';
    }
}

static bool add_symbol(Task *task, SymbolTable *table, const Arch *arch, Symbols *symbols,
                       Symbol symbol)
{
    const char *name = symbol.name;
    note_special_symbol(table, &symbol);
    if (name[0] == '.' && name[1] == 'L')
        return true;
    if (name[0] == '$' && (arch->has_marks || !arch->family) && name[1] &&
        strchr("adtx", name[1]) && (!name[2] || name[2] == '.' || starts_with(name, "$xrv"))) {
        symbol.kind = SYMBOL_MARK;
        return vec_push(task, symbols, symbol);
    }
    cut_version(&symbol);
    if (arch->machine == EM_ARM && symbol.kind == SYMBOL_CODE)
        symbol.address &= ~(uint64_t)1; /* The low bit says Thumb. */
    const char *callee = arch->machine == EM_PPC64 ? strstr(name, ".plt_call.") : NULL;
    if (callee) {
        symbol.name = callee + strlen(".plt_call.");
        symbol.kind = SYMBOL_STUB;
    }
    return vec_push(task, symbols, symbol);
}

bool parse_nm(Task *task, SymbolTable *table, const Arch *arch, Symbols *symbols)
{
    Lines lines = lines_of(&table->listing);
    Symbol symbol;
    for (char *line; (line = next_line(&lines));)
        TRY(!parse_nm_line(line, &symbol) || add_symbol(task, table, arch, symbols, symbol));
    return true;
}

/* A line is "ADDRESS FLAGS SECTION<tab>SIZE [VERSION] [VISIBILITY] NAME", with seven flags. */
bool parse_objdump_symbols(Task *task, SymbolTable *table, const Arch *arch, Symbols *symbols)
{
    Lines lines = lines_of(&table->listing);
    for (char *at; (at = next_line(&lines));) {
        Symbol symbol = {0};
        char *size = strchr(at, '\t');
        if (!size || !parse_hex(&at, &symbol.address) || ++size - at < 11 ||
            !parse_hex(&size, &symbol.size))
            continue;
        const char *flags = at + 1;
        const char *section = flags + 8;
        char *last_space = strrchr(size, ' ');
        if (section[0] == '*' || flags[5] == 'd' || !last_space || !last_space[1])
            continue;
        symbol.name = last_space + 1;
        symbol.typed = flags[6] == 'F' || flags[4] == 'i';
        symbol.kind = symbol.typed || (flags[6] == ' ' && starts_with(section, ".text"))
                          ? SYMBOL_CODE
                          : SYMBOL_DATA;
        symbol.global = flags[0] == 'g';
        symbol.weak = flags[1] == 'w';
        symbol.version = memchr(size, '(', (size_t)(last_space - size)) ? -1 : 0;
        TRY(add_symbol(task, table, arch, symbols, symbol));
    }
    return true;
}

static bool find_number(char *line, const char *label, uint64_t *value)
{
    char *at = strstr(line, label);
    if (at)
        at = skip_blanks(at + strlen(label));
    return at && parse_hex(&at, value);
}

/* A segment takes two lines: "LOAD off N vaddr N ..." and "filesz N ... flags r-x". */
bool parse_objdump_segments(Task *task, Buffer *text, Elf *elf)
{
    Lines lines = lines_of(text);
    for (char *line; (line = next_line(&lines));) {
        Segment segment = {.size = UINT64_MAX, .type = PT_LOAD, .executable = true};
        if (!starts_with(skip_blanks(line), "LOAD ") ||
            !find_number(line, " off ", &segment.offset) ||
            !find_number(line, " vaddr ", &segment.address) || !(line = next_line(&lines)))
            continue;
        find_number(line, "filesz ", &segment.size);
        const char *flags = strstr(line, "flags ");
        TRY(!flags || !strchr(flags, 'x') || vec_push(task, &elf->segments, segment));
    }
    return true;
}
