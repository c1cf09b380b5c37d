"""What differs between two builds of a loop, in sentences. Each says only what the code shows."""

from __future__ import annotations

import os
import re

from cperf.base.text import plural, short_name
from cperf.comparing.keys import match_key
from cperf.comparing.shapes import shape
from cperf.comparing.units import SIDES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cperf.code.remarks import Remark
    from cperf.comparing.loop_matching import SourceLoop, Version

_COUNTS = {
    "instructions": "instruction",
    "divisions": "division",
    "stack_loads": "stack load",
    "stack_stores": "stack store",
}
_MOST_NAMES = 3
_MOST_REMARKS = 4


def versions_of(loop: SourceLoop) -> list[Version]:
    """With those of the inner loops that count as part of it, the hottest first."""
    every = [version for each in (loop, *loop.inner) for version in each.versions]
    return sorted(every, key=lambda version: -version.samples)


def has_same_code(base: SourceLoop, new: SourceLoop) -> bool:
    """Whether the versions that ran most differ in nothing but addresses."""
    old, fresh = (versions_of(loop)[0] for loop in (base, new))
    return _shapes(old) == _shapes(fresh)


def has_same_calls(base: SourceLoop, new: SourceLoop) -> bool:
    return _callees(versions_of(base)).keys() == _callees(versions_of(new)).keys()


def _shapes(version: Version) -> list[str]:
    return [*(shape(text).partition("<")[0] for text in version.texts), *_callees([version])]


def loop_facts(base: SourceLoop | None, new: SourceLoop | None) -> Iterator[str]:
    """Counts are those of the version that has the most samples."""
    if not base or not new:
        yield f"no such loop was found in the {SIDES[bool(base)]} build"
        return
    old, fresh = versions_of(base), versions_of(new)
    widths = old[0].code.vector_bits, fresh[0].code.vector_bits
    if widths[0] != widths[1]:
        yield _width_fact(*widths, old, fresh)
    for side, loop in enumerate((base, new)):
        if inner := [each for each in loop.inner if each.samples]:
            frame = inner[0].frame
            place = f" at {os.path.basename(frame.file or '?')}:{frame.line}" if frame else ""
            yield f"includes an inner loop{place} that only the {SIDES[side]} build has"
    for words, these, others in ("now calls", fresh, old), ("no longer calls", old, fresh):
        known = _callees(others)
        if names := [name for key, name in _callees(these[:1]).items() if key not in known]:
            more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
            yield f"{words} {', '.join(names[:_MOST_NAMES])}{more}"
    if old[0] in base.versions and fresh[0] in new.versions:
        for fact, noun in _COUNTS.items():
            before, now = getattr(old[0].code, fact), getattr(fresh[0].code, fact)
            # An iteration of another width does another amount of work.
            is_comparable = widths[0] == widths[1] or (fact != "instructions" and not before * now)
            if before != now and is_comparable:
                had = plural(before, noun) if before else f"no {noun}s"
                yield f"had {had}, now {now or 'none'}"


def _width_fact(before: int, now: int, old: list[Version], fresh: list[Version]) -> str:
    def has(versions: list[Version], bits: int) -> bool:
        return bits > 0 and any(version.code.vector_bits == bits for version in versions)

    was, current = (f"{bits}-bit vector code" if bits else "scalar" for bits in (before, now))
    if has(fresh, before) and before > now:
        return f"was {was}, now {current}; a {before}-bit version is still there, but runs less"
    if has(old, now) and now > before:
        return f"was {was}, now {current}; a {now}-bit version was there, but ran less"
    return f"was {was}, now {current}"


def _callees(versions: Sequence[Version]) -> dict[str, str]:
    """A key for each, and its name to show. Nameless code has another name in each build."""
    return {
        match_key(name) if is_named else "": short_name(name)
        if is_named
        else "code that the listing doesn't name"
        for version in versions
        for called in version.code.calls.values()
        for name in [called or ""]
        for is_named in [name and not name.startswith("sub_")]
    }


def remark_facts(base: Sequence[Remark], new: Sequence[Remark]) -> Iterator[str]:
    """The remarks that only one build has. gcc's numbers for values and nodes mean nothing."""
    sides = [
        {(r.kind, re.sub(r"(?<=[_/.])\d+\b|(?<=cost=)-?\d+", "", r.text)): r for r in remarks}
        for remarks in (base, new)
    ]
    for side, own in enumerate(sides):
        differing = [remark for key, remark in own.items() if key not in sides[1 - side]]
        for remark in differing[:_MOST_REMARKS]:
            kind = "" if remark.kind in remark.text else f"{remark.kind}: "
            yield f"remark in the {SIDES[side]} build: {kind}{remark.text}"
        if len(differing) > _MOST_REMARKS:
            more = plural(len(differing) - _MOST_REMARKS, "more remark")
            yield f"{more} in the {SIDES[side]} build"
