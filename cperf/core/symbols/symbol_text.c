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

bool parse_nm(Task *task, Text *text, Symbols *symbols)
{
    Lines lines = lines_of(text);
    Symbol symbol;
    for (char *line; (line = next_line(&lines));)
        if (parse_nm_line(line, &symbol))
            TRY(vec_push(task, symbols, symbol));
    return true;
}

/* A line is "ADDRESS FLAGS SECTION<tab>SIZE [VERSION] [VISIBILITY] NAME", with seven flags. */
bool parse_objdump_symbols(Task *task, Text *text, Symbols *symbols)
{
    Lines lines = lines_of(text);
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
        TRY(vec_push(task, symbols, symbol));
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
        if (flags && strchr(flags, 'x'))
            TRY(vec_push(task, &elf->segments, segment));
    }
    return true;
}
