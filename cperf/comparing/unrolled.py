"""The code of a source loop in a build that made no loop of it, as when it is fully unrolled."""

from __future__ import annotations

from cperf.comparing.code_facts import Code
from cperf.comparing.keys import stem

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from cperf.comparing.loop_matching import SourceLoop
    from cperf.comparing.units import Body

_MOST = 3 / 4


def unrolled(loop: SourceLoop, bodies: Sequence[Body]) -> list[Code]:
    """The instructions in the other build's `bodies` that are on its lines, and in no loop."""
    if not loop.frame:
        return []
    ours = _lines_of(loop.function, {version.body for version in loop.versions})
    theirs = _lines_of(loop.function, bodies)
    if (shift := line_shift(ours, theirs)) is None:
        return []
    # Lines above a loop are those of its variables.
    wanted = {
        (function, loop.frame.line + offset + shift)
        for function, offset in loop.own_lines
        if function == loop.function and offset >= 0
    }
    found = []
    for body in bodies:
        looped = {row for each in body.function.loops for row in each.code.rows}
        rows = [
            row
            for row, source in enumerate(body.function.listing.sources)
            if source and row not in looped and body.owns(source.inline_chain)
            if any((stem(f.function or ""), f.line) in wanted for f in source.inline_chain)
        ]
        if rows:
            found.append(Code(body, rows))
    # Less than one iteration is what was hoisted from some loop, or a namesake line.
    return found if sum(len(code.rows) for code in found) >= len(loop.versions[0].rows) / 2 else []


def line_shift(ours: set[int], theirs: set[int]) -> int | None:
    """How much further down a function's lines are in the other build, if most of them agree."""
    if not ours or not theirs:
        return None
    # One of its ends may have been edited.
    shifts = 0, min(theirs) - min(ours), max(theirs) - max(ours)
    shared = {shift: len({line + shift for line in ours} & theirs) for shift in shifts}
    shift = max(shared, key=shared.__getitem__)
    return shift if shared[shift] >= _MOST * min(len(ours), len(theirs)) else None


def _lines_of(function: str, bodies: Iterable[Body]) -> set[int]:
    return {
        frame.line
        for body in bodies
        for frame in body.frames()
        if frame.line and stem(frame.function or "") == function
    }
