"""Folded stacks, as flame graph tools read them: `outer;inner;innermost weight`."""

from __future__ import annotations

from itertools import repeat
from operator import itemgetter

from cperf.base.text import folded_name
from cperf.errors import UsageError
from cperf.model.call_paths import (
    TRUNCATED,
    LocationSteps,
    count_threads,
    grouped,
    is_by_thread,
    step_names,
    thread_names,
)
from cperf.model.profile import Profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator


def folded(
    profile: Profile, event: str, *, inline: bool = False, by_thread: bool = False
) -> Iterator[bytes]:
    """The lines, in order. Those of a deep C++ program are too long to hold all at once.

    `by_thread` starts each with its thread's name, which takes loading with `stacks_by_thread`.
    """
    locations = LocationSteps(profile, inline)
    names = {
        step: folded_name(name) for step, name in step_names(profile, locations.stand_ins).items()
    }
    keys = [tuple(map(names.__getitem__, steps)) for steps in locations.steps]
    paths, counts, rows = grouped(profile, keys, TRUNCATED.name)
    totals: dict[tuple[str, int], int] = {}
    starts, events = _thread_starts(profile) if by_thread else repeat(""), profile.tables["events"]
    for start, row, number, _, period in zip(starts, *counts.values(), strict=False):
        if period and events[number] == event:
            totals[start, rows[row]] = totals.get((start, rows[row]), 0) + period
    lines = [(start, paths[path], period) for (start, path), period in totals.items()]
    for field in 1, 0:  # Sorting by both at once would compare each pair of paths twice.
        lines.sort(key=itemgetter(field))
    return (f"{start}{';'.join(path)} {period}\n".encode() for start, path, period in lines)


def _thread_starts(profile: Profile) -> Iterable[str]:
    """For each count of a stack."""
    if len(profile.threads) > 1 and not is_by_thread(profile):
        raise UsageError("a saved profile's stacks have no threads; give the recording")
    starts = {
        ids: folded_name(name or "[unknown]") + ";" for ids, name in thread_names(profile).items()
    }
    return map(starts.__getitem__, count_threads(profile))
