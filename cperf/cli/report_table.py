"""`report`'s table as text: the figures, and what a layout says beside them."""

from __future__ import annotations

from cperf.base.text import amount, is_clock, plural, printable
from cperf.cli.terminal import (
    CYAN,
    DIM,
    INLINED_IN,
    cut_name,
    fit,
    heat,
    paint,
    table,
    terminal_width,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from cperf.model.profile import Profile
    from cperf.model.tables import Counted

    #: The headings of the columns of text, all that may get a row, and what makes an event's row.
    Layout = tuple[list[str], Sequence[Counted], Callable[[Any, str], "Row"]]

# Where source text follows: the most that a name gets, and the least that is worth it for the text.
_NAME_WIDTH, _SOURCE_WIDTH = 72, 32


class Row:
    """The cells that follow a row's figures, its source text, and lines to go under it."""

    def __init__(self, cells: list[str], source: str = "", notes: Sequence[str] = ()) -> None:
        self.cells = list(map(printable, cells))
        self.source = source
        self.notes = notes


def is_plain(keys: list[str]) -> bool:
    """Whether the rows are parts that a profile has at hand."""
    return {*keys} <= {"binary", "function"}


def _leading(ranked: list[Any], options: Namespace) -> list[Any]:
    if is_plain(options.by):
        return ranked[: options.top or None]
    from cperf.model.groups import in_order

    return in_order(ranked, options.by, options.top)


def event_lines(profile: Profile, event: str, layout: Layout, options: Namespace) -> Iterator[str]:
    headings, parts, describe = layout
    total = profile.period.get(event, 0)
    samples = profile.samples[event]
    inclusive = options.children and profile.inclusive(event, by_binary=options.by == ["binary"])
    cost = inclusive or {part: part.period.get(event, 0) for part in parts if event in part.samples}
    parts = sorted((part for part in parts if part in cost), key=lambda part: -cost[part])
    shown = _leading(parts, options)

    def cells(samples: int, period: int) -> list[str]:
        return [f"{period / (total or 1):.2%}", f"{samples:,}", amount(event, period)]

    unit = "time" if is_clock(event) else "period"
    figures = [["self" if inclusive else "share", "samples", unit]]
    owns = [(part.samples.get(event, 0), part.period.get(event, 0)) for part in shown]
    figures += (cells(*own) for own in owns)
    rows = [Row(headings), *(describe(part, event) for part in shown)]
    if rest := samples - sum(own[0] for own in owns):
        noun = _noun(options.by)
        has_all = sum(part.samples.get(event, 0) for part in parts) == samples
        others = plural(len(parts) - len(shown), f"other {noun}") if has_all else f"other {noun}s"
        figures.append(cells(rest, total - sum(own[1] for own in owns)))
        rows.append(Row([""] * (len(headings) - 1) + [f"({others})"]))
    if inclusive:
        column = ["total", *(f"{inclusive[part] / total:.2%}" for part in shown), ""]
        figures = [[first, *row] for first, row in zip(column, figures, strict=False)]

    styles = [DIM, *(heat(cost[part] / (total or 1) / 2) for part in shown), DIM]
    yield from _table_lines(figures, rows, styles)


def _noun(keys: list[str]) -> str:
    """What a row is."""
    has_one_kind = len(keys) == 1 or is_plain(keys)
    is_noun = keys[-1] in ("function", "binary", "thread", "line")
    return keys[-1] if has_one_kind and is_noun else "row"


def _table_lines(
    figures: list[list[str]], rows: list[Row], styles: list[str | None]
) -> Iterator[str]:
    """Source text goes beside its row or, if a terminal has no room there, under it."""
    grid = [[*own, *row.cells] for own, row in zip(figures, rows, strict=True)]
    has_source = any(row.source or INLINED_IN in row.cells[-1] for row in rows)
    for cells in grid if has_source else ():
        cells[-1] = cut_name(cells[-1], _NAME_WIDTH)
    alignments = ">" * len(figures[0]) + "<" * len(rows[0].cells)
    lines = table(grid, alignments, _NAME_WIDTH * 2 // 3) if has_source else table(grid, alignments)
    width = max(map(len, lines)) + 2
    is_beside = not 0 < terminal_width() < width + _SOURCE_WIDTH
    for line, row, style in zip(lines, rows, styles, strict=False):
        if row.source and is_beside:
            beside = fit(f"{'':{width}}{row.source}")[len(line) :]
            yield paint(line, style) + paint(beside, CYAN)
        else:
            yield paint(fit(line), style)
            if row.source:
                yield paint(fit(f"{'':8}{row.source}"), CYAN)
        yield from (f"{'':8}{note}" for note in row.notes)
