"""A diff as plain text, Markdown and JSON."""

from __future__ import annotations

import re
from itertools import accumulate, groupby
from math import inf

from cperf._core import HOT_SHARE
from cperf.base.short_names import short_name
from cperf.base.text import amount, plural, printable
from cperf.cli.terminal import BOLD, DIM, GREEN, RED, fit, paint, table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cperf.comparing.alignment import Line, Row
    from cperf.comparing.changes import Change, Diff
    from cperf.comparing.loop_changes import LoopChange
    from cperf.comparing.statistics import Comparison

DEFAULT_ROWS = 20
#: How many changes are explained above the table, and with how many facts and parts each.
_FINDINGS, _FACTS, _PARTS = 10, 5, 3
_NAME_WIDTH = 60
_PLAIN_WORD = re.compile(r"([a-zµ0-9'-]+|\(inlined\)|\d[\d.,]*[%x]?)[,;:]?")
VERDICT_STYLES = {"regressed": RED, "improved": GREEN, "noise": DIM}


def _worth_showing(changes: list[Change], total: float) -> list[Change]:
    """All that are real, and then the hottest of the rest, in their order."""
    hot = sorted(changes, key=lambda change: -max(change.base, change.new))[:DEFAULT_ROWS]
    chosen = {change for change in hot if max(change.base, change.new) > HOT_SHARE * total}
    return [change for change in changes if change.verdict != "noise" or change in chosen]


def _cells(change: Change) -> list[str]:
    return [
        change.verdict,
        change.describe(),
        "too few samples" if change.is_pooled else change.describe_interval(),
        amount(change.event, change.base),
        amount(change.event, change.new),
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

    def gap(self, *, after_heading: bool) -> list[str]:
        """What sets a table off from the lines above it."""
        return [""]

    def item(self, depth: int, text: str, style: str | None = None) -> str:
        """It may wrap, as its end says the most."""
        return "  " * depth + (paint(text, style) if self.may_paint else text)

    def sentence(self, text: str) -> str:
        return printable(text)

    def verbatim(self, lines: list[str]) -> list[str]:
        return lines

    def finding(self, change: Change, loops: list[LoopChange], brief: bool = True) -> Iterator[str]:
        """If it is `brief`, it has only the first few facts, loops and changed callers."""

        def some(noun: str, entries: list[list[str]], most: int) -> Iterator[str]:
            shown = entries[:most] if brief else entries
            yield from (line for entry in shown for line in entry)
            if rest := len(entries) - len(shown):
                yield self.item(1, f"and {plural(rest, f'more {noun}')}; see --function")

        name = self.name(short_name(change.name, _NAME_WIDTH))
        yield self.item(0, f"{name}: {change.summary()}", VERDICT_STYLES.get(change.verdict))
        yield from some("fact", [[self.item(1, self.sentence(f))] for f in change.facts], _FACTS)
        yield from some("loop", [list(self.loop(loop, 1)) for loop in loops], _PARTS)
        callers = [c for c in change.callers if c.stands_out or not (brief or c.is_pooled)]
        yield from some("caller", [[self.item(1, c.headline(self.name))] for c in callers], _PARTS)

    def loop(self, loop: LoopChange, depth: int) -> Iterator[str]:
        yield self.item(depth, loop.headline(self.name))
        yield from (self.item(depth + 1, self.sentence(fact)) for fact in loop.facts)

    def table(self, grid: list[list[str]], alignments: str, styles: list[str | None]) -> list[str]:
        lines = zip(table(grid, alignments), [DIM, *styles], strict=True)
        return [self.paint(line, style) for line, style in lines]

    def listing(
        self, grid: list[list[str]], alignments: str, styles: list[str | None]
    ) -> list[str]:
        return Plain.table(self, grid, alignments, styles)

    def changes(self, changes: list[Change]) -> list[str]:
        grid = [["verdict", "change", "95% interval", "base", "new", "binary", "function"]]
        grid += ([*_cells(c), self.name(c.binary), self.name(c.shown_name)] for c in changes)
        return self.table(
            grid, "<>>>><<", [VERDICT_STYLES.get(change.verdict) for change in changes]
        )

    def notes(self, changes: list[Change]) -> Iterator[str]:
        """Where functions were inlined, and what they include."""
        notes = [
            self.item(0, f"{self.name(short_name(c.name, _NAME_WIDTH))}: {self.sentence(fact)}")
            for c in changes
            for fact in c.unit.facts
        ]
        if notes:
            yield from ["", *notes[:_FINDINGS]]
        if len(notes) > _FINDINGS:
            yield self.item(0, f"and {len(notes) - _FINDINGS} more of the kind; see --function")

    def summary(self, diff: Diff, events: list[str], top: int | None) -> Iterator[str]:
        for event in events:
            base, new = diff.totals(event)
            yield from self.heading(diff.headline(event, self.name))
            changes = [change for change in diff.changes if change.event == event]
            shown = (
                _worth_showing(changes, max(base, new)) if top is None else changes[: top or None]
            )
            findings = [change for change in shown if change.stands_out][:_FINDINGS]
            diff.find_loops(findings)
            if subtree := diff.subtree(event):
                yield self.item(0, subtree.headline(self.name), VERDICT_STYLES.get(subtree.verdict))
            for change in findings:
                yield from self.finding(change, change.changed_loops)
            yield from self.gap(after_heading=not (findings or subtree))
            yield from self.changes(shown)
            yield from self.notes([change for change in shown if change not in findings])
            if rest := len(changes) - len(shown):
                yield from ["", f"{plural(rest, 'smaller change')} not shown; --top 0 shows all."]
            if (pooled := diff.pooled[event]) and pooled.stands_out:
                few = plural(sum(change.is_pooled for change in changes), "function")
                yield from ["", f"{few} with few samples, together: {pooled.summary()}"]
            yield ""
        yield diff.conclusion(events)


class Markdown(Plain):
    def __init__(self) -> None:
        super().__init__(may_paint=False)

    def name(self, text: str) -> str:
        """As code, in which nothing is markup, a link or a mention."""
        text = printable(text).replace("\\|", "\\x5c|").replace("|", "\\|")
        fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
        space = " " if "`" in text else ""
        return f"{fence}{space}{text}{space}{fence}"

    def heading(self, text: str) -> list[str]:
        return [f"### {text}", ""]

    def gap(self, *, after_heading: bool) -> list[str]:
        return [] if after_heading else [""]

    def item(self, depth: int, text: str, style: str | None = None) -> str:
        return f"{'  ' * depth}- {text}"

    def sentence(self, text: str) -> str:
        """Words that could be taken for markup are code, and so is all within their brackets."""
        words = text.split(" ")
        depths = accumulate(
            sum(map(word.count, "(<")) - sum(map(word.count, ")>")) for word in words
        )
        is_code = [
            depth > 0 or not _PLAIN_WORD.fullmatch(word)
            for word, depth in zip(words, depths, strict=True)
        ]
        phrases = []
        for is_quoted, group in groupby(zip(is_code, words, strict=True), lambda each: each[0]):
            phrase = " ".join(word for _, word in group)
            name = phrase.rstrip(",;") or phrase
            phrases.append(self.name(name) + phrase[len(name) :] if is_quoted else phrase)
        return " ".join(phrases)

    def verbatim(self, lines: list[str]) -> list[str]:
        """Fenced, since an indented block after a list would be part of its last item."""
        fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
        return [fence, *lines, fence]

    def table(self, grid: list[list[str]], alignments: str, styles: list[str | None]) -> list[str]:
        rule = [":--" if alignment == "<" else "--:" for alignment in alignments]
        return [f"| {' | '.join(row)} |" for row in (grid[0], rule, *grid[1:])]

    def listing(
        self, grid: list[list[str]], alignments: str, styles: list[str | None]
    ) -> list[str]:
        return self.verbatim(table(grid, alignments))


def figures(row: Comparison) -> dict[str, object]:
    """What JSON says of any row. It has no infinity."""
    fields = "base", "new", "ratio", "significant", "verdict"
    interval = row.interval and [end if end < inf else None for end in row.interval]
    return {field: getattr(row, field) for field in fields} | {"interval": interval}


def _rows(rows: list[Row]) -> list[dict[str, object]]:
    def line(each: Line | None) -> dict[str, object] | None:
        if each is None:
            return None
        fields = "address", "block_cost", "cost", "heading", "text"
        place = {name: getattr(each.source, name, None) for name in ("file", "line")}
        return {name: getattr(each, name) for name in fields} | place

    return [{"same": row.same, "base": line(row.base), "new": line(row.new)} for row in rows]


def as_json(diff: Diff, changes: list[Change], with_listings: bool) -> bytes:
    """Hot functions and real changes have their loops and callers."""
    import json

    from cperf.comparing.alignment import align, align_loop

    def loop_entry(loop: LoopChange) -> dict[str, object]:
        fields = "file", "line", "base_line", "address", "inlined", "facts"
        result = {field: getattr(loop, field) for field in fields} | figures(loop)
        return result | ({"listing": _rows(align_loop(loop))} if with_listings else {})

    def entry(change: Change) -> dict[str, object]:
        result = {
            "name": change.name,
            "binary": change.binary,
            "event": change.event,
            **figures(change),
            "facts": change.facts,
        }
        result["base_functions"] = sorted({function.name for function in change.base_functions})
        result["new_functions"] = sorted({function.name for function in change.new_functions})
        if change in with_loops:
            result["loops"] = list(map(loop_entry, change.loops))
            result["callers"] = [{"path": each.path} | figures(each) for each in change.callers]
        if with_listings:
            result["listing"] = _rows(align(change))
        return result

    with_loops = {c: None for c in changes if with_listings or c.stands_out or diff.is_hot(c)}
    diff.find_loops(with_loops)
    document = {
        "totals": {event: figures(whole) for event, whole in diff.whole.items()},
        "runs": {"base": len(diff.base), "new": len(diff.new)},
        "paired": diff.paired,
        "conclusion": diff.conclusion(diff.events),
        "pooled": {event: figures(pool) for event, pool in diff.pooled.items() if pool},
        "subtrees": {
            event: {"function": subtree.function} | figures(subtree)
            for event in diff.events
            if (subtree := diff.subtree(event))
        },
        "changes": [entry(change) for change in changes],
    }
    return json.dumps(document, indent=1).encode() + b"\n"
