#include "symbols/symbol_text.h"

#include "base/text.h"

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

/* Sets what nm's letter says of a symbol with a name. False if it is none to keep. */
static inline bool take_letter(Symbol *symbol, char letter)
{
    enum { IGNORED = 1, ABSOLUTE = 2, CODE = 4, WEAK = 8, GLOBAL = 16 };
    static const uint8_t MEANINGS[256] = {
        [0] = IGNORED,   ['U'] = IGNORED, ['N'] = IGNORED,       ['n'] = IGNORED,
        ['?'] = IGNORED, ['-'] = IGNORED, ['A'] = ABSOLUTE,      ['a'] = ABSOLUTE,
        ['T'] = CODE,    ['t'] = CODE,    ['W'] = CODE | WEAK,   ['w'] = CODE | WEAK,
        ['V'] = WEAK,    ['v'] = WEAK,    ['i'] = CODE | GLOBAL, ['u'] = GLOBAL,
    };
    unsigned meaning = MEANINGS[(uint8_t)letter];
    symbol->kind = meaning & CODE ? SYMBOL_CODE : SYMBOL_DATA;
    symbol->weak = meaning & WEAK;
    symbol->global = (letter < 'a') | ((meaning & GLOBAL) != 0);
    symbol->indirect = letter == 'i';
    return !(meaning & IGNORED) && *symbol->name && (!(meaning & ABSOLUTE) || *symbol->name == '_');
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
    if (!*at || !is_blank(at[1]))
        return false;
    symbol->name = skip_blanks(at + 1);
    return take_letter(symbol, *at);
}

/* Reads a space and the digits, if any, that end at `end`. Returns the space, or NULL. */
static inline char *hex_before(const char *line, char *end, uint64_t *value)
{
    /* Most numbers are short, and a loop would mispredict where each one ends. */
    const uint64_t ones = 0x0101010101010101;
    uint64_t word = end - line >= 8 ? load_u64((uint8_t *)end - 8, true) : 0;
    uint64_t spaces = ((word ^ ones * ' ') - ones) & ~word & ones * 0x80;
    if (spaces) {
        int bits = __builtin_ctzll(spaces) - 7;
        word &= ((uint64_t)1 << bits) - 1;
        word = (word & ones * 0xf) + (word >> 6 & ones) * 9;
        word = (word | word >> 4) & 0x00ff00ff00ff00ff;
        word = (word | word >> 8) & 0x0000ffff0000ffff;
        *value = (uint32_t)(word | word >> 16);
        return end - bits / 8 - 1;
    }
    uint64_t result = 0;
    int digit;
    for (int shift = 0; end > line && shift < 64 && (digit = hex_digit(end[-1])) >= 0; shift += 4) {
        result |= (uint64_t)digit << shift;
        end--;
    }
    *value = result;
    return end > line && end[-1] == ' ' ? end - 1 : NULL;
}

/* A name may hold spaces, so this starts at the end. The space before a size is always there. */
static inline bool parse_posix_line(char *line, char *end, Symbol *symbol)
{
    *symbol = (Symbol){.name = line};
    char *size = hex_before(line, end, &symbol->size);
    char *address = size ? hex_before(line, size, &symbol->address) : NULL;
    if (!address || size - address < 2 || address - line < 2 || address[-2] != ' ')
        return false;
    address[-2] = '\0';
    return take_letter(symbol, address[-1]);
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

/* Keeps the symbol that was parsed into the spare room after the last one. */
HOT_INLINE void keep_symbol(SymbolTable *table, const Arch *arch, bool has_versions,
                            Symbols *symbols)
{
    Symbol *symbol = &symbols->items[symbols->size];
    const char *name = symbol->name;
    if (name[0] == '.' && name[1] == 'L')
        return;
    symbols->size++;
    note_special_symbol(table, symbol);
    if (name[0] == '$' && (arch->has_marks || !arch->family) && name[1] &&
        strchr("adtx", name[1]) && (!name[2] || name[2] == '.' || starts_with(name, "$xrv"))) {
        symbol->kind = SYMBOL_MARK;
        return;
    }
    if (has_versions)
        cut_version(symbol);
    if (arch->machine == EM_ARM && symbol->kind == SYMBOL_CODE)
        symbol->address &= ~(uint64_t)1; /* The low bit says Thumb. */
    const char *callee = arch->machine == EM_PPC64 ? strstr(name, ".plt_call.") : NULL;
    if (callee) {
        symbol->name = callee + strlen(".plt_call.");
        symbol->kind = SYMBOL_STUB;
    }
}

bool parse_nm(Task *task, Text *text, SymbolTable *table, const Arch *arch, NmFormat format,
              Symbols *symbols)
{
    bool has_versions = memchr(text->items, '@', text->size);
    Lines lines = lines_of(text);
    for (char *line; (line = next_line(&lines));) {
        TRY(vec_reserve(task, symbols, symbols->size + 1));
        Symbol *symbol = &symbols->items[symbols->size];
        if (format == NM_POSIX ? parse_posix_line(line, lines.line_end, symbol)
                               : parse_nm_line(line, symbol))
            keep_symbol(table, arch, has_versions, symbols);
    }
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
        TRY(vec_reserve(task, symbols, symbols->size + 1));
        symbols->items[symbols->size] = symbol;
        keep_symbol(table, arch, true, symbols);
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
bool parse_objdump_segments(Task *task, Text *text, Elf *elf)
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
