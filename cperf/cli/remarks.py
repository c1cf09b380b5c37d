"""--remarks: which of a compiler's remarks bear on a loop's hot code, and how they are shown."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from cperf.base.text import plural, printable, short_name
from cperf.cli.terminal import say
from cperf.code.remarks import find_remarks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.code.remarks import Remark
    from cperf.model.loops import Loop
    from cperf.model.parts import Function
    from cperf.model.profile import Profile

_MAX_SHOWN = 5


def remarks_for(
    profile: Profile, path: str, wanted: Sequence[tuple[Function, Sequence[Loop]]]
) -> list[list[Remark]]:
    """For each source loop: the verdicts on it, then those on its sampled calls, hottest first."""
    answers = find_remarks(
        path, [(f.symbol or f.name, [loop.code for loop in loops]) for f, loops in wanted]
    )
    if wanted and not any(answers):
        has_lines = any(loop.source for _, loops in wanted for loop in loops)
        cause = "are they of this build?" if has_lines else "build with -g, to give them lines"
        say(f"no remark in {path} is about these loops; {cause}")
    names = {f.symbol: short_name(f.name) for f in profile.all_functions if f.symbol}

    def demangled(remark: Remark) -> Remark:
        text = re.sub(r"\b_[ZR][\w$.]*\w", lambda found: names.get(found[0], found[0]), remark.text)
        return replace(remark, text=text)

    chosen = []
    for (function, loops), remarks in zip(wanted, answers, strict=True):
        heat = _samples_at_calls(function, loops)
        calls = [r for r in remarks if r.kind == "not inlined" and heat.get((r.file, r.line))]
        calls.sort(key=lambda remark: -heat[remark.file, remark.line])
        verdicts = [remark for remark in remarks if remark.kind != "not inlined"]
        chosen.append(list(map(demangled, verdicts + calls)))
    return chosen


def _samples_at_calls(function: Function, loops: Sequence[Loop]) -> dict[tuple[str, int], int]:
    """For the line of each call, the samples of its basic block."""
    listing = function.listing
    heat: dict[tuple[str, int], int] = {}
    for loop in loops:
        calls = loop.code.calls
        for block in loop.code.blocks if calls else ():
            samples = sum(sum(listing.samples[row].values()) for row in block)
            for source in filter(None, [listing.sources[row] for row in block if row in calls]):
                heat[source.file, source.line] = heat.get((source.file, source.line), 0) + samples
    return heat


def remark_lines(remarks: Sequence[Remark]) -> list[str]:
    lines = [printable(_worded(remark)) for remark in remarks]
    if len(lines) > _MAX_SHOWN + 1:
        more = plural(len(lines) - _MAX_SHOWN, "more remark")
        lines[_MAX_SHOWN:] = [f"({more}, which `report --format json` has)"]
    return lines


def _worded(remark: Remark) -> str:
    if remark.kind == "not inlined":
        return f"{remark.kind} at {os.path.basename(remark.file)}:{remark.line}: {remark.text}"
    return remark.text if remark.kind in remark.text else f"{remark.kind}: {remark.text}"
