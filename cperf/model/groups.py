"""Summing a profile's counts by keys such as function, line and loop."""

from __future__ import annotations

from cperf.errors import UsageError
from cperf.model.names import label, parent_name, unique_names
from cperf.model.parts import prepare_listings
from cperf.model.tables import Counted, Table
from cperf.model.top_loops import functions_of_top_loops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable, Sequence
    from typing import Any, TypeVar

    from cperf.model.loops import Loop
    from cperf.model.parts import Binary, Function, Thread
    from cperf.model.profile import Profile
    from cperf.model.splits import Split
    from cperf.model.values import Source

    _Part = TypeVar("_Part", bound=Counted)

#: Each key with the fields that it gives a row.
CODE_KEYS = {
    "binary": ("binary",),
    "function": ("function",),
    "inlined": ("inlined",),
    "line": ("file", "line", "inlined", "function"),
    "loop": ("loop", "file", "line", "inlined", "function", "vector_bits"),
}
THREAD_KEYS = {"thread": ("thread",), "process": ("process",), "comm": ("comm",)}
SAMPLE_KEYS = {"cpu": ("cpu",), "time": ("time",)}
FIGURES = "event", "samples", "period", "share"


def fields_of(keys: Sequence[str]) -> list[str]:
    """The fields that these keys give a row."""
    known = CODE_KEYS | THREAD_KEYS | SAMPLE_KEYS
    for key in keys:
        if key not in known:
            raise UsageError(f"there is no key {key!r}; the keys are {', '.join(known)}")
    return list(dict.fromkeys(field for key in keys for field in known[key]))


def needs_samples(keys: Sequence[str]) -> bool:
    """Whether a profile lacks the sums for these keys."""
    return not ({*keys} <= CODE_KEYS.keys() or {*keys} <= THREAD_KEYS.keys())


class Group(Counted):
    """A row of a table, for all events. The parts are those of its first location or thread."""

    __slots__ = ("fields", "function", "loops", "members", "source", "thread")

    fields: dict[str, Any]
    members: list[int]  #: The rows of its locations or threads, unless it is of single samples.
    thread: Thread
    function: Function
    source: Source | None  #: The line's or the loop's, with one of those keys or `inlined`.
    loops: Sequence[Loop]  #: With the key `loop`: all that were made from its source loop.


def groups(
    profile: Profile,
    keys: Sequence[str],
    split: Split | None = None,
    *,
    by_call: bool = False,
    within: Sequence[Function] | None = None,
) -> list[Group]:
    """The groups that have samples, in no particular order.

    Keys that need single samples need a `split` that has them. `by_call` splits inlined code
    further, by the line of the compiled function that it is at. `within` leaves out all but
    those functions, as `leading_functions` allows.
    """
    fields = fields_of(keys)
    if split:
        return _split_groups(profile, keys, split, by_call)
    if needs_samples(keys):
        raise UsageError(
            f"grouping by {' and '.join(keys)} needs single samples, and a profile has only sums; "
            "use cperf.samples(recording).table"
        )
    if keys and keys[0] in THREAD_KEYS:
        return _thread_groups(profile, fields)
    found = _code_groups(profile, keys, by_call, within or profile.functions)
    for group in found if has_iterations(profile, keys) else ():
        group.fields["iterations"] = group.loops[0].iterations if group.loops else None
    return found


def leading_functions(profile: Profile, keys: Sequence[str], top: int) -> list[Function]:
    """Those that can have one of an event's `top` rows, so that no others need lines or loops.

    A line or a loop costs no more than its function. So the rows of a few hot functions show how
    much the others would need.
    """
    if not top or needs_samples(keys) or {"line", "loop"}.isdisjoint(keys):
        return profile.functions
    if {"line", "inlined"}.isdisjoint(keys):
        return functions_of_top_loops(profile, top)
    hottest = {f for event in profile.events for f in ranked(profile.functions, event)[:top]}
    found = _code_groups(profile, keys, False, [*hottest])
    least = {}
    for event in profile.events:
        rows = ranked(found, event)
        least[event] = rows[top - 1].period.get(event, 0) if len(rows) >= top else 0
    return [f for f in profile.functions if any(f.period.get(e, 0) >= least[e] for e in f.samples)]


def has_iterations(profile: Profile, keys: Sequence[str]) -> bool:
    """Whether rows have that field. It is of the hottest machine loop, in the whole profile."""
    return "loop" in keys and not needs_samples(keys) and profile.has_executions()


def _split_groups(
    profile: Profile, keys: Sequence[str], split: Split, by_call: bool
) -> list[Group]:
    wholes = _code_groups(
        profile, [key for key in keys if key in CODE_KEYS], by_call, profile.functions
    )
    owners = {n: number for number, whole in enumerate(wholes) for n in whole.members}
    owner_of = [owners.get(n, 0) for n in range(len(profile.tables["locations"]["address"]))]
    locations, columns, counts = split.sums(owner_of)
    numbers: dict[tuple[Any, ...], int] = {}
    cells = zip(map(owner_of.__getitem__, locations), *columns, strict=True)
    rows = [numbers.setdefault(cell, len(numbers)) for cell in cells]
    sums = Table({}, len(numbers), profile.tables["events"], counts, rows)
    blank = dict.fromkeys(fields_of(keys))
    found = []
    for (owner, *values), number in numbers.items():
        group, whole = Group(sums, number), wholes[owner]
        group.fields = blank | whole.fields | dict(zip(split.keys, values, strict=True))
        group.function, group.loops, group.source = whole.function, whole.loops, whole.source
        found.append(group)
    return found


def _code_groups(
    profile: Profile, keys: Sequence[str], by_call: bool, within: Sequence[Function]
) -> list[Group]:
    fields = fields_of(keys)
    functions = profile.location_functions()
    chosen = set(within)
    sampled = sorted(
        {n for n in profile.tables["location_counts"]["row"] if functions[n] in chosen}
    )
    loops: Sequence[Sequence[Loop]] = [()] * len(functions)
    searched: set[Function] = set()
    if "loop" in keys:
        from cperf.model.loops import can_find_loops

        loops = _source_loops(profile, within)
        searched = {f for f in within if can_find_loops(f.listing)}
    loop_sources = [own[0].source if own else None for own in loops]
    sources = (
        profile.location_sources(sampled) if "line" in keys or "inlined" in keys else loop_sources
    )
    places = sources if "line" in keys else loop_sources
    names = unique_names(profile.all_functions, beside_binary="binary" in keys)
    binaries = _binary_names(profile.binaries)

    def inlined(n: int) -> str:
        source, function = sources[n], functions[n]
        if source and len(source.inline_chain) > 1:
            return source.inline_chain[0].function or "[unknown]"
        # A clone is its original's source code. Namesakes stay apart.
        return parent_name(function.name) if names[function] == function.name else names[function]

    by_first = {own[0]: own for own in loops if own}
    widths = {first: max(loop.vector_bits for loop in own) for first, own in by_first.items()}

    def vector_bits(n: int) -> int | None:
        if loops[n]:
            return widths[loops[n][0]]
        return 0 if functions[n] in searched else None

    values: dict[str, Callable[[int], Any]] = {
        "binary": lambda n: binaries[functions[n].binary],
        "function": lambda n: names[functions[n]],
        "inlined": inlined,
        "file": lambda n: (place.file or None) if (place := places[n]) else None,
        "line": lambda n: place.line if (place := places[n]) else None,
        "loop": lambda n: loops[n][0].address if loops[n] else None,
        "vector_bits": vector_bits,
    }
    if by_call:
        fields.append("call")
        values["call"] = lambda n: place.inline_chain[-1].line if (place := places[n]) else None
    columns = [list(map(values[field], sampled)) for field in fields]
    found = _summed(profile, "location", sampled, fields, columns)
    for group in found:
        n = group.members[0]
        group.function, group.loops = functions[n], loops[n]
        group.source = places[n] or sources[n]
    return found


def table(
    profile: Profile, keys: Sequence[str], split: Split | None = None
) -> list[dict[str, Any]]:
    found = groups(profile, keys, split)
    return [row(profile, g, e) for e in profile.events for g in in_order(ranked(found, e), keys)]


def in_order(found: list[Group], keys: Sequence[str], top: int | None = None) -> list[Group]:
    """The `top` of some ranked groups. With the key `time`, those of each interval in turn."""
    if "time" not in keys:
        return found[: top or None]
    intervals: dict[float | None, list[Group]] = {}
    for group in found:
        intervals.setdefault(group.fields["time"], []).append(group)
    times = sorted(intervals, key=lambda time: (time is None, time))
    return [group for time in times for group in intervals[time][: top or None]]


def ranked(found: Iterable[_Part], event: str) -> list[_Part]:
    """Those with samples of an event, the hottest first."""
    return sorted((g for g in found if event in g.samples), key=lambda g: -g.period.get(event, 0))


def row(profile: Profile, group: Group, event: str) -> dict[str, Any]:
    counts = group.samples.get(event, 0), group.period.get(event, 0)
    figures = event, *counts, profile.share(group, event)
    return dict(zip(FIGURES, figures, strict=True)) | group.fields


def _summed(
    profile: Profile, kind: str, rows: Sequence[int], fields: list[str], columns: list[list[Any]]
) -> list[Group]:
    """Sums the rows of locations or threads with equal values."""
    members: dict[tuple[Hashable, ...], list[int]] = {}
    for n, *values in zip(rows, *columns, strict=True):
        members.setdefault(tuple(values), []).append(n)
    owners = dict.fromkeys(profile.tables[f"{kind}_counts"]["row"], len(members))  # all the rest
    owners |= {n: number for number, own in enumerate(members.values()) for n in own}
    sums = profile._table_of({"key": [*members, None]}, f"{kind}_counts", owners)
    found = [Group(sums, number) for number in range(len(members))]
    for group, (key, own) in zip(found, members.items(), strict=True):
        group.fields, group.members = dict(zip(fields, key, strict=True)), own
    return found


def _thread_groups(profile: Profile, fields: list[str]) -> list[Group]:
    names = {"thread": "tid", "process": "pid", "comm": "comm"}
    columns = [list(profile.tables["threads"][names[field]]) for field in fields]
    found = _summed(profile, "thread", range(len(profile.threads)), fields, columns)
    for group in found:
        group.thread = profile.threads[group.members[0]]
    return found


def _binary_names(binaries: Sequence[Binary]) -> dict[Binary, str]:
    """Namesakes go by their paths, and builds at one path are numbered."""
    paths: dict[str, dict[str, int]] = {}
    numbers = []
    for binary in binaries:
        own = paths.setdefault(binary.name, {})
        own[binary.path] = own.get(binary.path, 0) + 1
        numbers.append(own[binary.path])
    return {
        binary: label(binary.path if len(paths[binary.name]) > 1 else binary.name, None, number)
        for binary, number in zip(binaries, numbers, strict=True)
    }


def _source_loops(profile: Profile, functions: Sequence[Function]) -> list[Sequence[Loop]]:
    """For each location, the machine loops of its innermost source loop, the hottest first."""
    from cperf.model.loops import source_loops

    prepare_listings(functions)
    looping = [f for f in functions if any(loop.samples for loop in f.loops)]
    prepare_listings(looping, source=True)
    by_location: list[Sequence[Loop]] = [()] * len(profile.tables["locations"]["address"])
    for function in looping:
        found = source_loops(profile, function)
        by_row = {row: own for own in found for loop in own for row in loop.code.rows}
        for location, instruction in function.listing.location_rows.items():
            by_location[location] = by_row.get(instruction, ())
    return by_location
