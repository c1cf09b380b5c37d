#include "symbols/forecast.h"

#include "base/sort.h"
#include "symbols/eh_frame.h"
#include "symbols/plt.h"

/* A larger frame may well cover many functions of assembly, most of them cold. */
enum { LARGEST_LIKELY_FUNCTION = 256 << 10 };

typedef struct {
    const Elf *elf;
    CounterRange counters;
    cperf_counts totals;
    FrameIndex frames;
    Sum sum;
} Survey;

static void survey_destroy(Survey *survey)
{
    frame_index_destroy(&survey->frames);
    free(survey->sum.items);
}

void forecast_destroy(Forecast *forecast)
{
    free(forecast->likely.items);
    free(forecast->probes.items);
    arena_destroy(&forecast->arena);
    *forecast = (Forecast){0};
}

/* Adds up the counters around the probe's own that lie in its stretch. */
static bool sum_stretch(Task *task, Survey *survey, const Probe *probe, const Counter *own)
{
    const Counter *first = own;
    const Counter *end = survey->counters.items + survey->counters.size;
    while (first > survey->counters.items &&
           own->key.value - first[-1].key.value <= probe->address - probe->start)
        first--;
    survey->sum.size = 0;
    for (const Counter *counter = first;
         counter < end &&
         (counter <= own || counter->key.value - own->key.value < probe->end - probe->address);
         counter++)
        TRY(sum_add(task, &survey->sum, counter_count(counter)));
    return true;
}

/* One frame covers all stubs, each of which is a function. */
static bool is_in_plt(const Elf *elf, uint64_t address)
{
    FOR_EACH (section, elf->sections)
        if (address - section->address < section->size && section_is_plt(section))
            return true;
    return false;
}

/* Sets the probe's stretch, and notes what that tells. */
static bool examine(Task *task, Forecast *forecast, Survey *survey, Probe *probe,
                    const Counter *counter)
{
    FrameIndex *frames = &survey->frames;
    size_t passed = frame_index_count_up_to(frames, probe->address);
    Symbol frame = passed ? frame_index_at(frames, passed - 1) : (Symbol){.size = 1};
    Symbol next =
        passed < frames->count ? frame_index_at(frames, passed) : (Symbol){UINT64_MAX, .size = 1};
    probe->start = frame.address;
    probe->end = next.address;
    TRY(sum_stretch(task, survey, probe, counter));
    bool is_hot =
        counts_are_hot((cperf_counts){survey->sum.items, survey->sum.size}, survey->totals);
    bool in_plt = is_in_plt(survey->elf, probe->address);
    /* A frame of size 0 ends no function. */
    forecast->is_cold &= !is_hot && !in_plt && frame.size && next.size;
    if (!is_hot || in_plt || !passed || probe->address - frame.address >= frame.size ||
        frame.size > LARGEST_LIKELY_FUNCTION)
        return true;
    Cursor code = cursor_range(elf_bytes_at(survey->elf, frame.address), 0, frame.size);
    return code.overrun ||
           ((code.at = arena_copy(task, &forecast->arena, code.at, code.left)) &&
            vec_push(task, &forecast->likely, (LikelyFunction){frame.address, code}));
}

bool forecast_make(Task *task, Forecast *forecast, const ElfFile *file, CounterRange counters,
                   cperf_counts totals)
{
    const Elf *elf = &file->elf;
    *forecast = (Forecast){.status = file->status,
                           .target = elf->target,
                           .symbol_count = elf_symbol_count(elf, elf_symbol_list(elf))};
    /* In these, a symbol's value is not its function's address. */
    if (elf->type == ET_REL || elf_section_named(elf, ".opd"))
        return true;
    CLEANUP(survey_destroy) Survey survey = {elf, counters, .totals = totals};
    TRY(frame_index_open(task, &survey.frames, elf));
    if (!elf_section_of_type(elf, SHT_SYMTAB) && elf_section_named(elf, ".gnu_debuglink"))
        forecast->symbol_count = MAX(forecast->symbol_count, survey.frames.count);
    forecast->is_cold = survey.frames.count;
    double since_probe = 0;
    FOR_EACH (counter, counters) {
        cperf_count count = counter_count(counter);
        since_probe += counts_share((cperf_counts){&count, 1}, totals);
        if (since_probe < HOT_SHARE * 0.99) /* a margin for rounding */
            continue;
        since_probe = 0;
        const Probe *last = vec_last(&forecast->probes);
        Probe probe = last ? *last : (Probe){0};
        if (!elf_code_address(elf, counter->key.value, &probe.address))
            continue;
        TRY((probe.start <= probe.address && probe.address < probe.end) ||
            examine(task, forecast, &survey, &probe, counter));
        TRY(vec_push(task, &forecast->probes, probe));
    }
    return vec_sort(task, &forecast->probes);
}

/* Only a symbol's own size can take a function past the start of a frame. */
bool forecast_rules_out(const Forecast *forecast, const ElfFile *file, const Elf *named)
{
    if (!forecast->is_cold || !same_file(&forecast->status, &file->status))
        return false;
    const Section *symbols = elf_symbol_list(named);
    for (size_t i = 0, count = elf_symbol_count(named, symbols); i < count; i++) {
        ElfSymbol symbol = elf_symbol(named, symbols, i, false);
        uint64_t start = elf_symbol_address(named, symbol.value);
        uint64_t end = symbol.value + MIN(symbol.size, ~symbol.value);
        size_t before_end = symbol.size ? vec_count_up_to(&forecast->probes, end - 1) : 0;
        const Probe *probe = before_end ? &forecast->probes.items[before_end - 1] : NULL;
        if (probe && probe->address >= start && (start < probe->start || end > probe->end))
            return false;
    }
    return true;
}
