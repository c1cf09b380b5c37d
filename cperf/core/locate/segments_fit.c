/* Whether a file's segments are laid out as the recorded maps say.
 *
 * Samples are counted by file offset, so in a file whose code has moved they would land in other
 * functions, even with the right build id. */
#include "locate/identity.h"

#include "elf/eh_frame.h"

/* What a loader maps for a segment. */
static Extent pages_of(const Segment *segment, uint64_t page)
{
    return (Extent){segment->offset & -page, (segment->offset + segment->size + page - 1) & -page};
}

static bool contains(Extent outer, Extent inner)
{
    return outer.start <= inner.start && inner.end <= outer.end;
}

/* From the worst to the best. */
typedef enum {
    MISFIT,
    DATA,       /* inside a segment that is no code; some processes make all of them executable */
    SOME_CODE,  /* what is left of a segment after mprotect, or a map made by hand */
    WHOLE_CODE, /* as a loader maps it */
} Fit;

static Fit fit_with_page_size(const Elf *elf, const CodeMap *map, uint64_t page)
{
    Extent mapped = {map->file_offset, map->file_offset + map->size};
    Fit fit = MISFIT;
    uint64_t lowest = UINT64_MAX;
    bool covers_code = false;
    /* The kernel joins the maps of neighbouring segments, so these can be of different ones. */
    bool starts_with_code = false;
    bool ends_with_code = false;
    FOR_EACH (segment, elf->segments) {
        if (segment->type != PT_LOAD || !segment->size)
            continue;
        Extent pages = pages_of(segment, page);
        lowest = MIN(lowest, pages.start);
        if (contains(pages, mapped))
            fit = MAX(fit, segment->executable ? SOME_CODE : DATA);
        if (!segment->executable)
            continue;
        /* Code with a fixed address must have the same offset at that address. */
        if (elf->type == ET_EXEC && map->start == (segment->address & -page) &&
            map->file_offset != pages.start)
            return MISFIT;
        covers_code |= contains(mapped, (Extent){segment->offset, segment->offset + segment->size});
        starts_with_code |= mapped.start == pages.start;
        ends_with_code |= mapped.end == pages.end;
    }
    if (!covers_code)
        return fit;
    /* A loader reserves room for all segments by mapping the first one at the full length. */
    return (starts_with_code && ends_with_code) || mapped.start == lowest ? WHOLE_CODE : SOME_CODE;
}

/* A recording doesn't give its page size, so any that the map is aligned to will do. */
static Fit fit_of(const Elf *elf, const CodeMap *map)
{
    enum { SMALLEST_PAGE = 4 << 10, LARGEST_PAGE = 64 << 10 };
    Fit fit = fit_with_page_size(elf, map, SMALLEST_PAGE);
    uint64_t bits = map->start | map->size | map->file_offset;
    for (uint64_t page = SMALLEST_PAGE << 1; page <= LARGEST_PAGE && bits % page == 0; page *= 2) {
        Fit other = fit_with_page_size(elf, map, page);
        fit = MAX(fit, other);
    }
    return fit;
}

bool segments_fit(const Elf *elf, const Image *image, const Recording *recording)
{
    bool has_code_segment = false;
    FOR_EACH (segment, elf->segments)
        has_code_segment |= segment->executable;
    if (!image->maps || image->is_injected || !has_code_segment)
        return true;
    Fit best = MISFIT;
    for (const CodeMap *map = image->maps; map; map = map->next) {
        Fit fit = fit_of(elf, map);
        if (fit == MISFIT)
            return false;
        best = MAX(best, fit);
    }
    /* If perf saw the file being loaded, the loader's own map is among them. Other recorders, which
     * give no version, may leave maps out. */
    bool saw_loading = image->first_mapped && recording->features.perf_version &&
                       !recording->events.maps_are_untimed && !recording->lost;
    return best >= (saw_loading ? WHOLE_CODE : SOME_CODE);
}
