"""A recording's samples by time and thread, as assets/selection.js reads them."""

from __future__ import annotations

from itertools import accumulate

from cperf.base.text import plural, printable
from cperf.model.rows import RowReader
from cperf.model.splits import Split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Sequence

    from cperf.export.html.listing import ListingWriter
    from cperf.model.profile import Profile

    Thread = tuple[int, str | None]

_MOST_LANES = 8
_BUSY_SHARE = 0.02
_FEWEST_INTERVALS, _MOST_INTERVALS = 25, 400
#: A cell takes about four bytes of the page. Long recordings get fewer intervals instead.
_MOST_CELLS = 150_000
_FIELDS = "event", "lane", "interval", "location", "path"


def timeline_data(
    profile: Profile, writer: ListingWriter, paths: Sequence[int] | None
) -> dict[str, object]:
    """Cells, each with the samples of one event, lane, interval, location and path of calls.

    `paths` has the page's number for each stack, if it has stacks. Interval -1 has no time.
    """
    reader = RowReader(profile)
    depths, frames = profile.tables["stacks"]["depth"], profile.tables["frames"]["location"]
    # With only a few samples in each interval, the bars would show nothing but noise.
    most = min(_MOST_INTERVALS, reader.size // 4)
    most = most if reader.size <= _MOST_CELLS else min(most, _MOST_CELLS // len(depths))
    keys = "thread", "comm", "time"
    split = Split(
        reader, keys, place="stack_of_locations", most_intervals=max(most, _FEWEST_INTERVALS)
    )
    stacks, (tids, comms, times), counts = split.sums(range(len(depths)))

    threads = list(zip(tids, comms, strict=True))
    lanes, lane_of = _lanes(threads, counts["samples"])
    numbers = {time: round(time * 1e9 / split.interval) for time in {*times} - {None}}
    first = min(numbers.values())
    intervals = {None: -1} | {time: number - first for time, number in numbers.items()}
    events = [
        profile.events.index(e) if e in profile.samples else 0 for e in profile.tables["events"]
    ]
    leaves = [frames[end - 1] for end in accumulate(depths)]
    cells = zip(
        map(events.__getitem__, counts["event"]),
        map(lane_of.__getitem__, threads),
        map(intervals.__getitem__, times),
        map(leaves.__getitem__, stacks),
        map(paths.__getitem__, stacks) if paths else [0] * len(stacks),
        strict=True,
    )
    sums: dict[tuple[int, ...], tuple[int, int]] = {}
    for cell, samples, period in zip(cells, counts["samples"], counts["period"], strict=True):
        before = sums.get(cell, (0, 0))
        sums[cell] = before[0] + samples, before[1] + period
    rows = [(*cell, *sums[cell]) for cell in sorted(sums)]
    return {
        "step": split.interval,
        "first": first,
        "count": max(intervals.values()) + 1,
        "lanes": lanes,
        "cells": dict(zip((*_FIELDS, "samples", "period"), zip(*rows, strict=True), strict=True)),
        "locations": _locations(profile, writer),
    }


def _lanes(
    threads: Sequence[Thread], samples: Sequence[int]
) -> tuple[list[tuple[str, str]], dict[Thread, int]]:
    """Each lane's name and what it holds, and each thread's lane.

    Namesakes share one, unless they are busy and there is room. The coldest lanes are joined.
    """
    totals: dict[Thread, int] = {}
    for thread, count in zip(threads, samples, strict=True):
        totals[thread] = totals.get(thread, 0) + count
    whole = sum(totals.values())
    busy = {thread for thread, count in totals.items() if count >= _BUSY_SHARE * whole}
    alike: dict[Hashable, list[Thread]] = {}
    for thread in totals:
        is_alone = len(totals) <= _MOST_LANES or (thread in busy and len(busy) < _MOST_LANES)
        alike.setdefault(thread if is_alone else thread[1], []).append(thread)
    lanes = sorted(alike.values(), key=lambda own: -sum(map(totals.__getitem__, own)))
    if len(lanes) > _MOST_LANES:
        lanes[_MOST_LANES - 1 :] = [[t for own in lanes[_MOST_LANES - 1 :] for t in own]]
    return list(map(_label, lanes)), {t: n for n, own in enumerate(lanes) for t in own}


def _label(threads: list[Thread]) -> tuple[str, str]:
    tids, comms = map(set, zip(*threads, strict=True))
    name = printable(threads[0][1] or "?") if len(comms) == 1 else "(others)"
    return name, str(threads[0][0]) if len(tids) == 1 else plural(len(tids), "thread")


def _locations(profile: Profile, writer: ListingWriter) -> dict[str, list[int]]:
    """Each one's function and, if it has samples, its row in that function's listing."""
    rows: dict[int, int] = {}
    for function in profile.functions:
        rows |= writer.shown(function).location_rows
    functions = list(profile.tables["locations"]["function"])
    return {"fn": functions, "row": [rows.get(n, 0) for n in range(len(functions))]}
