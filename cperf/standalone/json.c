#include "json.h"

#include <inttypes.h>

/* The size of the character that starts `text`; 0 if it is no valid UTF-8. */
static size_t character_size(const unsigned char *text)
{
    static const uint32_t LOWEST[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return 1;
    if (*text < 0xc0 || *text > 0xf4)
        return 0;
    size_t size = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
    uint32_t code = *text & 0x7fU >> size;
    for (size_t i = 1; i < size; i++) {
        if (text[i] >> 6 != 2)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < LOWEST[size] || code > 0x10ffff || is_surrogate ? 0 : size;
}

/* Bytes that aren't UTF-8 become the lone surrogates that Python's os.fsdecode gives them. */
static void print_string(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    while (*text) {
        unsigned char byte = (unsigned char)*text;
        size_t size = character_size((const unsigned char *)text);
        if (size == 0) {
            fprintf(out, "\\udc%02x", byte);
            size = 1;
        } else if (byte == '\t') {
            fputs_unlocked("\\t", out);
        } else if (byte < ' ' || byte == '"' || byte == '\\' || byte == 0x7f) {
            fprintf(out, "\\u%04x", byte);
        } else {
            for (size_t i = 0; i < size; i++)
                putc_unlocked(text[i], out);
        }
        text += size;
    }
    putc_unlocked('"', out);
}

enum { MAX_DEPTH = 8, DEEPEST_ON_ITS_OWN_LINE = 4 };

typedef struct {
    FILE *out;
    size_t depth;
    struct {
        bool is_dict;
        size_t count; /* of its values so far, and its keys */
    } open[MAX_DEPTH];
} Printer;

/* Prints what comes before a key or a value. */
static void separate(Printer *printer)
{
    size_t count = printer->open[printer->depth].count++;
    if (printer->open[printer->depth].is_dict && count % 2)
        fputs_unlocked(": ", printer->out);
    else if (count)
        fputs_unlocked(printer->depth <= DEEPEST_ON_ITS_OWN_LINE ? ",\n" : ", ", printer->out);
}

static bool open_container(Printer *printer, bool is_dict)
{
    separate(printer);
    putc_unlocked(is_dict ? '{' : '[', printer->out);
    printer->open[++printer->depth] = (__typeof__(*printer->open)){.is_dict = is_dict};
    return true;
}

static bool open_dict(void *printer)
{
    return open_container(printer, true);
}

static bool open_list(void *printer, size_t size)
{
    (void)size;
    return open_container(printer, false);
}

static bool close_container(void *context)
{
    Printer *printer = context;
    putc_unlocked(printer->open[printer->depth--].is_dict ? '}' : ']', printer->out);
    return true;
}

static bool print_text(void *printer, const char *text)
{
    separate(printer);
    print_string(((Printer *)printer)->out, text);
    return true;
}

static bool print_number(void *printer, uint64_t number)
{
    separate(printer);
    fprintf(((Printer *)printer)->out, "%" PRIu64, number);
    return true;
}

bool json_print_result(FILE *out, const cperf_tables *tables, cperf_error *error)
{
    Printer printer = {.out = out};
    cperf_writer writer = {open_dict,  open_list,    close_container,
                           print_text, print_number, &printer};
    bool is_written = cperf_write_import(tables, &writer, error);
    putc_unlocked('\n', out);
    return is_written;
}
