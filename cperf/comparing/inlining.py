"""Giving inlined code to the function that it came from, if that is out of line in either build."""

from __future__ import annotations

import re
from collections import Counter
from itertools import groupby, pairwise

from cperf.base.short_names import short_name
from cperf.comparing.keys import match_key
from cperf.comparing.statistics import FEWEST_SAMPLES
from cperf.comparing.stems import has_parameters, stem
from cperf.comparing.units import SIDES
from cperf.model.places import sources_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cperf.code.loop_source import Chain
    from cperf.comparing.matching import Match
    from cperf.comparing.units import Unit
    from cperf.model.parts import Function
    from cperf.model.profile import Profile
    from cperf.model.tables import Counted
    from cperf.model.values import Source

    #: An inlined function's name and file, and its caller's name.
    Call = tuple[str | None, str | None, str | None]

# All instances of a generic function have one name in this mangling.
_OLD_RUST = re.compile(r"_ZN.*17h[0-9a-f]{16}E")
#: With no more than this part of its samples out of line, a function is inlined in both builds.
_STRAY = 1 / 20
#: A host is named if it has this part of a function's samples.
_WORTH_NAMING = 1 / 10


def follow_inlining(
    programs: Sequence[list[Unit]], sides: Sequence[Sequence[Profile]]
) -> set[Unit]:
    """Move counts between each program's units. Returns those that have source lines."""
    match_of = {
        function: unit.match
        for units in programs
        for unit in units
        for side in (0, 1)
        for function in unit.functions(side)
    }
    by_match: dict[Match, list[_Piece]] = {}
    for piece in _pieces(sides, match_of):
        by_match.setdefault(piece.match, []).append(piece)
    with_lines: set[Unit] = set()
    for units in programs:
        pieces = [piece for unit in units for piece in by_match.get(unit.match, ())]
        program = _Program(pieces)
        with_lines |= {unit for unit in units if unit.match in program.files}
        if not program.claims:
            continue
        unit_of = {unit.match: unit for unit in units}
        for unit in units:
            unit.owner = program.owner
            unit.parts = [[[] for _ in side] for side in unit.parts]
        for piece in pieces:
            unit = unit_of[piece.owner]
            for run, counts in piece.counts:
                unit.parts[piece.side][run].append(counts)
            if piece.owner is not piece.match:
                unit.hosts[piece.match] = None
        program.say_where(unit_of)
        _sum_pools(program.pools, unit_of)
    return with_lines


def _pieces(sides: Sequence[Sequence[Profile]], match_of: dict[Function, Match]) -> list[_Piece]:
    """Those of the functions in `match_of`."""
    runs = [(side, n, run) for side in (0, 1) for n, run in enumerate(sides[side])]
    addresses: dict[Function, list[int]] = {function: [] for function in match_of}
    for run in {id(run): run for _, _, run in runs}.values():
        located = zip(run.location_functions(), run.tables["locations"]["address"], strict=True)
        for function, address in located:
            if function in addresses:
                addresses[function].append(address)
    sources = sources_at(addresses)
    pieces: dict[tuple[int, Match, int], _Piece] = {}

    def keys(side: int, run: Profile) -> Iterator[_Piece | None]:
        """One for each location. Those of a function are adjacent."""
        for function, own in groupby(run.location_functions()):
            if not (match := match_of.get(function)):
                yield from (None for _ in own)
                continue
            for source in sources[function]:
                key = side, match, id(source)  # Hashing a Source by its value is slow.
                yield pieces.get(key) or pieces.setdefault(key, _Piece(side, match, source))

    for side, number, run in runs:
        for piece, counts in run.group_locations(keys(side, run)).items():
            if piece:
                piece.samples += sum(counts.samples.values())
                piece.counts.append((number, counts))
    return [piece for piece in pieces.values() if piece.samples]


def _sum_pools(pools: list[list[Match]], unit_of: dict[Match, Unit]) -> None:
    for pool in pools:
        first, *others = dict.fromkeys(unit_of[match] for match in pool)
        for other in others:
            unit_of |= dict.fromkeys(other.members, first)
            first.absorb(other)
        if others:
            first.facts.append(
                f"the sum of {len(first.members)} functions whose inlined copies have one name"
            )


class _Piece:
    """The samples of one side that have one compiled function and one inline chain."""

    __slots__ = ("chain", "counts", "match", "owner", "samples", "side")

    def __init__(self, side: int, match: Match, source: Source | None) -> None:
        self.side = side
        self.match = self.owner = match
        self.chain = source.inline_chain if source else ()
        self.samples = 0
        self.counts: list[tuple[int, Counted]] = []  #: Each with its run.


class _Program:
    """Decides which inlined functions are units. Each decision holds for both builds alike."""

    def __init__(self, pieces: list[_Piece]) -> None:
        #: For each function that has lines in all builds that ran it, the names of its files.
        self.files: dict[Match, list[set[str]]] = {}
        self._samples: dict[Match, list[int]] = {}
        for piece in pieces:
            self._samples.setdefault(piece.match, [0, 0])[piece.side] += piece.samples
            if piece.chain:
                files = self.files.setdefault(piece.match, [set(), set()])
                files[piece.side].add(_base_name(piece.chain[-1].file))
        for match, files in list(self.files.items()):
            if any(self._samples[match][side] and not files[side] for side in (0, 1)):
                del self.files[match]
        self._pieces = [piece for piece in pieces if piece.match in self.files]
        if len({piece.side for piece in self._pieces}) < 2:
            self.files, self._pieces = {}, []

        self.claims: dict[Call, Match] = {}
        self.pools: list[list[Match]] = []  #: Functions that an inlined one may be any of.
        by_name: dict[str, list[Match]] = {}
        for match in self.files:
            by_name.setdefault(_last(stem(match.parent)), []).append(match)
        calls: dict[str, dict[Call, list[tuple[_Piece, int]]]] = {}
        for piece in self._pieces:
            for frame, caller in pairwise(piece.chain):
                if (name := _last(stem(frame.function or ""))) in by_name:
                    call = frame.function, frame.file, caller.function
                    calls.setdefault(name, {}).setdefault(call, []).append((piece, caller.line))
        for name, own in calls.items():
            self._claim(by_name[name], own)
        for piece in self._pieces:
            piece.owner = self.owner(piece.match, piece.chain)

    def owner(self, match: Match, chain: Chain) -> Match:
        if match in self.files:
            for frame, caller in pairwise(chain):
                if found := self.claims.get((frame.function, frame.file, caller.function)):
                    return found
        return match

    def _claim(self, matches: list[Match], calls: dict[Call, list[tuple[_Piece, int]]]) -> None:
        """All these functions and inlined calls have the same name, apart from scopes and types."""
        # gcc gives no parameters for a function that is local to a file. Where one frame lacks
        # them, all its namesakes do without, or the builds might be treated differently.
        vague = {stem(name or "") for name, _, _ in calls if not has_parameters(name or "")}
        sides: dict[tuple[str, str], set[int]] = {}
        for (name, file, _), seen in calls.items():
            own = sides.setdefault((stem(name or ""), _base_name(file)), set())
            own.update(piece.side for piece, _ in seen)
        by_candidates: dict[tuple[Match, ...], list[Call]] = {}
        for call in calls:
            name, file = call[0] or "", _base_name(call[1])
            found = [m for m in matches if _may_be(name, m.parent, vague)]
            candidates = [m for m in found if any(file in own for own in self.files[m])] or [
                m
                for m in found  # It moved to another file, unless one build has it in both.
                if stem(m.parent) == stem(name)
                and not any(self.files[m][side] for side in sides[stem(name), file])
            ]
            if candidates:
                by_candidates.setdefault(tuple(candidates), []).append(call)
        for pool, own_calls in by_candidates.items():
            inlined = sum(piece.samples for call in own_calls for piece, _ in calls[call])
            if sum(sum(self._samples[m]) for m in pool) < min(FEWEST_SAMPLES, _STRAY * inlined):
                continue
            if all(all(self._samples[m]) for m in pool) and _is_ambiguous(pool, vague):
                own_calls = _in_one_build({call: calls[call] for call in own_calls})
            hottest = sorted(pool, key=lambda match: -sum(self._samples[match]))
            self.claims |= dict.fromkeys(own_calls, hottest[0])
            self.pools += [hottest] if own_calls else []

    def say_where(self, unit_of: dict[Match, Unit]) -> None:
        """Give a fact to each function that only one build inlined somewhere."""
        hosts: dict[Match, list[Counter[Match]]] = {}
        for piece in self._pieces:
            if piece.owner is not piece.match:
                outer = (self.owner(piece.match, piece.chain[n:]) for n in range(len(piece.chain)))
                host = next(each for each in outer if each is not piece.owner)
                counts = hosts.setdefault(piece.owner, [Counter(), Counter()])
                counts[piece.side][host] += piece.samples
        for match, counts in hosts.items():
            for side, own in enumerate(counts):
                least = _WORTH_NAMING * (own.total() + self._samples[match][side])
                once = [
                    host
                    for host, samples in own.most_common(3)
                    if samples >= least and host not in counts[1 - side]
                ]
                # The other build may just have no samples there, unless its calls have them.
                if once and self._samples[match][1 - side] > counts[1 - side].total():
                    *names, last = (short_name(unit_of[host].name) for host in once)
                    where = f"{', '.join(names)} and {last}" if names else last
                    unit_of[match].inlined_once += once
                    unit_of[match].facts.append(
                        f"inlined into {where} in the {SIDES[side]} build only"
                    )
                    fact = f"has {short_name(match.parent)} inlined in the {SIDES[side]} build only"
                    for host in once:
                        unit_of[host].host_facts.append(fact)


def _may_be(inlined: str, compiled: str, vague: set[str]) -> bool:
    if match_key(inlined) == match_key(compiled):
        return True
    short, full = stem(inlined), stem(compiled)
    if has_parameters(inlined):
        return short == full and short in vague
    return f"::{full}".endswith(f"::{short}")  # clang's -gline-tables-only leaves out scopes too.


def _is_ambiguous(pool: Sequence[Match], vague: set[str]) -> bool:
    """Whether an inlined function with their name may well be another instance or overload."""
    function = next(f for side in pool[0].runs for run in side for f in run)
    is_vague = has_parameters(function.name) and stem(function.name) in vague
    return is_vague or bool(_OLD_RUST.match(function.symbol or ""))


def _in_one_build(calls: dict[Call, list[tuple[_Piece, int]]]) -> list[Call]:
    """Those whose caller doesn't have them inlined on equally many lines in both builds."""
    lines: dict[str, list[set[int]]] = {}
    for (_, _, caller), seen in calls.items():
        for piece, line in seen:
            lines.setdefault(stem(caller or ""), [set(), set()])[piece.side].add(line)
    return [call for call in calls if len({len(own) for own in lines[stem(call[2] or "")]}) > 1]


def _last(name: str) -> str:
    return name.rpartition("::")[2]


def _base_name(path: str | None) -> str:
    return (path or "").rpartition("/")[2]
