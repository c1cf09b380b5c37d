"""What differs between two builds of a loop, in sentences. Each says only what the code shows."""

from __future__ import annotations

import re

from cperf.base.short_names import short_name
from cperf.base.text import plural
from cperf.comparing.code_facts import call_facts, count_facts
from cperf.comparing.words import SIDES, listed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cperf.code.remarks import Remark
    from cperf.comparing.loop_matching import SourceLoop, Version

_MOST_REMARKS = 4


def loop_facts(base: SourceLoop, new: SourceLoop) -> Iterator[str]:
    """Counts are those of the version that has the most samples."""
    old, fresh = base.all_versions, new.all_versions
    for side, loop in enumerate((base, new)):
        if not loop.samples:
            yield f"its counterpart in the {SIDES[side]} build, at {loop.place}, has no samples"
            return
    is_elsewhere = base.function != new.function
    is_other = (
        base.place != new.place
        if new.replaces_another
        else is_elsewhere and not old[0].is_same(fresh[0])
    )
    if is_other and base.frame:
        where = f", in {short_name(base.function)}" if is_elsewhere else ""
        yield f"takes the place of the loop at {base.place}{where}"
    widths = old[0].vector_bits, fresh[0].vector_bits
    if widths[0] != widths[1]:
        yield _width_fact(*widths, old, fresh)
    for side, loop in enumerate((base, new)):
        if inner := [each for each in loop.inner if each.samples]:
            yield f"has an inner loop at {inner[0].place} in the {SIDES[side]} build only"
        if beside := [each.place for each in loop.beside if each.samples]:
            yield f"includes the loop at {listed(beside)} in the {SIDES[side]} build"
    yield from call_facts(old, fresh)
    if old[0] in base.versions and fresh[0] in new.versions:
        yield from count_facts(old[0], fresh[0], widths[0] == widths[1])


def _width_fact(before: int, now: int, old: list[Version], fresh: list[Version]) -> str:
    def has(versions: list[Version], bits: int) -> bool:
        return bits > 0 and any(version.vector_bits == bits for version in versions)

    was, current = (f"{bits}-bit vector code" if bits else "scalar" for bits in (before, now))
    if has(fresh, before) and before > now:
        return f"was {was}, now {current}; a {before}-bit version is still there, but runs less"
    if has(old, now) and now > before:
        return f"was {was}, now {current}; a {now}-bit version was there, but ran less"
    return f"was {was}, now {current}"


def remark_facts(
    sampled: Sequence[Sequence[Remark]], said: Sequence[Sequence[Remark]]
) -> Iterator[str]:
    """Each build's remarks on its sampled code, but for those that are among all the other's."""

    def key(remark: Remark) -> tuple[str, str]:
        """gcc's numbers for values and nodes mean nothing."""
        return remark.kind, re.sub(r"(?<=[_/.])\d+\b|(?<=cost=)-?\d+", "", remark.text)

    for side, own in enumerate(sampled):
        shared = set(map(key, said[1 - side]))
        differing = [*{key(each): each for each in own if key(each) not in shared}.values()]
        for remark in differing[:_MOST_REMARKS]:
            kind = "" if remark.kind in remark.text else f"{remark.kind}: "
            yield f"remark in the {SIDES[side]} build: {kind}{remark.text}"
        if len(differing) > _MOST_REMARKS:
            more = plural(len(differing) - _MOST_REMARKS, "more remark")
            yield f"{more} in the {SIDES[side]} build"
