"""The tables by inlined function and by loop, as assets/groups.js reads them."""

from __future__ import annotations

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
                (
                    numbers[group.function],
                    _is_own(group),
                    [group.period.get(e, 0) for e in events],
                    group.members,
                )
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
    outermost = _outermost(loops)
    source = writer.sources and loops[0].source
    trips = loops[0].trips
    return {
        "function": writer.numbers[function],
        "address": f"{loops[0].address:x}",
        "frame": writer.sources.add_sampled(source) if writer.sources and source else None,
        "vectorBits": max(loop.vector_bits for loop in loops),
        "members": [loop.code.index for loop in loops],
        "trips": trips
        and {"mean": trips.iterations, "text": trips.describe(), "facts": trips.facts()},
        "spans": list(map(_span, outermost)),
        "inclusive": counts_data(profile.events, *outermost)["period"],
        **counts_data(profile.events, *[loop.own for loop in loops]),
    }


def _outermost(loops: list[Loop]) -> list[Loop]:
    """Those that are inside none of the others."""
    found: list[Loop] = []
    for loop in sorted(loops, key=lambda loop: loop.code.index):
        if not found or loop.code.index > _span(found[-1])[1]:
            found.append(loop)
    return found


def _span(loop: Loop) -> tuple[int, int]:
    """Its position among its function's loops, and that of the last one inside it."""
    return loop.code.index, loop.code.index + loop.code.descendants


def loop_blocks_data(profile: Profile, numbers: dict[Function, int]) -> dict[int, object]:
    """For each machine loop of each hot function, the first and the end row of its own blocks."""
    return {
        numbers[function]: [
            [(block.start, block.stop) for block in loop.code.blocks] for loop in function.loops
        ]
        for function in profile.hot_functions()
    }
