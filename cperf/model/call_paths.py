"""Call paths: the recorded stacks of addresses, summed by the functions that they go through."""

from __future__ import annotations

from itertools import accumulate, chain, pairwise, repeat

from cperf._core import group_stacks
from cperf.base.columns import columns_of
from cperf.base.lazy import lazy
from cperf.errors import ToolError, warn
from cperf.model.names import unique_names
from cperf.model.tables import Counted, Table
from cperf.model.values import Frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable, Sequence
    from typing import TypeVar

    from cperf._types import Columns
    from cperf.model.parts import Binary, Function
    from cperf.model.profile import Profile
    from cperf.model.values import Source

    _Key = TypeVar("_Key", bound=Hashable)

UNKNOWN_THREAD = -1, -1


class StandIn:
    """What a path has in place of a Function: an inlined function, or TRUNCATED."""

    __slots__ = ("binary", "name")

    def __init__(self, name: str, binary: Binary | None) -> None:
        self.name = name
        self.binary = binary


#: Stands first in a path whose outer callers are missing.
TRUNCATED = StandIn("[truncated]", None)

if TYPE_CHECKING:
    Step = Function | StandIn
    CallPath = tuple[Step, ...]


class LocationSteps:
    """For each location, its function and, with `inline`, those that were inlined there."""

    def __init__(self, profile: Profile, inline: bool) -> None:
        functions = profile.location_functions()
        self.sources = _stack_sources(profile) if inline else [None] * len(functions)
        inlined: dict[tuple[str, Binary], StandIn] = {}
        self.steps: list[CallPath] = list(zip(functions))
        for row, (function, source) in enumerate(zip(functions, self.sources, strict=True)):
            for frame in source.inline_chain[-2::-1] if source else ():
                key = frame.function or "[unknown]", function.binary
                self.steps[row] += (inlined.get(key) or inlined.setdefault(key, StandIn(*key)),)
        #: All that a path may have besides functions.
        self.stand_ins = [*inlined.values()]
        if any(profile.tables["stacks"]["truncated"]):
            self.stand_ins.append(TRUNCATED)


def grouped(
    profile: Profile, keys: list[tuple[_Key, ...]], mark: _Key
) -> tuple[list[tuple[_Key, ...]], Columns, list[int]]:
    """Puts each location's keys in its place in the stacks, and `mark` before truncated ones.

    Returns the distinct paths, the counts, and the path of each row that those are of. Without
    stacks, each location is one.
    """
    tables = profile.tables
    if depths := list(tables["stacks"]["depth"]):
        frames, truncated = tables["frames"]["location"].obj, list(tables["stacks"]["truncated"])
        paths, rows = group_stacks(depths, frames, keys, truncated, mark)
        return paths, tables["stack_counts"], rows
    numbers: dict[tuple[_Key, ...], int] = {}
    rows = [numbers.setdefault(key, len(numbers)) for key in keys]
    return list(numbers), tables["location_counts"], rows


class CallPaths(Table):
    """A row for each path, outermost first. `inline` puts inlined functions after their host."""

    def __init__(self, profile: Profile, *, inline: bool = False) -> None:
        tables = profile.tables
        self._locations = locations = LocationSteps(profile, inline)
        self._depths, self._frames = tables["stacks"]["depth"], tables["frames"]["location"]
        self.stand_ins = locations.stand_ins
        self.paths: list[CallPath]
        self.paths, self.counts, self.rows = grouped(profile, locations.steps, TRUNCATED)
        super().__init__({}, len(self.paths), tables["events"], self.counts, self.rows)

    def inclusive(self, event: str, *, by_binary: bool = False) -> dict[Step | Binary | None, int]:
        """The period of the paths that each step, or each binary, is in, however often."""
        totals: dict[Step | Binary | None, int] = {}
        for path, periods in zip(self.paths, self.period, strict=True):
            if period := periods.get(event):
                for part in {step.binary for step in path} if by_binary else set(path):
                    totals[part] = totals.get(part, 0) + period
        return totals

    def sum_by(self, keys: Callable[[CallPath], Iterable[_Key]]) -> dict[_Key, Counted]:
        """The counts of the paths that give each key. A path that gives one twice counts once."""
        own = [dict.fromkeys(keys(path)) for path in self.paths]
        numbers = {key: n for n, key in enumerate(dict.fromkeys(chain.from_iterable(own)))}
        rows = [
            (numbers[key], *figures)
            for row, *figures in zip(*self.counts.values(), strict=True)
            for key in own[self.rows[row]]
        ]
        counts = columns_of(self.counts, rows)
        sums = Table({}, len(numbers), self.events, counts, range(len(numbers)))
        return {key: Counted(sums, row) for key, row in numbers.items() if sums.samples[row]}

    @lazy
    def _stacks(self) -> list[list[Sequence[int]]]:
        """Each path's stacks of locations, with the one that has the most samples first."""
        samples = [0] * len(self._depths)
        for stack, count in zip(self.counts["row"], self.counts["samples"], strict=True):
            samples[stack] -= count
        starts = list(accumulate(self._depths, initial=0))
        stacks: list[list[Sequence[int]]] = [[] for _ in self.paths]
        for n in sorted(range(len(samples)), key=samples.__getitem__):
            stacks[self.rows[n]].append(self._frames[starts[n] : starts[n + 1]])
        return stacks

    def frames(self, row: int) -> tuple[Frame, ...]:
        """As Stack.frames, which takes `inline`."""
        frames: list[Frame] = []
        for locations in zip(*self._stacks[row], strict=True):
            for same in zip(*map(self._frames_at, dict.fromkeys(locations)), strict=True):
                hottest = same[0]
                frames.append(
                    hottest if len({*same}) == 1 else Frame(hottest.function, hottest.file, 0)
                )
        return (*frames[:-1], hottest)

    def _frames_at(self, location: int) -> Sequence[Frame]:
        source, steps = self._locations.sources[location], self._locations.steps[location]
        return source.inline_chain[::-1] if source else [Frame(steps[0].name, None, 0)]


def _stack_sources(profile: Profile) -> Sequence[Source | None]:
    try:
        if stacks_have_addresses(profile):
            return profile.location_sources()
    except ToolError as error:
        warn([f"stacks lack their inlined functions: {error}"])
    return [None] * len(profile.tables["locations"]["address"])


def step_names(profile: Profile, stand_ins: Iterable[StandIn]) -> dict[Step, str]:
    """A name for each function and stand-in, which tells compiled namesakes apart."""
    names: dict[Step, str] = {step: step.name for step in stand_ins}
    names.update(unique_names(profile.all_functions).items())
    return names


def stacks_have_addresses(profile: Profile) -> bool:
    """Those saved in version 1 have only functions, and so don't end at the sampled addresses."""
    tables = profile.tables
    frames, ends = tables["frames"]["location"], accumulate(tables["stacks"]["depth"])
    return not frames or {frames[end - 1] for end in ends} == set(tables["location_counts"]["row"])


def callers_in(path: CallPath, steps: set[Step]) -> list[Step]:
    """What calls any of these steps."""
    if steps.isdisjoint(path):
        return []
    return [caller for caller, step in pairwise(path) if step in steps]


def callees_in(path: CallPath, steps: set[Step]) -> list[Step]:
    return callers_in(path[::-1], steps)


def is_by_thread(profile: Profile) -> bool:
    """Whether it was loaded with `stacks_by_thread`, as a saved profile can't be."""
    return bool(profile.tables.get("stack_threads", {}).get("tid"))


def count_threads(profile: Profile) -> Iterable[tuple[int, int]]:
    """The pid and tid of each count of a stack."""
    if is_by_thread(profile):
        return zip(*profile.tables["stack_threads"].values(), strict=True)
    threads = profile.threads
    return repeat((threads[0].pid, threads[0].tid) if len(threads) == 1 else UNKNOWN_THREAD)


def thread_names(profile: Profile) -> dict[tuple[int, int], str | None]:
    """By pid and tid. Where those were reused under another name, neither name is given."""
    names: dict[tuple[int, int], str | None] = {UNKNOWN_THREAD: None}
    for thread in profile.threads:
        ids = thread.pid, thread.tid
        names[ids] = thread.comm if names.get(ids, thread.comm) == thread.comm else None
    return names
