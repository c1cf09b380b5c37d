"""diff_suite: each benchmark's diff between two builds, and one verdict on them all."""

from __future__ import annotations

import math
import os
from collections import Counter

from cperf.base.event_names import ByEvent, plain_event
from cperf.base.short_names import short_name
from cperf.base.text import is_clock, plural, printable
from cperf.benchmarks.files import both_builds
from cperf.benchmarks.grouping import Side, load_sides, pair_groups
from cperf.benchmarks.widespread import find_widespread
from cperf.comparing.changes import Diff, diff_of_repeats
from cperf.comparing.statistics import Comparison, geometric_mean
from cperf.comparing.words import listed
from cperf.errors import UsageError, describe, warn
from cperf.model.tables import choose_event
from cperf.reading.loading import Loader
from cperf.reading.workers import map_on_all_cores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from typing_extensions import Unpack

    from cperf._types import LoadOptions, Path, Progress
    from cperf.benchmarks.grouping import Group
    from cperf.benchmarks.widespread import Widespread
    from cperf.comparing.changes import Change
    from cperf.comparing.loop_changes import LoopChange

_NAME_WIDTH = 60


class SuiteDiff:
    """What `cperf.diff_suite` returns. `benchmarks` has the largest real change first."""

    def __init__(self, base: Side, new: Side, loader: Loader, progress: Progress | None) -> None:
        #: A sentence for each file or benchmark that was left out.
        self.problems = [f"left out {describe(error)}" for error in base.errors + new.errors]
        groups = pair_groups(base, new)
        #: The benchmarks that the other build lacks, or has no good run of.
        self.only_base = [name for name, pair in groups.items() if not pair[1]]
        self.only_new = [name for name, pair in groups.items() if not pair[0]]
        pairs = {name: (old, new) for name, (old, new) in groups.items() if old and new}
        #: Each benchmark's runs in the base and the new build.
        self.files = {name: (old.files, new.files) for name, (old, new) in pairs.items()}
        results = map_on_all_cores(
            lambda name: _compare(name, *pairs[name], len(pairs)),
            list(pairs),
            loader,
            lambda done: progress and progress("comparing", done, len(pairs)),
        )
        self.problems += [each for each in results if isinstance(each, str)]
        diffs = [
            (n, each) for n, each in zip(pairs, results, strict=True) if isinstance(each, Diff)
        ]
        self.benchmarks = dict(sorted(diffs, key=lambda item: _rank(item[1])))
        warn(self.problems)
        if not self.benchmarks:
            ours, theirs = (listed(own) or "none" for own in (self.only_base, self.only_new))
            raise UsageError(
                f"no benchmark can be compared; only the base has {ours}, and only the new build "
                f"has {theirs}"
            )
        counts = Counter(event for diff in self.benchmarks.values() for event in diff.events)
        self.events = [event for event, _ in counts.most_common()]
        #: For each event, the geometric mean of the benchmarks' whole runs.
        self.mean: ByEvent[Comparison] = ByEvent()
        for event in self.events:
            wholes = [diff.whole[event] for diff in self.having(event).values()]
            self.mean[event] = geometric_mean(wholes, len(counts))
        self.ratio = self.mean[self.events[0]].ratio  #: Of the first event, like `interval`.
        self.interval = self.mean[self.events[0]].interval

    def having(self, event: str) -> dict[str, Diff]:
        """The benchmarks that have samples of an event."""
        return {name: diff for name, diff in self.benchmarks.items() if event in diff.whole}

    def widespread(self, event: str | None = None) -> list[Widespread]:
        """The functions that got slower in several benchmarks."""
        event = choose_event(self.events, event or self.events[0])
        return find_widespread(self.benchmarks, event, len(self.events))

    def failures(self, percent: float, events: Iterable[str] | None = None) -> list[str]:
        """A sentence for all that is surely over `percent` slower; none if the gate holds."""
        events = [choose_event(self.events, event) for event in events or self.events]
        judged = {name: diff for name, diff in self.benchmarks.items() if diff.has_repeats}
        if not judged:
            raise UsageError(
                "it takes at least two runs of a benchmark in each build to tell a change from "
                "noise; record repeats with `cperf record -r 5`"
            )
        if single := [name for name in self.benchmarks if name not in judged]:
            warn([f"the gate can't judge {listed(single)}, with only one run of a build"])
        means = [(plain_event(event), self.mean[event].excess(percent)) for event in events]
        return [f"the geometric mean: {event} {excess}" for event, excess in means if excess] + [
            f"{name}: {failure}"
            for name, diff in judged.items()
            if (own := [event for event in events if event in diff.whole])
            for failure in diff.failures(percent, own)
        ]

    def headline(self, event: str, name: Callable[[str], str] = printable) -> str:
        """The geometric mean, in one line. `name` makes the event's name safe to show."""
        which = (
            "" if len(self.events) == 1 and is_clock(event) else f" ({name(plain_event(event))})"
        )
        benchmarks = plural(len(self.having(event)), "benchmark")
        return f"geometric mean of {benchmarks}{which}: {self.mean[event].summary()}"

    def conclusion(self, event: str) -> str:
        """How many benchmarks changed, and how far to trust that."""
        diffs = self.having(event).values()
        verdicts = Counter(diff.whole[event].verdict for diff in diffs)
        single = sum(not diff.has_repeats for diff in diffs)
        if single == len(diffs):
            return next(iter(diffs)).conclusion([event])
        found = (
            f"Of {plural(len(diffs), 'benchmark')}, {verdicts['regressed']:,} regressed and "
            f"{verdicts['improved']:,} improved."
        )
        if single:
            return f"{found} With only one run of a build, {single:,} can't be judged."
        return found

    def __repr__(self) -> str:
        return f"<SuiteDiff: {self.headline(self.events[0])}>"


def _compare(name: str, base: Group, new: Group, among: int) -> Diff | str:
    """The diff, or why there is none."""
    try:
        return diff_of_repeats(base.runs, new.runs, among)
    except UsageError as error:
        return f"left out {name}: {error}"


def worst_change(diff: Diff, event: str) -> Change | None:
    """The function that got slower by the most or, if the whole run got faster, the opposite."""
    real = [change for change in diff.changes if change.event == event and change.stands_out]
    whole = diff.whole[event]
    sign = -1 if whole.stands_out and whole.new < whole.base else 1
    worst = max(real, key=lambda change: sign * (change.new - change.base), default=None)
    return worst if worst and sign * (worst.new - worst.base) > 0 else None


def hidden_regression(diff: Diff, event: str) -> Change | None:
    """The function that got slower by the most, if `worst_change` is one that got faster."""
    slower = [c for c in diff.changes if c.event == event and c.stands_out and c.new > c.base]
    return slower[0] if slower and worst_change(diff, event) not in slower else None


def cause(diff: Diff, event: str, quote: Callable[[str], str] = printable) -> str:
    """What a benchmark's row says of its functions. `quote` makes a name safe to show."""

    def named(change: Change) -> str:
        return f"{quote(short_name(change.name, _NAME_WIDTH))} {change.describe()}"

    parts = []
    if change := worst_change(diff, event):
        loop = worst_loop(change)
        parts.append(named(change) + (f", {loop.title(quote)}" if loop else ""))
    if slower := hidden_regression(diff, event):
        parts.append(f"but {named(slower)}")
    return "; ".join(parts)


def worst_loop(change: Change) -> LoopChange | None:
    """The loop that did most to move a function in the way that it moved."""
    rose = change.new > change.base
    return next((loop for loop in change.changed_loops if (loop.new > loop.base) == rose), None)


def _rank(diff: Diff) -> tuple[int, float]:
    """What got slower, then what has only a function that did, then what got faster."""
    event = diff.events[0]
    whole = diff.whole[event]
    if whole.stands_out:
        kind = 0 if whole.new > whole.base else 2
    else:
        kind = 1 if worst_change(diff, event) else 3
    return kind, -abs(math.log(whole.ratio or 1))


def diff_suite(
    base: Path | Iterable[Path],
    new: Path | Iterable[Path] | None = None,
    **options: Unpack[LoadOptions],
) -> SuiteDiff:
    """Compare two builds' benchmarks. Each is a folder of recordings or saved profiles, or files.

    A folder with what `compare` kept of each benchmark needs no `new`.
    A file that can't be read is left out, with a warning. The keywords are `load`'s.
    """

    def side(given: Path | Iterable[Path]) -> list[str]:
        paths = [given] if isinstance(given, (str, bytes, os.PathLike)) else given
        return list(map(os.fsdecode, paths))

    options.setdefault("branches", True)
    loader, progress = Loader(options), options.get("progress")
    old_files, new_files = both_builds(side(base), None if new is None else side(new))
    sides = load_sides(old_files, new_files, loader.load, loader, progress)
    return SuiteDiff(*sides, loader, progress)
