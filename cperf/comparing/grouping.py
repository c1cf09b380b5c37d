"""Making a diff's units from its compiled functions.

Each starts as a unit, once moves.py has followed it from one binary to another. inlining.py then
gives it the code that was inlined from it, joining.py sums the units between which cost may have
moved unseen, and nameless.py those that can't be matched.
"""

from __future__ import annotations

from cperf.comparing.moves import join_moved, join_stubs
from cperf.comparing.nameless import sum_nameless
from cperf.comparing.units import Unit
from cperf.errors import ToolError, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.comparing.matching import Match
    from cperf.model.profile import Profile


def find_units(matches: list[Match], sides: Sequence[Sequence[Profile]], event: str) -> list[Unit]:
    """`event` is the one whose counts tell where cost has moved."""
    units = [Unit(match) for match in join_moved(matches, event)]
    programs: dict[object, list[Unit]] = {}
    for unit in units:
        programs.setdefault(unit.match.program, []).append(unit)
    if rebuilt := [own for own in programs.values() if own[0].match.program.was_rebuilt]:
        from cperf.comparing.inlining import follow_inlining
        from cperf.comparing.joining import join_units

        total = min(run.period[event] for side in sides for run in side)
        try:
            with_lines = follow_inlining(rebuilt, units, sides)
            for own in rebuilt:
                join_units(own, units, event, with_lines, total)
        except ToolError as error:
            warn([f"cost that inlining only moved may show as a change: {error}"])
    join_stubs(units)
    for own in programs.values():
        if own[0].match.program.is_in_both:
            sum_nameless(own, event)
    return [unit for unit in units if unit.members]
