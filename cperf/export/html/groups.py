"""The tables by inlined function and by loop, as assets/groups.js reads them."""

from __future__ import annotations

from itertools import groupby

from cperf.export.html.facts import counts_data, name_data
from cperf.model.groups import groups
from cperf.model.loops import source_loops
from cperf.model.names import parent_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.export.html.listing import ListingWriter
    from cperf.model.groups import Group
    from cperf.model.loops import Loop
    from cperf.model.parts import Function
    from cperf.model.profile import Profile


def inlined_data(profile: Profile, numbers: dict[Function, int]) -> list[dict[str, object]]:
    """Each source function, with the compiled ones that have its code. Empty if none is inlined."""
    by_name: dict[str, list[Group]] = {}
    for group in groups(profile, ["inlined", "function"]):
        by_name.setdefault(group.fields["inlined"], []).append(group)
    if all(_is_own(group) for own in by_name.values() for group in own):
        return []
    events = profile.events
    return [
        {
            **name_data(name),
            **counts_data(events, *own),
            "hosts": [
                (numbers[group.function], _is_own(group), [group.period.get(e, 0) for e in events])
                for group in own
            ],
        }
        for name, own in by_name.items()
    ]


def _is_own(group: Group) -> bool:
    """Whether it has the compiled function's code that wasn't inlined from elsewhere."""
    return group.fields["inlined"] in (group.fields["function"], parent_name(group.function.name))


def loops_data(
    profile: Profile, writer: ListingWriter, remarks: str | None
) -> list[dict[str, object]]:
    """The source loops that have samples, in the hot functions. Finding loops takes time."""
    found = [
        (function, loops)
        for function in profile.hot_functions()
        for loops in _source_loops(profile, function, has_lines=bool(writer.sources))
    ]
    rows = [_loop_data(profile, writer, *each) for each in found]
    if remarks:
        from cperf.model.remarks import hot_remarks, sentences

        for row, own in zip(rows, hot_remarks(profile, remarks, found), strict=True):
            row["remarks"] = sentences(own)
    return rows


def _source_loops(profile: Profile, function: Function, has_lines: bool) -> list[list[Loop]]:
    """The machine loops of each, hottest first. Without lines, each machine loop is alone."""
    if not any(loop.samples for loop in function.loops):
        return []
    found = source_loops(profile, function) if has_lines else [[loop] for loop in function.loops]
    return [loops for loops in found if any(loop.samples for loop in loops)]


def _loop_data(
    profile: Profile, writer: ListingWriter, function: Function, loops: list[Loop]
) -> dict[str, object]:
    members = set(loops)
    outermost = [loop for loop in loops if members.isdisjoint(_ancestors(loop))]
    source = writer.sources and loops[0].source
    return {
        "function": writer.numbers[function],
        "address": f"{loops[0].address:x}",
        "frame": writer.sources.add_sampled(source) if writer.sources and source else None,
        "vectorBits": max(loop.vector_bits for loop in loops),
        "ranges": _ranges(function, outermost),
        "inclusive": counts_data(profile.events, *outermost)["period"],
        **counts_data(profile.events, *[loop.own for loop in loops]),
    }


def _ancestors(loop: Loop) -> list[Loop]:
    found = []
    while loop.parent:
        loop = loop.parent
        found.append(loop)
    return found


def _ranges(function: Function, loops: list[Loop]) -> list[tuple[int, int]]:
    """The first and last rows of each stretch of the listing that is in these loops."""
    spans = [slice(loop.code.index, loop.code.index + loop.code.descendants + 1) for loop in loops]
    rows = sorted(
        [row for span in spans for loop in function.loops[span] for row in loop.code.rows]
    )
    runs = [list(run) for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0])]
    return [(run[0][1], run[-1][1]) for run in runs]
