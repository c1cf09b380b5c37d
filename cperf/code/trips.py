"""How many iterations a loop makes each time that it is entered, from a function's executions.

A window of branches seldom holds a long loop's whole trip. But among many windows, iterations and
entries are seen in the proportion in which they happen.
"""

from __future__ import annotations

from itertools import pairwise
from math import hypot, inf, log, sqrt

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence

    from cperf.code.executions import Executions, Run
    from cperf.code.loops import MachineLoop

_ROUGH = 0.1  # an error at which the mean may be off by a fifth
#: Were the mean a third of the iterations seen or less, some entry would very likely be seen too.
_UNSEEN_ENTRIES = 3
_EDGE_RUNS = 1.5


class Trips:
    """What the recorded windows saw of one loop."""

    def __init__(self) -> None:
        self.entries = self.exits = 0
        self.turns = 0.0  #: Its iterations, in the same windows.
        #: The mean for an iteration, without its calls. Only for a loop with none inside it.
        self.cycles: float | None = None
        self.timed = 0  #: How many runs that is from.

    @property
    def iterations(self) -> float | None:
        return self.turns / self.entries if self.entries else None

    @property
    def noise(self) -> float:
        """The relative standard error of `iterations`, from how few entries were seen."""
        return 1 / sqrt(self.entries) if self.entries else inf

    @property
    def skew(self) -> float:
        """There are as many exits as entries. More are seen if the code after them is slower."""
        return log((self.exits + 1) / (self.entries + 1))

    def describe(self) -> str:
        """`12.5`, or `~3,000` if that is rough, or `>900` if no entry was seen; else empty."""
        if hypot(self.noise, self.skew / 3) <= _ROUGH:
            return rounded(self.turns / self.entries, 3)
        if self.entries:
            return f"~{rounded(self.turns / self.entries, 2)}"
        least = self.turns / (_UNSEEN_ENTRIES * (self.exits + 1))
        return f">{rounded(least, 1)}" if least >= 10 else ""

    def facts(self) -> list[str]:
        iterations = [f"{text} iterations per entry"] if (text := self.describe()) else []
        cycles = [f"{rounded(self.cycles, 2)} cycles per iteration"] if self.cycles else []
        return iterations + cycles


def rounded(number: float, digits: int) -> str:
    """With so many significant digits, and at most one after the point."""
    return f"{float(f'{number:.{digits}g}'):,.1f}".removesuffix(".0")


class _Sums:
    """What a loop's trips are worked out from."""

    def __init__(self, loop: MachineLoop, seen: Executions, windows: Mapping[int, int]) -> None:
        self.passes = sum(map(seen.counts.__getitem__, loop.counting_rows))
        self.entries = self.exits = 0
        self.older = 0  #: The runs that windows had before its exits, less those before entries.
        self.timed = self.cycles = 0  # of the runs that lie inside it
        self.commonest: Run | None = None  # of those that end in it
        # These three come to include the inner loops'.
        self.runs = sum(map(seen.ended.__getitem__, loop.rows))
        self.calls = sum(map(seen.ended.__getitem__, loop.calls))
        self.sampled = sum([windows.get(row, 0) for row in loop.rows])


def count_trips(
    loops: Sequence[MachineLoop], seen: Executions, windows: Mapping[int, int], window_size: float
) -> list[Trips]:
    """For all of a function's loops. `windows` has the runs in those that end at each row."""
    sums = {loop: _Sums(loop, seen, windows) for loop in loops}
    for loop in reversed(loops):
        if loop.parent:
            sums[loop.parent].runs += sums[loop].runs
            sums[loop.parent].calls += sums[loop].calls
            sums[loop.parent].sampled += sums[loop].sampled
    owners = {row: loop for loop in loops for row in loop.rows}
    rows = range(len(seen.counts))
    borders = [row for above, row in pairwise(rows) if owners.get(above) is not owners.get(row)]
    for source, target, run in seen.edges(borders):
        for loop in _around(owners.get(target), owners.get(source)):
            sums[loop].entries += run.times
            sums[loop].older -= run.older
        for loop in _around(owners.get(source), owners.get(target)):
            sums[loop].exits += run.times
            sums[loop].older += run.older
    for first, last, run in seen.runs:
        if last in owners:
            own = sums[owners[last]]
            if not own.commonest or run.times > own.commonest.times:
                own.commonest = run
            if owners.get(first) is owners[last]:
                own.timed += run.timed
                own.cycles += run.cycles
    return [_trips(loop, sums[loop], window_size) for loop in loops]


def _around(inner: MachineLoop | None, other: MachineLoop | None) -> Iterator[MachineLoop]:
    """A loop and those around it, up to one that contains the other too."""
    while inner and not inner.contains(other):
        yield inner
        inner = inner.parent


def _trips(loop: MachineLoop, sums: _Sums, window_size: float) -> Trips:
    trips = Trips()
    trips.entries, trips.exits = sums.entries, sums.exits
    if sums.passes:
        passes = _even_passes(sums, window_size)
        trips.turns = max(passes - sums.entries * loop.tests_first, 0)
    if sums.passes and sums.timed and not loop.children:
        trips.timed = sums.timed
        # A last pass leaves by a run that ends elsewhere, and a whole one has a run at least.
        trips.cycles = sums.cycles / sums.timed * max(sums.runs / sums.passes, 1)
    return trips


def _even_passes(sums: _Sums, window_size: float) -> float:
    """How many passes would have been seen, had all code around the loop been as fast as it is.

    Most samples come by time, so slow code after a loop makes many windows of its last iterations.
    If it is longer than a window, its entries are only in windows that end inside it. So each of
    those counts as full of its iterations, and all others for nothing.
    """
    run = sums.commonest
    if not sums.calls and sums.runs:
        length = sums.runs / sums.passes  # of a pass, in runs
        even = sums.sampled / length
    elif run and run.repeats and sums.exits:
        # A sample in a callee doesn't say whose call it is in. But a window that ends after the
        # loop has its exit, and one that isn't full of it has its entry.
        length = run.gaps / run.repeats * run.times / sums.passes
        even = sums.passes - sums.older / (length or 1)
    else:
        return sums.passes
    is_long = min(even, sums.passes) * length > window_size * sums.entries
    # The run by which it is entered or left is partly in it, which alone makes a small difference.
    differs = abs(even - sums.passes) * length > _EDGE_RUNS * sums.entries
    return even if is_long and differs else sums.passes
