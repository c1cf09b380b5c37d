"""A diff as plain text, Markdown and JSON."""

from __future__ import annotations

import re
from math import inf

from cperf._core import HOT_SHARE
from cperf.base.text import plural, printable
from cperf.cli.terminal import BOLD, DIM, GREEN, RED, YELLOW, fit, paint, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cperf.comparing.alignment import Line
    from cperf.comparing.changes import Change, Diff
    from cperf.comparing.statistics import Comparison

DEFAULT_ROWS = 20
_TEXT_WIDTH = 44
_STYLES = {"regressed": RED, "improved": GREEN, "noise": DIM}


def _worth_showing(changes: list[Change], total: float) -> list[Change]:
    """All that are real, and then the hottest of the rest, in their order."""
    hot = sorted(changes, key=lambda change: -max(change.base, change.new))[:DEFAULT_ROWS]
    chosen = {change for change in hot if max(change.base, change.new) > HOT_SHARE * total}
    return [change for change in changes if change.verdict != "noise" or change in chosen]


def _cells(change: Comparison) -> list[str]:
    return [
        change.verdict,
        change.describe(),
        change.describe_interval(),
        f"{change.base:,.0f}",
        f"{change.new:,.0f}",
    ]


class Plain:
    def __init__(self, may_paint: bool) -> None:
        self.may_paint = may_paint

    def paint(self, text: str, style: str | None) -> str:
        return paint(fit(text), style) if self.may_paint else text

    def name(self, text: str) -> str:
        return printable(text)

    def heading(self, text: str) -> list[str]:
        return [self.paint(text, BOLD)]

    def table(self, grid: list[list[str]], alignments: str, styles: list[str | None]) -> list[str]:
        lines = zip(table(grid, alignments), [DIM, *styles], strict=True)
        return [self.paint(line, style) for line, style in lines]

    def listing(
        self, grid: list[list[str]], alignments: str, styles: list[str | None]
    ) -> list[str]:
        return Plain.table(self, grid, alignments, styles)

    def changes(self, changes: list[Change]) -> list[str]:
        grid = [["verdict", "change", "95% interval", "base", "new", "binary", "function"]]
        grid += ([*_cells(c), self.name(c.binary), self.name(c.name)] for c in changes)
        return self.table(grid, "<>>>><<", [_STYLES.get(change.verdict) for change in changes])

    def summary(self, diff: Diff, events: list[str], top: int | None) -> Iterator[str]:
        for event in events:
            base, new = diff.totals(event)
            yield from self.heading(diff.headline(event, self.name))
            changes = [change for change in diff.changes if change.event == event]
            shown = (
                _worth_showing(changes, max(base, new)) if top is None else changes[: top or None]
            )
            yield from self.changes(shown)
            if rest := len(changes) - len(shown):
                yield from ["", f"{plural(rest, 'smaller change')} not shown; --top 0 shows all."]
            if (pooled := diff.pooled[event]) and pooled.stands_out:
                few = plural(sum(change.is_pooled for change in changes), "function")
                yield from ["", f"{few} with few samples, together: {pooled.summary()}"]
            yield ""
        yield diff.conclusion(events)

    def listings(self, diff: Diff, changes: list[Change]) -> Iterator[str]:
        from cperf.comparing.alignment import align

        for event in dict.fromkeys(change.event for change in changes):
            yield from [diff.headline(event, self.name), ""]
        for change in changes:
            yield from self.heading(f"{self.name(change.name)}: {self.name(change.event)}")
            yield from self.changes([change])
            yield ""
            grid = [["block", "cost", "address", "base", "", "block", "cost", "address", "new"]]
            styles: list[str | None] = []
            for row in align(diff, change):
                headings = [
                    printable((line and line.heading) or "") for line in (row.base, row.new)
                ]
                if any(headings):
                    grid.append(["", "", "", headings[0], "", "", "", "", headings[1]])
                    styles.append(BOLD)
                mark = " " if row.same else "+" if not row.base else "-" if not row.new else "~"
                grid.append(
                    [*_line_cells(row.base, _TEXT_WIDTH), mark, *_line_cells(row.new, None)]
                )
                styles.append({"+": GREEN, "-": RED, "~": YELLOW}.get(mark))
            yield from self.listing(grid, ">>><<>>><", styles)
            yield ""
        yield "Costs are mean periods of a run. Trust blocks over instructions: samples skid."
        if not diff.has_repeats:
            yield diff.conclusion(diff.events)


def _line_cells(line: Line | None, width: int | None) -> list[str]:
    if line is None:
        return [""] * 4
    block = "" if line.block_cost is None else f"{line.block_cost:,.0f}"
    text = line.text if width is None or len(line.text) <= width else line.text[: width - 1] + "…"
    return [block, f"{line.cost:,.0f}" if line.cost else "", f"{line.address:x}", text]


class Markdown(Plain):
    def __init__(self) -> None:
        super().__init__(may_paint=False)

    def name(self, text: str) -> str:
        """As code, in which nothing is markup, a link or a mention."""
        text = printable(text).replace("\\|", "\\x5c|").replace("|", "\\|")
        fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
        space = " " * ("`" in text)
        return f"{fence}{space}{text}{space}{fence}"

    def heading(self, text: str) -> list[str]:
        return [f"### {text}", ""]

    def table(self, grid: list[list[str]], alignments: str, styles: list[str | None]) -> list[str]:
        rule = [":--" if alignment == "<" else "--:" for alignment in alignments]
        return [f"| {' | '.join(row)} |" for row in (grid[0], rule, *grid[1:])]

    def listing(
        self, grid: list[list[str]], alignments: str, styles: list[str | None]
    ) -> list[str]:
        return ["    " + line for line in table(grid, alignments)]


def figures(row: Comparison) -> dict[str, object]:
    """What JSON says of any row. It has no infinity."""
    fields = "base", "new", "ratio", "significant", "verdict"
    interval = row.interval and [end if end < inf else None for end in row.interval]
    return {field: getattr(row, field) for field in fields} | {"interval": interval}


def as_json(diff: Diff, changes: list[Change], with_listings: bool) -> bytes:
    import json

    def line(each: Line | None) -> dict[str, object] | None:
        return {name: getattr(each, name) for name in each.__slots__} if each else None

    def entry(change: Change) -> dict[str, object]:
        result = {
            "name": change.name,
            "binary": change.binary,
            "event": change.event,
            **figures(change),
        }
        result["base_functions"] = sorted({function.name for function in change.base_functions})
        result["new_functions"] = sorted({function.name for function in change.new_functions})
        if with_listings:
            from cperf.comparing.alignment import align

            result["listing"] = [
                {"same": row.same, "base": line(row.base), "new": line(row.new)}
                for row in align(diff, change)
            ]
        return result

    document = {
        "totals": {event: figures(whole) for event, whole in diff.whole.items()},
        "runs": {"base": len(diff.base), "new": len(diff.new)},
        "conclusion": diff.conclusion(diff.events),
        "pooled": {event: figures(pool) for event, pool in diff.pooled.items() if pool},
        "changes": [entry(change) for change in changes],
    }
    return json.dumps(document, indent=1).encode() + b"\n"
