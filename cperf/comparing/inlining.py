"""Giving inlined code to the function that it came from, if that is out of line in either build."""

from __future__ import annotations

from collections import Counter
from itertools import islice, pairwise
from math import sqrt

from cperf.base.short_names import short_name
from cperf.comparing.keys import OLD_RUST, has_parameters, match_key, stem
from cperf.comparing.moves import is_external, may_move, source_files
from cperf.comparing.statistics import FEWEST_SAMPLES
from cperf.comparing.words import SIDES
from cperf.model.places import sources_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Hashable, Sequence

    from cperf.code.loop_source import Chain
    from cperf.comparing.matching import Match
    from cperf.comparing.units import Unit
    from cperf.model.parts import Function
    from cperf.model.profile import Profile

    #: An inlined function's name and file, and its caller's name.
    Call = tuple[str | None, str | None, str | None]
    _Count = tuple[int, str, int, int]  # an address, an event, samples and period

#: With no more than this part of its samples out of line, a function is inlined in both builds.
_STRAY = 1 / 20
#: A host is named if it has this part of a function's samples.
_WORTH_NAMING = 1 / 10


def follow_inlining(
    programs: Sequence[list[Unit]], all_units: Sequence[Unit], sides: Sequence[Sequence[Profile]]
) -> set[Unit]:
    """Move counts out of each program's units. Returns those that have source lines."""
    sampled = {unit.match: _Sampled() for units in programs for unit in units}
    _read_samples(sampled, sides)
    with_lines: set[Unit] = set()
    unit_of = {unit.match: unit for unit in all_units}
    by_key: dict[str, list[Match]] = {}
    for match in filter(may_move, unit_of):
        by_key.setdefault(match_key(match.parent), []).append(match)
    owners_of = {
        units[0].match.program: _Owners({unit.match: sampled[unit.match] for unit in units}, by_key)
        for units in programs
    }

    def owner_of(match: Match, chain: Chain) -> Match:
        return owners_of[match.program].owner(match, chain) if match in sampled else match

    for units, owners in zip(programs, owners_of.values(), strict=True):
        with_lines |= {unit for unit in units if unit.match in owners.files}
        if not owners.claims:
            continue
        for unit in *units, *map(unit_of.__getitem__, owners.claims.values()):
            unit.owner = owner_of
        for piece in owners.moved:
            host, owner = unit_of[piece.match], unit_of[piece.owner]
            owner.hosts[piece.match] = None
            for event, run, samples, period in piece.counts:
                host.count(event, piece.side, run, -samples, -period)
                owner.count(event, piece.side, run, samples, period)
        owners.say_where(unit_of)
    _sum_pools([pool for owners in owners_of.values() for pool in owners.pools], unit_of)
    return with_lines


def _read_samples(sampled: dict[Match, _Sampled], sides: Sequence[Sequence[Profile]]) -> None:
    """Fill in `sampled`, from the source lines of those functions' sampled addresses."""
    match_of = {f: match for match in sampled for side in match.runs for run in side for f in run}
    runs = [
        (side, number, _counts_by_function(run, match_of))
        for side in (0, 1)
        for number, run in enumerate(sides[side])
    ]
    sources = sources_at(
        {f: [count[0] for count in own] for _, _, counts in runs for f, own in counts.items()}
    )
    for side, run, counts in runs:
        for function, own in counts.items():
            match = match_of[function]
            into = sampled[match]
            for source, (_, event, samples, period) in zip(sources[function], own, strict=True):
                into.samples[side] += samples
                if source is None:
                    continue
                chain = source.inline_chain
                into.files[side].add(chain[-1].file)
                if len(chain) > 1:
                    key = side, id(source)  # Hashing a Source by its value is slow.
                    if not (piece := into.inlined.get(key)):
                        piece = into.inlined[key] = _Piece(side, match, chain)
                    piece.samples += samples
                    piece.counts.append((event, run, samples, period))


def _counts_by_function(run: Profile, wanted: Container[Function]) -> dict[Function, list[_Count]]:
    rows, events, samples, periods = run.tables["location_counts"].values()
    addresses = map(run.tables["locations"]["address"].__getitem__, rows)
    names = map(run.tables["events"].__getitem__, events)
    counts = zip(addresses, names, samples, periods, strict=True)
    # Those of a function are adjacent.
    sizes = Counter(map(run.location_functions().__getitem__, rows))
    found = {function: list(islice(counts, size)) for function, size in sizes.items()}
    return {function: own for function, own in found.items() if function in wanted}


def _sum_pools(pools: list[list[Match]], unit_of: dict[Match, Unit]) -> None:
    for pool in pools:
        first, *others = dict.fromkeys(unit_of[match] for match in pool)
        for other in others:
            unit_of |= dict.fromkeys(other.members, first)
            other.match.alias = first.match
            first.absorb(other)
        if others:
            first.facts.append(
                f"the sum of {len(first.members)} functions whose inlined copies have one name"
            )


class _Sampled:
    """Where one compiled function's samples are in the source."""

    __slots__ = ("files", "inlined", "samples")

    def __init__(self) -> None:
        self.samples = [0, 0]  #: For each side.
        self.files: list[set[str | None]] = [set(), set()]  #: Likewise, those of its own lines.
        self.inlined: dict[Hashable, _Piece] = {}


class _Piece:
    """The samples of one side that have one compiled function, and one chain of inlined calls."""

    __slots__ = ("chain", "counts", "match", "owner", "samples", "side")

    def __init__(self, side: int, match: Match, chain: Chain) -> None:
        self.side = side
        self.match = self.owner = match
        self.chain = chain
        self.samples = 0
        self.counts: list[tuple[str, int, int, int]] = []  #: Event, run, samples and period.


class _Owners:
    """Decides which inlined functions are units. Each decision holds for both builds alike."""

    def __init__(self, sampled: dict[Match, _Sampled], by_key: dict[str, list[Match]]) -> None:
        """`sampled` has one program's functions, and `by_key` those of all."""
        self._samples = {match: own.samples for match, own in sampled.items()}
        #: For each function that has lines in all builds that ran it, the paths of its files.
        self.files = {
            match: own.files
            for match, own in sampled.items()
            if list(map(bool, own.files)) == list(map(bool, own.samples))
        }
        if not all(any(files[side] for files in self.files.values()) for side in (0, 1)):
            self.files = {}
        pieces = [piece for match in self.files for piece in sampled[match].inlined.values()]

        self.claims: dict[Call, Match] = {}
        self.pools: list[list[Match]] = []  #: Functions that an inlined one may be any of.
        by_name: dict[str, list[Match]] = {}
        for match in self.files:
            by_name.setdefault(_last(stem(match.parent)), []).append(match)
        calls: dict[str, dict[Call, list[tuple[_Piece, int]]]] = {}
        for piece in pieces:
            for frame, caller in pairwise(piece.chain):
                if (name := _last(stem(frame.function or ""))) in by_name:
                    call = frame.function, frame.file, caller.function
                    calls.setdefault(name, {}).setdefault(call, []).append((piece, caller.line))
        for name, own in calls.items():
            self._claim(by_name[name], own)
        self._claim_for_others(pieces, by_key)
        for piece in pieces:
            piece.owner = self.owner(piece.match, piece.chain)
        #: The pieces that count for another function than the one that they were compiled into.
        self.moved = [piece for piece in pieces if piece.owner is not piece.match]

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
            candidates = [
                m for m in found if file in map(_base_name, set.union(*self.files[m]))
            ] or [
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

    def _claim_for_others(self, pieces: list[_Piece], by_key: dict[str, list[Match]]) -> None:
        """For the functions that are in a library, or have no lines, if one build inlines more."""
        calls: dict[str, dict[Call, list[int]]] = {}
        for piece in pieces:
            for frame, caller in pairwise(piece.chain):
                call = frame.function, frame.file, caller.function
                if call not in self.claims and (key := match_key(call[0] or "")) in by_key:
                    calls.setdefault(key, {}).setdefault(call, [0, 0])[piece.side] += piece.samples
        shifted: dict[Match, tuple[str, list[int]]] = {}
        for key, own in calls.items():
            inlined = [sum(samples[side] for samples in own.values()) for side in (0, 1)]
            for match in by_key[key]:
                if match not in self.files and _has_shifted(match, inlined):
                    shifted[match] = key, inlined
                    self._samples[match] = [match.samples(0), match.samples(1)]
        files = source_files(shifted)
        for match in sorted(shifted, key=lambda match: -sum(self._samples[match])):
            key, inlined = shifted[match]
            # With only a C name to go by, each build must have it in one form alone.
            is_replaced = match.only_side is not None and not inlined[match.only_side]
            is_named_so = is_replaced or is_external(match.first)
            for call in calls[key]:
                if _base_name(call[1]) in files[match] if files[match] else is_named_so:
                    self.claims.setdefault(call, match)

    def say_where(self, unit_of: dict[Match, Unit]) -> None:
        """Give a fact to each function that only one build inlined somewhere."""
        hosts: dict[Match, list[Counter[Match]]] = {}
        for piece in self.moved:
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
                    unit_of[match].inlined_once += once
                    unit_of[match].say_inlined([unit_of[host] for host in once], side)
                    fact = f"has {short_name(match.parent)} inlined in the {SIDES[side]} build only"
                    for host in once:
                        unit_of[host].host_facts.append(fact)


def _has_shifted(match: Match, inlined: list[int]) -> bool:
    """Whether the builds differ in the part of a function's samples that is in inlined copies."""
    base, new = (inlined[side] + match.samples(side) for side in (0, 1))
    if not base or not new:
        return False
    part = sum(inlined) / (base + new)
    noise = sqrt(part * (1 - part) * (1 / base + 1 / new))
    return abs(inlined[0] / base - inlined[1] / new) > max(_STRAY, 3 * noise)


def _may_be(inlined: str, compiled: str, vague: set[str]) -> bool:
    if match_key(inlined) == match_key(compiled):
        return True
    short, full = stem(inlined), stem(compiled)
    if has_parameters(inlined):
        return short == full and short in vague
    return f"::{full}".endswith(f"::{short}")  # clang's -gline-tables-only leaves out scopes too.


def _is_ambiguous(pool: Sequence[Match], vague: set[str]) -> bool:
    """Whether an inlined function with their name may well be another instance or overload."""
    function = pool[0].first
    is_vague = has_parameters(function.name) and stem(function.name) in vague
    return is_vague or bool(OLD_RUST.match(function.symbol or ""))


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
