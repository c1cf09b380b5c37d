"""Finding the functions that are in one binary in the base build, and in another in the new one.

A library may be linked statically in one build only, or a template instantiated in the program.
A shared name is not enough, since each binary may have a function of its own with that name.
"""

from __future__ import annotations

import os
import re

from cperf.comparing.keys import match_key
from cperf.comparing.matching import BOILERPLATE, SHARED
from cperf.comparing.statistics import FEWEST_SAMPLES
from cperf.errors import ToolError
from cperf.model.places import sources_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from cperf.comparing.matching import Match, Program
    from cperf.comparing.units import Unit
    from cperf.model.parts import Function

# What marks a C++ name as static, or as in an anonymous namespace.
_INTERNAL = re.compile(r"_ZZ?L|_ZZ?N[^I]*[a-z_\d]L\d+[A-Za-z_]|.*_GLOBAL__N_")
#: A function that both builds run has only lost work to another if it fell by this part of that.
_OFFSET = 1 / 10


def is_external(function: Function) -> bool:
    """Whether its mangled name is one that all binaries must mean the same by. C's don't tell."""
    symbol = function.symbol or ""
    return symbol.startswith(("_Z", "_R")) and not _INTERNAL.match(symbol)


def may_move(match: Match) -> bool:
    is_own = match.program.is_jit or match.parent == "main" or BOILERPLATE.match(match.parent)
    return match.first.kind == "symbol" and not is_own


def source_files(matches: Iterable[Match]) -> dict[Match, set[str]]:
    """The names of the files that each is written in, if it has lines."""
    functions = {match: match.functions(0) + match.functions(1) for match in matches}
    sources = sources_at({f: f.sampled.addresses for own in functions.values() for f in own})
    return {
        match: {
            os.path.basename(source.inline_chain[-1].file or "")
            for function in own
            for source in filter(None, sources[function])
        }
        for match, own in functions.items()
    }


def join_moved(matches: list[Match], event: str) -> list[Match]:
    """Make one match of a function's copies, and one program of a library and what took it in."""
    groups = _namesakes(matches)
    hot = [m for group in groups if sum(map(_samples, group)) >= FEWEST_SAMPLES for m in group]
    try:
        files = source_files(hot)
    except ToolError:  # It is warned of when inlining is followed.
        files = {}
    joiner = _Joiner(matches, files, event)
    joiner.find_linked(matches, groups)
    for group in groups:
        joiner.join(group)
    for library, program in joiner.linked.items():
        program.members += library.members
    for match in matches:
        match.program = joiner.linked.get(match.program, match.program)
    return [match for match in matches if match not in joiner.joined]


def join_stubs(units: Sequence[Unit]) -> None:
    """A call within a binary needs no stub, so a function that left its library gets the stubs."""
    moved: dict[str, list[Unit]] = {}
    for unit in units:
        is_spread = len({match.program for match in (*unit.members, *unit.hosts)}) > 1
        for match in unit.members:
            if is_spread or match.has_moved:
                moved.setdefault(match_key(match.parent), []).append(unit)
    for stub in units if moved else ():
        if stub.members == [stub.match] and stub.kind == "stub":
            for unit in moved.get(_target(stub.match), ()):
                if any(m.program is stub.match.program for m in (*unit.members, *unit.hosts)):
                    key = _target(stub.match)
                    stub.match.alias = next(m for m in unit.members if match_key(m.parent) == key)
                    if "includes its PLT stub" not in unit.facts and stub.match.alias is unit.match:
                        unit.facts.append("includes its PLT stub")
                    unit.absorb(stub)
                    break


def _target(stub: Match) -> str:
    return match_key(stub.parent.removesuffix("@plt"))


def _samples(match: Match) -> int:
    return match.samples(0) + match.samples(1)


def _may_be_missing(match: Match) -> bool:
    """Whether one build may lack it, and not just its samples."""
    program = match.program
    return match.only_side is not None and (program.was_rebuilt or not program.is_in_both)


def _namesakes(matches: list[Match]) -> list[list[Match]]:
    """Those that share a name across binaries, where one of them may have come or gone."""
    groups: dict[tuple[str, bool], list[Match]] = {}
    for match in matches:
        key = match_key(match.parent).removeprefix("__GI_")  # Only a shared glibc has that alias.
        groups.setdefault((key, match.program.is_kernel), []).append(match)
    shared = (list(filter(may_move, group)) for group in groups.values() if len(group) > 1)
    return [
        group
        for group in shared
        if len({match.program for match in group}) > 1 and any(map(_may_be_missing, group))
    ]


class _Joiner:
    def __init__(self, matches: list[Match], files: dict[Match, set[str]], event: str) -> None:
        self._files = files
        self._event = event
        #: A program, a function that it calls through a stub, and the only side on which it does.
        self._imports = {
            (match.program, _target(match), match.only_side)
            for match in matches
            if match.first.kind == "stub"
        }
        self.linked: dict[Program, Program] = {}  #: Libraries, and what has them linked in.
        self.joined: set[Match] = set()  #: Those that have become part of another.

    def find_linked(self, matches: list[Match], groups: list[list[Match]]) -> None:
        """Find the binaries that only one build has, and whose functions the other has anew."""
        found: dict[tuple[Program, Program], set[Match]] = {}
        for group in groups:
            for ours in (match for match in group if not match.program.is_in_both):
                for theirs in group:
                    is_anew = theirs.only_side not in (None, ours.only_side)
                    if is_anew and theirs.program.was_rebuilt and not self._differ(ours, theirs):
                        found.setdefault((ours.program, theirs.program), set()).add(ours)
        samples = {pair: sum(map(_samples, own)) for pair, own in found.items()}
        for library, program in sorted(samples, key=samples.__getitem__):
            total = sum(_samples(m) for m in matches if m.program is library and may_move(m))
            if samples[library, program] >= SHARED * total:
                self.linked[library] = program

    def join(self, group: list[Match]) -> None:
        """First those that went with those that came, the most alike first; then the rest."""
        pairs = [
            (ours, theirs)
            for ours in filter(_may_be_missing, group)
            for theirs in group
            if theirs.program is not ours.program and theirs.only_side != ours.only_side
        ]
        pairs.sort(
            key=lambda pair: (
                pair[1].only_side is None,
                pair[0].first.symbol != pair[1].first.symbol,
                pair[0].first.size != pair[1].first.size,
            )
        )
        for ours, theirs in pairs:
            is_free = ours.only_side is not None and self.joined.isdisjoint((ours, theirs))
            if is_free and self._is_same(ours, theirs) and self._took_over(ours, theirs):
                self._merge(ours, theirs)

    def _differ(self, ours: Match, theirs: Match) -> bool:
        """Whether they are known to come from different source files."""
        if self._files.get(ours) and self._files.get(theirs):
            return self._files[ours].isdisjoint(self._files[theirs])
        return bool(ours.unit and theirs.unit) and ours.unit != theirs.unit

    def _is_same(self, ours: Match, theirs: Match) -> bool:
        if self._differ(ours, theirs):
            return False
        if self._files.get(ours) and self._files.get(theirs):
            return True
        was_imported = any(
            (match.program, match_key(match.parent), 1 - match.only_side) in self._imports
            for match in (ours, theirs)
            if match.only_side is not None
        )
        return (
            was_imported
            or (is_external(ours.first) and is_external(theirs.first))
            or self.linked.get(ours.program) is theirs.program
            or self.linked.get(theirs.program) is ours.program
            or (theirs.only_side is not None and ours.first.size == theirs.first.size)
        )

    def _took_over(self, ours: Match, theirs: Match) -> bool:
        """Whether a function that only one build runs has work that the other gives to `theirs`."""
        if theirs.only_side is not None:
            return True
        side = ours.only_side or 0
        fall = self._cost(theirs, 1 - side) - self._cost(theirs, side)
        return _samples(ours) >= FEWEST_SAMPLES / 2 and fall >= _OFFSET * self._cost(ours, side)

    def _cost(self, match: Match, side: int) -> float:
        total = sum(function.period.get(self._event, 0) for function in match.functions(side))
        return total / len(match.runs[side])

    def _merge(self, ours: Match, theirs: Match) -> None:
        """It stays with the program that was rebuilt, in which it may have been inlined too."""
        kept, other = sorted((theirs, ours), key=lambda match: not match.program.was_rebuilt)
        kept.absorb(other)
        self._files[kept] = self._files.get(kept) or self._files.get(other, set())
        self.joined.add(other)
