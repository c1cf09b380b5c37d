"""Call paths: the recorded stacks of addresses, summed by the functions that they go through."""

from __future__ import annotations

from itertools import accumulate, chain, pairwise, repeat

from cperf._core import group_stacks
from cperf.errors import ToolError, warn
from cperf.model.names import unique_names
from cperf.model.tables import Counted, Table, lazy
from cperf.model.values import Frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable, Sequence
    from typing import Any, TypeVar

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


class CallPaths(Table):
    """A row for each path, outermost first. Without stacks, each path is one sampled function.

    `inline` puts the functions that were inlined into each function after it.
    """

    def __init__(self, profile: Profile, *, inline: bool = False) -> None:
        tables = profile.tables
        self._functions = functions = profile.location_functions()
        self._sources = _stack_sources(profile) if inline else []
        self._depths = list(tables["stacks"]["depth"])
        self._frames = tables["frames"]["location"]
        self._inlined: dict[tuple[str, Binary], StandIn] = {}
        is_nested = any(source and len(source.inline_chain) > 1 for source in self._sources)
        keys: list[Any] = (
            list(map(self._steps, functions, self._sources)) if is_nested else functions
        )
        if self._depths:
            self.counts = tables["stack_counts"]
            marks = list(tables["stacks"]["truncated"])
            mark = (TRUNCATED,) if is_nested else TRUNCATED
            paths, self.rows = group_stacks(self._depths, self._frames.obj, keys, marks, mark)
        else:
            self.counts = tables["location_counts"]
            numbers: dict[Any, int] = {}
            self.rows = [numbers.setdefault(key, len(numbers)) for key in keys]
            paths = list(zip(numbers))
        self.paths: list[CallPath] = [tuple(chain(*path)) for path in paths] if is_nested else paths
        #: All that a path may have besides functions.
        self.stand_ins = [*self._inlined.values()] + [TRUNCATED] * any(
            tables["stacks"]["truncated"]
        )
        super().__init__({}, len(paths), tables["events"], self.counts, self.rows)

    def _steps(self, function: Function, source: Source | None) -> CallPath:
        """A location's function, and those that were inlined there."""
        frames, known = source.inline_chain[-2::-1] if source else (), self._inlined
        keys = [(frame.function or "[unknown]", function.binary) for frame in frames]
        return function, *[known.get(key) or known.setdefault(key, StandIn(*key)) for key in keys]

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
        counts = {name: [row[n] for row in rows] for n, name in enumerate(self.counts)}
        sums = Table({}, len(numbers), self.events, dict(counts), range(len(numbers)))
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
        source = self._sources[location]
        return (
            source.inline_chain[::-1]
            if source
            else [Frame(self._functions[location].name, None, 0)]
        )


def _stack_sources(profile: Profile) -> Sequence[Source | None]:
    try:
        if stacks_have_addresses(profile):
            return profile.location_sources()
    except ToolError as error:
        warn([f"stacks lack their inlined functions: {error}"])
    return [None] * len(profile.tables["locations"]["address"])


def step_names(profile: Profile, calls: CallPaths) -> dict[Step, str]:
    """A name for all that its paths may have, which tells compiled namesakes apart."""
    names: dict[Step, str] = {step: step.name for step in calls.stand_ins}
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
