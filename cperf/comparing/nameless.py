"""Summing code that can't be matched across builds, because one of them has no names for it."""

from __future__ import annotations

from cperf.base.text import plural
from cperf.comparing.statistics import FEWEST_SAMPLES
from cperf.comparing.words import SIDES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.comparing.units import Unit

NAME = "[unmatched code]"
#: Named functions join the sum if the other build's nameless code is at least this part of them.
_MAY_BE_THEM = 1 / 4


def sum_nameless(units: list[Unit], event: str) -> None:
    """`units` are those of one program. Left apart, each would seem to be new or gone."""
    nameless: list[list[Unit]] = [[], []]
    named: list[list[Unit]] = [[], []]
    for unit in units:
        has = unit.has_samples(0), unit.has_samples(1)
        if unit.members and has[0] != has[1]:
            is_nameless = unit.kind in ("nameless", "unknown")
            (nameless if is_nameless else named)[has[1]].append(unit)
    if sum(sum(unit.samples(event)) for own in nameless for unit in own) < FEWEST_SAMPLES:
        return
    if not units[0].match.program.was_rebuilt and not _has_other_symbols(nameless, named):
        return

    def cost(own: list[Unit]) -> float:
        return sum(sum(side) / len(side) for unit in own for side in unit.periods(event))

    side = int(cost(nameless[1]) > cost(nameless[0]))
    chosen = nameless[0] + nameless[1]
    if cost(nameless[side]) - cost(nameless[1 - side]) >= _MAY_BE_THEM * cost(named[1 - side]):
        chosen += named[1 - side]
    if len(chosen) > len(nameless[side]):
        first, *others = chosen
        for other in others:
            first.absorb(other)
        which = "neither build has" if all(nameless) else f"the {SIDES[side]} build has no"
        first.title = NAME
        first.facts = [f"the sum of {plural(len(chosen), 'function')}, as {which} names for them"]


def _has_other_symbols(nameless: list[list[Unit]], named: list[list[Unit]]) -> bool:
    """Whether one side of a single build lacks its file, or its symbols."""
    for side in 0, 1:
        known = {each.address for unit in named[1 - side] for each in unit.functions(1 - side)}
        for function in (each for unit in nameless[side] for each in unit.functions(side)):
            if function.kind == "unknown" or function.address in known:
                return True
    return False
