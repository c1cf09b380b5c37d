"""Summing units between which cost moved without a trace in the inline chains.

A function may have been renamed, split off by hand, or inlined in a build without debug
information. A sum is coarse but never wrong, so it takes less evidence than a finding does.
"""

from __future__ import annotations

from collections import Counter

from cperf._core import HOT_SHARE
from cperf.base.lazy import lazy
from cperf.base.short_names import short_name
from cperf.code.instructions import named_functions
from cperf.comparing.keys import match_key, stem
from cperf.comparing.moves import is_external
from cperf.comparing.nameless import sum_nameless
from cperf.comparing.shapes import operation, shape
from cperf.comparing.words import SIDES, listed
from cperf.model.parts import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cperf.comparing.units import Body, Unit

    #: A unit, one that becomes part of it, and a sentence in which that is NAME.
    Join = tuple["_Cost", "_Cost", str]
    #: For the key of a name, the units that call it in either build.
    _Callers = dict[str, list["_Cost"]]

#: Shorter functions are often alike by chance.
_FEWEST_INSTRUCTIONS = 8
#: Of a function's samples, how many must be on kinds of instruction that its likely host runs.
_RESEMBLANCE = 0.75
#: Fewer samples than this resemble any function's, and are too few for a finding.
_FEWEST_SAMPLES = 10
#: How many instructions before a sampled one are taken to have run too.
_SKID = 3


class _Cost:
    """A unit's cost in one event, before any are summed."""

    def __init__(
        self, unit: Unit, event: str, has_lines: bool, *, is_outside: bool = False
    ) -> None:
        self.unit = unit
        self.is_outside = is_outside  #: It is in another binary than the one that is looked at.
        self.has_lines = has_lines
        self._inlined: dict[int, set[str]] = {}
        self.means = [sum(side) / len(side) for side in unit.periods(event)]
        self.side = int(self.means[1] > self.means[0])  #: Where it costs more.
        self.growth = abs(self.means[1] - self.means[0])
        self.samples = samples = unit.samples(event)[self.side]
        part = self.growth / (max(self.means) or 1)
        #: It is missing in one build, but for the odd call.
        self.is_one_sided = part > 0.95 and samples > 3
        #: Or it changed by over a tenth, and by over three times the noise of sampling.
        self.has_moved = self.is_one_sided or (part > 0.1 and part * part * samples > 18)

    @lazy
    def bodies(self) -> list[list[Body]]:
        return [[body for body in self.unit.bodies(side) if not body.is_host] for side in (0, 1)]

    def texts(self, side: int) -> list[str]:
        return [text for body in self.bodies[side] for text in body.function.listing.texts if text]

    def inlined(self, side: int) -> set[str]:
        """The stems of the functions that its code has lines of."""
        if side not in self._inlined:
            names = {frame.function for body in self.bodies[side] for frame in body.frames()}
            self._inlined[side] = {stem(name or "") for name in names}
        return self._inlined[side]

    @lazy
    def work(self) -> list[Counter[str]]:
        """For each side, the samples at each kind of instruction, or soon after it."""
        sides: list[Counter[str]] = [Counter(), Counter()]
        for work, bodies in zip(sides, self.bodies, strict=True):
            for body in bodies:
                listing = body.function.listing
                for row, hits in body.hits.items():
                    for text in filter(None, listing.texts[max(row - _SKID, 0) : row + 1]):
                        work[operation(text)] += sum(sum(c.samples.values()) for _, c in hits)
        return sides

    @lazy
    def calls(self) -> list[Counter[str] | None]:
        """For each side that has a listing, how often it names each function."""
        return [
            Counter(map(match_key, named_functions(texts))) if texts else None
            for texts in map(self.texts, (0, 1))
        ]


def join_units(
    units: Sequence[Unit],
    all_units: Sequence[Unit],
    event: str,
    with_lines: set[Unit],
    total: float,
) -> None:
    """`units` are those of one program, and `total` is the period of a whole run."""
    costs = {
        unit: _Cost(unit, event, unit in with_lines)
        for unit in units
        if unit.members and unit.kind in ("symbol", "nameless")
    }
    program = units[0].match.program
    others = [unit for unit in all_units if unit.members and unit.match.program is not program]
    guests = {u: _Cost(u, event, u in with_lines) for u in others if u.inlined_once}
    joins = list(_blurred(costs, costs | guests))
    moved = [
        cost
        for cost in costs.values()
        if cost.has_moved
        and (not cost.has_lines or (cost.is_one_sided and cost.samples >= _FEWEST_SAMPLES))
    ]
    hosts = [c for c in costs.values() if c.has_moved or max(c.means) > HOT_SHARE * total]
    callers: _Callers = {}
    if moved:
        outside = _outside(others, event, moved)
        moved += outside
        hosts += outside
        prepare_listings(body.function for c in hosts for side in c.bodies for body in side)
        renames = list(_renames(moved))
        renamed = {cost.unit for first, other, _ in renames for cost in (first, other)}
        joins += renames
        settled = {cost.unit for host, guest, _ in joins for cost in (host, guest)}
        # A function that has no name in one build is not missing there.
        sum_nameless([unit for unit in units if unit not in settled], event)
        hosts = [host for host in hosts if host.unit.is_named]
        moved = [cost for cost in moved if cost.unit.is_named and cost.unit not in settled]
        for host in hosts:
            for name in {name for calls in host.calls for name in calls or ()}:
                callers.setdefault(name, []).append(host)
        # One that was renamed seems to have gained or lost all of its cost.
        joins += _inlinings(moved, [host for host in hosts if host.unit not in renamed], callers)
    _sum(joins)
    for cost in moved:
        if not cost.is_outside:
            _name_callers(cost, callers)


def _outside(units: Sequence[Unit], event: str, moved: list[_Cost]) -> list[_Cost]:
    """Other binaries' functions that one build lacks, and may have compiled into this program.

    Their library went too, or else they are C++, and so may be in a header.
    """
    sides = {cost.side for cost in moved}
    bare = {cost.side for cost in moved if not cost.has_lines}
    costs = []
    for unit in units:
        match = unit.match
        if match.only_side is None or match.program.is_jit:
            continue
        if match.program.is_in_both:
            fits = 1 - match.only_side in bare and is_external(match.first)
        else:
            fits = 1 - match.only_side in sides
        if fits and unit.kind in ("symbol", "nameless"):
            costs.append(_Cost(unit, event, has_lines=False, is_outside=True))
    return [cost for cost in costs if cost.is_one_sided and cost.samples >= _FEWEST_SAMPLES]


def _sum(joins: list[Join]) -> None:
    group_of: dict[_Cost, list[_Cost]] = {}
    why: dict[_Cost, str] = {}
    for host, guest, fact in joins:
        why.setdefault(guest, fact)
        ours, theirs = (group_of.setdefault(cost, [cost]) for cost in (host, guest))
        if ours is not theirs:
            ours += theirs
            group_of |= dict.fromkeys(theirs, ours)
    guest_of = {host: guest for host, guest, _ in reversed(joins)}
    for group in {id(group): group for group in group_of.values()}.values():
        # Hosts that share a guest are summed too, and the one that changed most names the sum.
        way = 1 if sum(cost.means[1] - cost.means[0] for cost in group) > 0 else -1
        hosts = [cost for cost in group if cost not in why] or group[:1]
        first = max(hosts, key=lambda cost: way * (cost.means[1] - cost.means[0]))
        for cost in sorted(group, key=lambda cost: -max(cost.means)):
            if cost is not first:
                fact = why.get(cost) or "includes NAME, which may have some of " + short_name(
                    guest_of[cost].unit.name
                )
                first.unit.facts.append(fact.replace("NAME", short_name(cost.unit.name), 1))
                first.unit.absorb(cost.unit)


def _blurred(costs: dict[Unit, _Cost], guests: dict[Unit, _Cost]) -> Iterator[Join]:
    """Samples skid across the edge of inlined code, and so one may lose what the other gains."""
    cost_of = {match: cost for unit, cost in costs.items() for match in unit.members}
    for unit, guest in guests.items():
        for host in filter(None, map(cost_of.get, unit.inlined_once)):
            fell, rose = sorted((host, guest), key=lambda cost: cost.side)
            if fell.side != rose.side and rose.has_moved and fell.growth >= rose.growth / 2:
                yield host, guest, "includes NAME, as cost moved between the two"


def _renames(costs: list[_Cost]) -> Iterator[Join]:
    by_code: dict[tuple[str, ...], list[list[_Cost]]] = {}
    for cost in costs:
        if not cost.unit.has_samples(1 - cost.side) and (bodies := cost.bodies[cost.side]):
            hottest = max(bodies, key=lambda body: body.samples).function
            code = tuple(shape(text or "").partition("<")[0] for text in hottest.listing.texts)
            if len(code) >= _FEWEST_INSTRUCTIONS and hottest.listing.has_code:
                by_code.setdefault(code, [[], []])[cost.side].append(cost)
    for went, came in by_code.values():
        first, *others = sorted(came + went, key=lambda cost: not cost.unit.is_named)
        for other in others if went and came else ():
            other.unit.match.alias = first.unit.match
            yield first, other, f"has the same code as NAME in the {SIDES[other.side]} build"


def _inlinings(moved: list[_Cost], hosts: list[_Cost], callers: _Callers) -> Iterator[Join]:
    """Functions that one build calls less, each with the caller that may have its code instead."""
    searches = {
        guest: _possible_hosts(guest, callers)
        for guest in moved
        if guest.has_lines and not guest.unit.inlined_once
    }
    bodies = [b for guest, own in searches.items() for h in own for b in h.bodies[1 - guest.side]]
    prepare_listings({body.function for body in bodies}, source=True)
    found_inlined = {guest for guest, own in searches.items() if _say_if_inlined(guest, own)}
    waiting = [g for g in moved if not g.has_lines or (g in searches and g not in found_inlined)]
    waiting.sort(key=lambda guest: guest.growth)
    joined: set[_Cost] = set()
    for by_calls in True, False, True:
        # A function that only a joined one calls is joined in the next round.
        while found := [
            (host, guest)
            for guest in waiting
            for host in (_callers_of(guest, callers, joined) if by_calls else _likely(guest, hosts))
        ]:
            for host, guest in found:
                joined.add(guest)
                if not by_calls:
                    fact = f"which has similar code in the {SIDES[guest.side]} build"
                elif host.has_lines:
                    fact = f"which it calls in the {SIDES[guest.side]} build"
                else:
                    fact = f"which the {SIDES[1 - guest.side]} build may have inlined"
                yield host, guest, f"includes NAME, {fact}"
            waiting = [guest for guest in waiting if guest not in joined]


def _name_callers(guest: _Cost, callers: _Callers) -> None:
    """Say where a function that only one build has is called, if nothing else is known."""
    named = callers.get(match_key(guest.unit.match.parent), ())
    found = [host for host in named if host is not guest and host.calls[guest.side]]
    if found and guest.unit.members and not guest.unit.facts and not guest.bodies[1 - guest.side]:
        where = listed([short_name(host.unit.name) for host in found[:2]])
        guest.unit.facts.append(f"called by {where} in the {SIDES[guest.side]} build")


def _possible_hosts(guest: _Cost, callers: _Callers) -> list[_Cost]:
    """Its callers, and the callers of those that the other build lacks too, nearest first."""
    found: dict[_Cost, None] = {}
    missing = [guest]
    for callee in missing:
        for host in callers.get(match_key(callee.unit.match.parent), ()):
            if host.bodies[1 - guest.side]:
                found[host] = None
            elif host not in missing:
                missing.append(host)
    return [host for host in found if host is not guest]


def _say_if_inlined(guest: _Cost, hosts: list[_Cost]) -> bool:
    """The other build may have inlined it where it cost too little to be sampled."""
    other = 1 - guest.side
    for host in hosts:
        if stem(guest.unit.match.parent) in host.inlined(other):
            guest.unit.say_inlined([host.unit], other)
            return True
    return False


def _callers_of(guest: _Cost, callers: _Callers, joined: set[_Cost]) -> list[_Cost]:
    """Those that have more calls to it in the build in which it costs more."""
    name, side = match_key(guest.unit.match.parent), guest.side
    found = []
    for host in callers.get(name, ()):
        here, there = host.calls[side], host.calls[1 - side]
        if host is guest or not here or here[name] <= (there[name] if there else 0):
            continue
        if there is None:
            fits = host in joined and guest.is_one_sided and not host.has_lines
        elif host.has_lines:  # Inlining would have shown, so it can only have been done by hand.
            fits = guest.is_one_sided and _offsets(host, guest, 1 / 2) and _has_code_of(guest, host)
        elif guest.is_outside:
            fits = _offsets(host, guest, 1 / 10)
        else:
            fits = guest.is_one_sided or _offsets(host, guest, 1 / 10)
        if fits:
            found.append(host)
    return found


def _offsets(host: _Cost, guest: _Cost, part: float) -> bool:
    return host.side != guest.side and host.has_moved and host.growth >= part * guest.growth


def _has_code_of(guest: _Cost, host: _Cost) -> bool:
    """Whether the instructions that it runs are ones that its caller has in one build only."""
    here, there = (Counter(map(operation, host.texts(s))) for s in (guest.side, 1 - guest.side))
    ran = Counter(
        operation(body.function.listing.texts[row] or "")
        for body in guest.bodies[guest.side]
        for row in {row - back for row in body.hits for back in range(min(row, _SKID) + 1)}
    )
    return bool(ran) and (ran & (there - here)).total() >= _RESEMBLANCE * ran.total()


def _likely(guest: _Cost, hosts: list[_Cost]) -> list[_Cost]:
    """Where a function may have gone whose caller had too few samples to be listed."""
    side, name = guest.side, match_key(guest.unit.match.parent)
    likeness = {}
    for host in hosts if guest.is_one_sided and guest.samples >= _FEWEST_SAMPLES else ():
        if (
            host.has_lines
            or guest.is_outside
            or host.is_outside
            or not _offsets(host, guest, 1 / 10)
        ):
            continue
        here, there = host.calls[side], host.calls[1 - side]
        if there is not None and not there[name] and (here is None or here - there):
            work, theirs = guest.work[side], host.work[1 - side]
            shared = sum(work[each] for each in theirs.keys() & work)
            if work and shared >= _RESEMBLANCE * work.total():
                likeness[host] = (work & theirs).total(), -theirs.total()
    found: list[_Cost] = []
    for host in sorted(likeness, key=likeness.__getitem__, reverse=True):
        if sum(each.growth for each in found) < _RESEMBLANCE * guest.growth:
            found.append(host)
    return found
