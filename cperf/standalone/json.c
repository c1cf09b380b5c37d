#include "json.h"

#include <inttypes.h>
#include <string.h>
#include <wchar.h>

/* Bytes that aren't UTF-8 become the lone surrogates that Python's os.fsdecode gives them. The
 * caller has chosen a UTF-8 locale. */
static void print_string(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    for (size_t left = strlen(text); left;) {
        unsigned char byte = (unsigned char)*text;
        wchar_t character = 0;
        size_t size = byte < 0x80 ? 1 : mbrtowc(&character, text, left, &(mbstate_t){0});
        if (size > left || character > 0x10ffff) {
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
        left -= size;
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
