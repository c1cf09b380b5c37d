"""Both builds' stacks, in terms of functions that inlining doesn't disturb."""

from __future__ import annotations

from itertools import groupby, pairwise

from cperf.comparing.keys import match_key, stem
from cperf.comparing.moves import is_external
from cperf.errors import ToolError, warn
from cperf.model.call_paths import TRUNCATED, grouped, stacks_have_addresses
from cperf.model.names import label, parent_name
from cperf.model.places import sources_at
from cperf.model.tables import Counted, Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cperf.code.loop_source import Chain
    from cperf.comparing.matching import Match
    from cperf.comparing.units import Unit
    from cperf.model.parts import Function
    from cperf.model.profile import Profile

    Path = tuple["Step", ...]
    Call = tuple["Step", "Step"]
    #: A path with its side, its run, and its counts there.
    Hit = tuple[Path, int, int, Counted]

#: How many frames in a row one build may lack.
_MOST_SKIPPED = 4


class Step:
    """A function in a stack, or the missing callers. It has a unit if it has samples of its own."""

    __slots__ = ("binary", "name", "unit")

    def __init__(self, name: str, binary: str | None, unit: Unit | None = None) -> None:
        self.name = name
        self.binary = binary
        self.unit = unit


class Stacks:
    """`hits` has the paths that end in each unit.

    A path has the outermost function first, and no function twice in a row.
    """

    def __init__(self, units: Sequence[Unit], sides: Sequence[Sequence[Profile]]) -> None:
        self._missing = Step(TRUNCATED.name, None)
        self._by_match: dict[Match, Step] = {}
        self._matches: dict[Function, Match] = {}
        programs = dict.fromkeys(match.program for unit in units for match in unit.members)
        self._programs = {binary: each for each in programs for _, _, binary in each.members}
        self._by_key: dict[tuple[object, str], Step] = {}
        self._external: dict[str, Step] = {}  # Those of no unit, which may be in any binary.
        for unit in units:
            self._by_match |= _steps_of(unit)
            for match in unit.members:
                functions = match.functions(0) + match.functions(1)
                self._matches |= dict.fromkeys(functions, match)
                homes = {self._programs.get(function.binary) for function in functions}
                for program in homes | {host.program for host in unit.hosts}:
                    self._by_key.setdefault(
                        (program, match_key(match.parent)), self._by_match[match]
                    )
        runs = [*sides[0], *sides[1]]
        # In some runs, a binary may be in the stacks and have no samples.
        by_name = {binary.name: program for binary, program in self._programs.items()}
        for binary in (each for run in runs for each in run.all_binaries):
            if binary.name in by_name:
                self._programs.setdefault(binary, by_name[binary.name])
        self._steps = {f: self._step_of(f) for run in runs for f in run.all_functions}
        self._by_stem: dict[tuple[object, str], list[Step]] = {}
        for (home, key), step in self._by_key.items():
            if not key.endswith("@plt"):
                self._by_stem.setdefault((home, stem(key)), []).append(step)
        self._chains = self._inline_chains(runs)
        counted = [[list(self._paths(run)) for run in side] for side in sides]
        paths = [{path for run in side for path, _ in run} for side in counted]
        calls = [{call for path in own for call in pairwise(path)} for own in paths]
        self.hits: dict[Unit | None, list[Hit]] = {}
        for side, own in enumerate(counted):
            only_ours = calls[side] - calls[1 - side]
            common = {path: _in_common(path, only_ours, calls, side) for path in paths[side]}
            for number, found in enumerate(own):
                for path, counts in found:
                    hit = common[path], side, number, counts
                    self.hits.setdefault(path[-1].unit, []).append(hit)

    def _step_of(self, function: Function) -> Step:
        if match := self._matches.get(function):
            return self._by_match[match]
        program, key = self._programs.get(function.binary), match_key(function.name)
        binary = "[jit]" if program and program.is_jit else function.binary.name
        step = Step(parent_name(function.name), binary)
        if is_external(function):
            step = self._external.setdefault(key, step)
        return self._by_key.setdefault((program or binary, key), step)

    def _inline_chains(self, runs: list[Profile]) -> dict[tuple[Function, int], Chain]:
        """Those of the locations in programs that were rebuilt."""
        rebuilt = {program for program in set(self._programs.values()) if program.was_rebuilt}
        wanted: dict[Function, list[int]] = {}
        for run in runs:
            binaries = {each for each in run.all_binaries if self._programs.get(each) in rebuilt}
            for function, address in _locations(run) if binaries else ():
                if function.binary in binaries:
                    wanted.setdefault(function, []).append(address)
        try:
            sources = sources_at(wanted)
        except ToolError as error:
            warn([f"stacks lack their inlined functions: {error}"])
            return {}
        return {
            (function, address): source.inline_chain
            for function, own in wanted.items()
            for address, source in zip(own, sources[function], strict=True)
            if source and len(source.inline_chain) > 1
        }

    def _paths(self, run: Profile) -> Iterator[tuple[Path, Counted]]:
        sampled = set(run.tables["location_counts"]["row"])
        chains = self._chains if stacks_have_addresses(run) else {}
        keys: list[Path] = []
        for row, (function, address) in enumerate(_locations(run)):
            inlined = self._inlined if row not in sampled else self._owners
            chain = chains.get((function, address))
            keys.append((self._steps[function], *(inlined(function, chain) if chain else ())))
        paths, counts, rows = grouped(run, keys, self._missing)
        table = Table({}, len(paths), run.tables["events"], counts, rows)
        for row, path in enumerate(paths):
            steps = [step for step, _ in groupby(path)]
            # The other build may have this sample in a caller that is part of the same unit.
            while len(steps) > 1 and steps[-1].unit and steps[-2].unit is steps[-1].unit:
                steps.pop()
            yield tuple(steps), Counted(table, row)

    def _owners(self, function: Function, chain: Chain) -> list[Step]:
        """The units that a sampled instruction was inlined from, as its samples are counted."""
        match = self._matches[function]
        unit = self._by_match[match].unit
        if not unit or not unit.owner:
            return []
        owners = [unit.owner(match, chain[depth:]) for depth in reversed(range(len(chain) - 1))]
        return [self._by_match[owner] for owner in owners]

    def _inlined(self, function: Function, chain: Chain) -> list[Step]:
        """Of the functions that a call was inlined from, those that are out of line somewhere."""
        program, steps = self._programs[function.binary], []
        for name in [frame.function or "" for frame in chain[-2::-1]]:
            namesakes = self._by_stem.get((program, stem(name)), [])
            if step := self._by_key.get((program, match_key(name))):
                steps.append(step)
            elif len(namesakes) == 1:
                steps += namesakes
        return steps


def _steps_of(unit: Unit) -> dict[Match, Step]:
    """Functions that are summed are still different callers, unless they can't be told apart."""
    steps = {unit.match: Step(unit.name, unit.match.binary, unit)}
    for match in unit.members:
        same = unit.match if unit.title else match
        while same.alias and not unit.title:
            same = same.alias
        step = Step(label(same.parent, same.unit, same.number), same.binary, unit)
        steps[match] = steps.setdefault(same, step)
    return steps


def _in_common(path: Path, only_ours: set[Call], calls: list[set[Call]], side: int) -> Path:
    """A path without the frames that the other build skips, by a tail call or unseen inlining.

    `calls` are those in each build's stacks, and `only_ours` those that the other build lacks.
    """

    def is_skipped(inner: Step, outer: Step, callee: Step) -> bool:
        is_part = inner.unit is not None and inner.unit is outer.unit
        return (outer, callee) in calls[1 - side] and (
            is_part or (outer, callee) not in calls[side]
        )

    if only_ours.isdisjoint(pairwise(path)):
        return path
    kept, at = [path[-1]], len(path) - 2
    while at >= 0:
        if (path[at], kept[-1]) in only_ours:
            outer = range(at - 1, max(at - 1 - _MOST_SKIPPED, -1), -1)
            at = next((n for n in outer if is_skipped(path[at], path[n], kept[-1])), at)
        kept.append(path[at])
        at -= 1
    return tuple(kept[::-1])


def _locations(run: Profile) -> list[tuple[Function, int]]:
    return list(zip(run.location_functions(), run.tables["locations"]["address"], strict=True))
