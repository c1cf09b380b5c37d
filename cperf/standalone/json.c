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

static void print_periods(FILE *out, const cperf_profile *profile, cperf_counts counts)
{
    const char *before = "";
    putc_unlocked('{', out);
    for (size_t i = 0; i < counts.size; i++) {
        if (counts.items[i].period == 0)
            continue;
        fputs(before, out);
        print_string(out, cperf_event_name(profile, counts.items[i].event));
        fprintf(out, ": %" PRIu64, counts.items[i].period);
        before = ", ";
    }
    putc_unlocked('}', out);
}

void json_print_result(FILE *out, const cperf_profile *profile)
{
    fputs("{\"counters\": ", out);
    print_periods(out, profile, cperf_totals(profile));
    fputs(",\n \"functions\": {", out);
    size_t count;
    const cperf_hot_function *hot = cperf_hot_functions(profile, &count);
    for (size_t i = 0; i < count; i++) {
        const cperf_function *function = hot[i].function;
        fputs(i ? ",\n  " : "\n  ", out);
        print_string(out, hot[i].name);
        fputs(": {\"counters\": ", out);
        print_periods(out, profile, function->counts);
        fputs(", \"data\": [", out);
        for (size_t j = 0; j < function->instruction_count; j++) {
            fputs(j ? ",\n   [" : "\n   [", out);
            print_periods(out, profile, function->instructions[j].counts);
            fprintf(out, ", %" PRIu64 ", ", function->instructions[j].address);
            print_string(out, function->instructions[j].text);
            putc_unlocked(']', out);
        }
        fputs("]}", out);
    }
    fputs("}}\n", out);
}
