"""Tables in HTML, which Jupyter shows in place of a repr."""

from __future__ import annotations

from html import escape

from cperf.base.short_names import short_name
from cperf.base.text import amount, is_clock, plural, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.model.tables import Counted

#: How many rows a table shows.
TOP = 15


def html_table(
    caption: str, headings: Sequence[str], rows: Sequence[Sequence[str]], figures: int
) -> str:
    """The first `figures` columns are aligned to the right."""

    def line(tag: str, cells: Sequence[str]) -> str:
        sides = ["right"] * figures + ["left"] * (len(cells) - figures)
        return "".join(
            f'<{tag} style="text-align: {side}">{_text(short_name(cell))}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )

    body = "".join(f"<tr>{line('td', cells)}</tr>" for cells in rows)
    head = f"<thead><tr>{line('th', headings)}</tr></thead>"
    table = f'<table class="tex2jax_ignore mathjax_ignore">{head}<tbody>{body}</tbody></table>'
    return paragraph(caption) + table


def paragraph(text: str) -> str:
    return f'<p class="tex2jax_ignore mathjax_ignore">{_text(text)}</p>'


def _text(text: str) -> str:
    return escape(printable(text))


def hottest_table(whole: Counted, parts: Sequence[tuple[Counted, str, str]], event: str) -> str:
    """Each part comes with the names of its binary and its function."""
    total = whole.period.get(event, 0)
    own = [
        (p.period.get(event, 0), p.samples[event], binary, name)
        for p, binary, name in parts
        if event in p.samples
    ]
    own.sort(key=lambda row: -row[0])
    if rest := own[TOP:]:
        others = f"({plural(len(rest), 'other function')})"
        own[TOP:] = [(sum(row[0] for row in rest), sum(row[1] for row in rest), "", others)]
    rows = [
        [f"{period / (total or 1):.2%}", f"{samples:,}", amount(event, period), binary, name]
        for period, samples, binary, name in own
    ]
    unit = "time" if is_clock(event) else "period"
    caption = f"{event}: {plural(whole.samples[event], 'sample')}, {unit} {amount(event, total)}"
    return html_table(caption, ["share", "samples", unit, "binary", "function"], rows, 3)
