#include "symbols/forecast.h"

#include "base/sort.h"
#include "elf/plt.h"

/* A larger frame may well cover many functions of assembly, most of them cold. */
enum { LARGEST_LIKELY_FUNCTION = 256 << 10 };

typedef struct {
    const Elf *elf;
    CounterRange counters;
    cperf_counts totals;
    FrameIndex frames;
    Sum sum;
    bool is_hot; /* the latest probe's stretch */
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

/* Adds up the counters around the probe's own that lie in an extent. */
static bool weigh(Task *task, Survey *survey, const Probe *probe, Extent extent, bool *is_hot)
{
    const Counter *own = probe->counter;
    const Counter *end = survey->counters.items + survey->counters.size;
    const Counter *counter = own;
    while (counter > survey->counters.items &&
           own->key.value - counter[-1].key.value <= probe->address - extent.start)
        counter--;
    survey->sum.size = 0;
    for (; counter <= own ||
           (counter < end && counter->key.value - own->key.value < extent.end - probe->address);
         counter++)
        TRY(sum_add(task, &survey->sum, counter_count(counter)));
    *is_hot = counts_are_hot((cperf_counts){survey->sum.items, survey->sum.size}, survey->totals);
    return true;
}

static bool add_likely(Task *task, Forecast *forecast, const Elf *elf, Extent extent)
{
    Cursor code = cursor_range(elf_bytes_at(elf, extent.start), 0, extent.end - extent.start);
    return code.overrun || code.left > LARGEST_LIKELY_FUNCTION ||
           ((code.at = arena_copy(task, &forecast->arena, code.at, code.left)) &&
            vec_push(task, &forecast->likely, (LikelyFunction){extent.start, code}));
}

/* One frame covers all stubs, each of which is a function. */
static bool is_in_plt(const Elf *elf, uint64_t address)
{
    FOR_EACH (section, elf->sections)
        if (address - section->address < section->size && section_is_plt(section))
            return true;
    return false;
}

/* Sets the stretch of the first probe in it, and notes what that tells. */
static bool examine(Task *task, Forecast *forecast, Survey *survey, Probe *probe)
{
    FrameIndex *frames = &survey->frames;
    size_t passed = frame_index_count_up_to(frames, probe->address);
    Extent frame = passed ? frame_index_at(frames, passed - 1) : (Extent){0};
    bool is_last = passed == frames->count;
    Extent next = is_last ? (Extent){.start = UINT64_MAX} : frame_index_at(frames, passed);
    probe->stretch = (Extent){frame.start, next.start};
    TRY(weigh(task, survey, probe, probe->stretch, &survey->is_hot));
    bool in_plt = is_in_plt(survey->elf, probe->address);
    /* An empty frame ends no function. */
    bool has_ends = (!passed || frame.start < frame.end) && (is_last || next.start < next.end);
    forecast->is_cold &= !survey->is_hot && !in_plt && has_ends;
    survey->is_hot &= !in_plt;
    return !survey->is_hot || !extent_holds(frame, probe->address) ||
           add_likely(task, forecast, survey->elf, frame);
}

static bool add_probe(Task *task, Forecast *forecast, Survey *survey, const Counter *counter)
{
    const Probe *last = vec_last(&forecast->probes);
    Probe probe = {.stretch = last ? last->stretch : (Extent){0}, .counter = counter};
    if (!elf_code_address(survey->elf, counter->key.value, &probe.address))
        return true;
    TRY(extent_holds(probe.stretch, probe.address) || examine(task, forecast, survey, &probe));
    const LikelyFunction *likely = vec_last(&forecast->likely);
    probe.is_unexplained =
        survey->is_hot && !(likely && probe.address - likely->address < likely->code.left);
    return vec_push(task, &forecast->probes, probe);
}

/* The last probe in a symbol, or NULL. */
static Probe *probe_in(const Forecast *forecast, const Elf *elf, ElfSymbol symbol, Extent *extent)
{
    *extent = extent_of(elf_symbol_address(elf, symbol.value), symbol.size);
    size_t count = symbol.size ? vec_count_up_to(&forecast->probes, extent->end - 1) : 0;
    Probe *probe = count ? &forecast->probes.items[count - 1] : NULL;
    return probe && probe->address >= extent->start ? probe : NULL;
}

/* Generated code and assembly often have no frames. There, the sizes of symbols are the hint. */
static bool guess_from_symbols(Task *task, Forecast *forecast, Survey *survey)
{
    Extent wanted = {UINT64_MAX, 0};
    FOR_EACH (probe, forecast->probes)
        if (probe->is_unexplained)
            wanted = (Extent){MIN(wanted.start, probe->stretch.start), probe->stretch.end};
    const Section *symbols = wanted.end ? elf_symbol_list(survey->elf) : NULL;
    for (size_t i = 0, count = elf_symbol_count(survey->elf, symbols); i < count; i++) {
        ElfSymbol symbol = elf_symbol(survey->elf, symbols, i);
        Extent extent;
        Probe *probe = extent_holds(wanted, symbol.value)
                           ? probe_in(forecast, survey->elf, symbol, &extent)
                           : NULL;
        if (!probe || !probe->is_unexplained)
            continue;
        probe->is_unexplained = false;
        bool is_hot;
        TRY(weigh(task, survey, probe, extent, &is_hot) &&
            (!is_hot || add_likely(task, forecast, survey->elf, extent)));
    }
    return true;
}

bool forecast_make(Task *task, Forecast *forecast, const Elf *elf, CounterRange counters,
                   cperf_counts totals)
{
    *forecast = (Forecast){.target = elf->target};
    /* In these, a symbol's value is not its function's address. */
    if (elf->type == ET_REL || elf_section_named(elf, ".opd"))
        return true;
    CLEANUP(survey_destroy) Survey survey = {elf, counters, .totals = totals};
    TRY(frame_index_open(task, &survey.frames, elf));
    forecast->frame_count = survey.frames.count;
    forecast->is_cold = survey.frames.count;
    double since_probe = 0;
    FOR_EACH (counter, counters) {
        cperf_count count = counter_count(counter);
        since_probe += counts_share((cperf_counts){&count, 1}, totals);
        if (since_probe < CPERF_HOT_SHARE * 0.99) /* a margin for rounding */
            continue;
        since_probe = 0;
        TRY(add_probe(task, forecast, &survey, counter));
    }
    return vec_sort(task, &forecast->probes) && guess_from_symbols(task, forecast, &survey);
}

/* Only a symbol's own size can take a function past the start of a frame. */
bool forecast_rules_out(const Forecast *forecast, const Elf *named)
{
    if (!forecast->is_cold)
        return false;
    const Section *symbols = elf_symbol_list(named);
    for (size_t i = 0, count = elf_symbol_count(named, symbols); i < count; i++) {
        Extent extent;
        const Probe *probe = probe_in(forecast, named, elf_symbol(named, symbols, i), &extent);
        if (probe && (extent.start < probe->stretch.start || extent.end > probe->stretch.end))
            return false;
    }
    return true;
}
