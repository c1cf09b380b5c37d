"""Which of a compiler's remarks bear on a loop's hot code, and how they read."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from cperf._core import HOT_SHARE
from cperf.base.short_names import short_name
from cperf.base.text import printable
from cperf.code.remark_files import NAME_WIDTH
from cperf.code.remarks import find_remarks
from cperf.errors import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.code.remarks import Remark
    from cperf.model.loops import Loop
    from cperf.model.parts import Function
    from cperf.model.profile import Profile


def hot_remarks(
    profile: Profile, path: str, wanted: Sequence[tuple[Function, Sequence[Loop]]]
) -> list[list[Remark]]:
    """As `remarks_for`, but a source loop with no more than 0.5% of any event gets none."""
    hot = [
        n
        for n, (_, loops) in enumerate(wanted)
        if sum(profile.share(loop.own) for loop in loops) > HOT_SHARE
    ]
    answers = dict(zip(hot, remarks_for(profile, path, [wanted[n] for n in hot]), strict=True))
    return [answers.get(n, []) for n in range(len(wanted))]


def remarks_for(
    profile: Profile, path: str, wanted: Sequence[tuple[Function, Sequence[Loop]]]
) -> list[list[Remark]]:
    """For each source loop: the verdicts on it, then those on its sampled calls, hottest first."""
    return list(map(sampled_remarks, wanted, all_remarks(profile, path, wanted)))


def sampled_remarks(
    loop: tuple[Function, Sequence[Loop]], remarks: Sequence[Remark]
) -> list[Remark]:
    heat = _samples_at_calls(*loop)
    calls = [r for r in remarks if r.kind == "not inlined" and heat.get((r.file, r.line))]
    calls.sort(key=lambda remark: -heat[remark.file, remark.line])
    return [remark for remark in remarks if remark.kind != "not inlined"] + calls


def all_remarks(
    profile: Profile, path: str, wanted: Sequence[tuple[Function, Sequence[Loop]]]
) -> list[list[Remark]]:
    """For each source loop, also those on calls that have no samples."""
    asked = [
        (_compiler_of(function), function.symbol or function.name, [loop.code for loop in loops])
        for function, loops in wanted
    ]
    answers = find_remarks(path, asked)
    if wanted and not any(answers):
        cause = "either the vectorizer was off, or they are not of this build"
        if not any(loop.source for _, loops in wanted for loop in loops):
            cause = "build with -g, to give them lines"
        elif compilers := sorted({compiler for compiler, _, _ in asked if compiler}):
            cause += f", which is by {' and '.join(compilers)}"
        warn([f"no remark in {path} is about these loops; {cause}"])
    if any(own and not compiler for (compiler, _, _), own in zip(asked, answers, strict=True)):
        doubt = "the profile doesn't name its compiler, as no saved one does"
        warn([f"{doubt}; check that the remarks in {path} are of this build"])
    names = {f.symbol: short_name(f.name, NAME_WIDTH) for f in profile.all_functions if f.symbol}

    def demangled(remark: Remark) -> Remark:
        text = re.sub(r"\b_[ZR][\w$.]*\w", lambda found: names.get(found[0], found[0]), remark.text)
        return replace(remark, text=text)

    return [list(map(demangled, remarks)) for remarks in answers]


def _compiler_of(function: Function) -> str | None:
    """A saved profile has no producers. Only LLVM notes checksums of files, if not always."""
    sources = list(filter(None, function.listing.sources))
    if producer := next((source.producer for source in sources if source.producer), None):
        return "gcc" if producer.startswith("GNU") else "clang"
    return "clang" if any(source.checksum for source in sources) else None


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


def sentences(remarks: Sequence[Remark]) -> list[str]:
    """One loop's remarks. Its verdicts differ in line if inner loops were unrolled into it."""
    verdict_lines = {remark.line for remark in remarks if remark.kind != "not inlined"}

    def sentence(remark: Remark) -> str:
        if remark.kind == "not inlined":
            return f"{remark.kind} at {os.path.basename(remark.file)}:{remark.line}: {remark.text}"
        text = remark.text if remark.kind in remark.text else f"{remark.kind}: {remark.text}"
        return f"line {remark.line}: {text}" if len(verdict_lines) > 1 else text

    return list(dict.fromkeys(printable(sentence(remark)) for remark in remarks))
