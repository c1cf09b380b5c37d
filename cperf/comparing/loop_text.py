"""The source text of a loop that changed."""

from __future__ import annotations

import os

from cperf.base.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.code.source_text import SourceText
    from cperf.comparing.alignment import Line
    from cperf.comparing.loop_changes import LoopChange
    from cperf.comparing.loop_matching import SourceLoop

_MOST_LINES = 12


def loop_source(change: LoopChange, text: SourceText) -> list[tuple[str, list[tuple[int, str]]]]:
    """A caption and numbered lines, for each build whose text is at hand and is not the other's."""
    base, new = change.pair.sides
    # After an edit and a rebuild, the file is no longer the base's.
    is_one_file = base and new and base.frame and new.frame and base.frame.file == new.frame.file
    old, fresh = (
        _excerpt(loop, text) if loop else None for loop in (None if is_one_file else base, new)
    )
    if old and fresh and old[1] == fresh[1]:
        old = None
    return [
        (f"{found[0]}, in the {side} build", found[1])
        for side, found in (("base", old), ("new", fresh))
        if found
    ]


def _excerpt(loop: SourceLoop, text: SourceText) -> tuple[str, list[tuple[int, str]]] | None:
    source = loop.versions[0].loop.source
    if not source or not loop.frame:
        return None
    below = [
        offset
        for each in (loop, *loop.inner)
        for function, offset in each.lines(loop.frame)
        if function == loop.function and 0 < offset < 4 * _MOST_LINES
    ]
    last = min(loop.frame.line + max(below, default=0), source.line + _MOST_LINES - 1)
    file = text.file(source.file, source.checksum, source.built)
    lines = file.lines(source.line, last)
    indent = min((len(line) - len(line.lstrip()) for line in lines if line), default=0)
    name = printable(os.path.basename(source.file))
    caption = f"{name} ({file.problem})" if file.problem else name
    numbered = list(enumerate((line[indent:] for line in lines), source.line))
    return (caption, numbered) if lines else None


def place_of(line: Line, change: LoopChange | None, side: int) -> str:
    """An instruction's file and line or, in a loop, its line in the function that has the loop."""
    loop = change.pair.sides[side] if change else None
    chain = line.source.inline_chain if line.source else ()
    if loop and loop.frame:
        return next((str(f.line or "") for f in chain if f.function == loop.frame.function), "")
    if chain and chain[0].line:
        return printable(f"{os.path.basename(chain[0].file or '?')}:{chain[0].line}")
    return ""
