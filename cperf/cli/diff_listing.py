"""One function of a diff as text: its changed loops, or all of its code, side by side."""

from __future__ import annotations

from itertools import groupby

from cperf.base.text import amount, plural, printable
from cperf.cli.terminal import BOLD, DIM, GREEN, RED, YELLOW
from cperf.comparing.alignment import align, align_loop
from cperf.comparing.loop_text import loop_source, place_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cperf.cli.diff_text import Plain
    from cperf.code.source_text import SourceText
    from cperf.comparing.alignment import Line, Row
    from cperf.comparing.changes import Change, Diff
    from cperf.comparing.loop_changes import LoopChange

_TEXT_WIDTH = 36
_STYLES = {"+": GREEN, "-": RED, "~": YELLOW}


def listings(
    writer: Plain, diff: Diff, changes: list[Change], text: SourceText | None, whole: bool
) -> Iterator[str]:
    """Without `whole`, it shows only changed loops if there are any, and no cold code."""
    for change in changes:
        yield from writer.heading(diff.headline(change.event, writer.name))
        yield from writer.finding(change, [], brief=False)
        for loop in change.changed_loops:
            yield ""
            yield from writer.loop(loop, 0)
            for caption, lines in loop_source(loop, text) if text else ():
                numbered = (f"{number:>6}  {line}" for number, line in lines)
                yield from ["", *writer.verbatim([f"{caption}:", *numbered])]
            yield ""
            yield from _side_by_side(writer, align_loop(loop), change.event, loop)
        yield ""
        rows = align(change) if whole or not change.changed_loops else []
        if rows:
            yield from [*_side_by_side(writer, rows, change.event, None, whole), ""]
        if not whole and (change.changed_loops or any(map(_is_cold, rows))):
            yield from ["--all shows the whole function.", ""]
    yield "Costs are means of a run. Trust blocks over instructions: samples skid."
    if not diff.has_repeats:
        yield diff.conclusion(diff.events)


def _is_cold(row: Row) -> bool:
    return all(line.is_cold and not line.heading for line in (row.base, row.new) if line)


def _side_by_side(
    writer: Plain, rows: list[Row], event: str, loop: LoopChange | None, whole: bool = False
) -> list[str]:
    def cells(line: Line | None, side: int) -> list[str]:
        if line is None:
            return [""] * 5
        costs = [amount(event, cost) if cost else "" for cost in (line.block_cost, line.cost)]
        place = place_of(line, loop, side)
        place, places[side] = "" if place == places[side] else place, place
        is_long = side == 0 and len(line.text) > _TEXT_WIDTH
        text = line.text[: _TEXT_WIDTH - 1] + "…" if is_long else line.text
        block = "0" if line.block_cost == 0 else costs[0]
        return [block, costs[1], place, f"{line.address:x}", text]

    if not rows:
        return []
    places = ["", ""]  # The last that each side showed.
    titles = ["block", "cost", "line", "address"]
    grid = [[*titles, "base", "", *titles, "new"]]
    styles: list[str | None] = []

    def add_note(old: str, new: str, style: str) -> None:
        grid.append([*[""] * 4, old, *[""] * 5, new])
        styles.append(style)

    for is_gap, group in groupby(rows, lambda row: not whole and _is_cold(row)):
        run = list(group)
        if is_gap and len(run) > 1:
            sizes = sum(bool(row.base) for row in run), sum(bool(row.new) for row in run)
            old, new = (f"⋮ {plural(size, 'instruction')}" if size else "" for size in sizes)
            add_note(old, new, DIM)
            places[:] = "", ""
            continue
        for row in run:
            old, new = (printable((line and line.heading) or "") for line in (row.base, row.new))
            if old or new:
                add_note(old, new, BOLD)
            mark = " " if row.same else "+" if not row.base else "-" if not row.new else "~"
            grid.append([*cells(row.base, 0), mark, *cells(row.new, 1)])
            styles.append(_STYLES.get(mark))
    kept = [n for n in range(len(grid[0])) if any(cells[n] for cells in grid[1:])]
    alignments = "".join(">>>><<>>>><"[n] for n in kept)
    return writer.listing([[cells[n] for n in kept] for cells in grid], alignments, styles)
