"""A suite's diff as plain text, Markdown and JSON."""

from __future__ import annotations

from cperf.base.short_names import short_name
from cperf.base.text import amount, plural
from cperf.benchmarks.suite import cause, hidden_regression, worst_change, worst_loop
from cperf.cli.diff_text import VERDICT_STYLES, Markdown, figures
from cperf.cli.terminal import RED
from cperf.comparing.words import listed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from cperf.benchmarks.suite import SuiteDiff
    from cperf.cli.diff_text import Plain
    from cperf.comparing.changes import Change, Diff

#: How many benchmarks are explained above the table, and how many shared functions are named.
_FINDINGS = 5
#: How many names a sentence lists in Markdown, and how many characters its tables may take. GitHub
#: refuses a comment of over 65,536.
_MARKDOWN_NAMES, _MARKDOWN_ROOM = 20, 45_000
_NAME_WIDTH = 60
_HEADINGS = ["verdict", "change", "95% interval", "base", "new", "benchmark", "function and loop"]
_ALIGNMENTS = "<>>>><<"


def summary(writer: Plain, suite: SuiteDiff, events: list[str], top: int | None) -> Iterator[str]:
    is_markdown = isinstance(writer, Markdown)
    for event in events:
        if event != events[0]:
            yield ""
        yield from writer.heading(suite.headline(event, writer.name))
        findings = list(_findings(writer, suite, event))
        yield from [*findings, *writer.gap(after_heading=not findings)]
        diffs = list(suite.having(event).items())
        shown = diffs[: top or None]
        if is_markdown and top is None:
            shown = _fitting(writer, shown, event, _MARKDOWN_ROOM // len(events))
        yield from (_folded_tables if is_markdown else _table)(writer, shown, event)
        if rest := len(diffs) - len(shown):
            yield from ["", f"{plural(rest, 'more benchmark')} not shown; --top 0 shows all."]
        yield from ["", suite.conclusion(event)]
    for start, names in (
        ("Only in the base", suite.only_base),
        ("Only in the new build", suite.only_new),
        # As text, these are warnings on the same terminal.
        ("Problems", suite.problems if is_markdown else []),
    ):
        quoted = list(map(writer.name, names))
        if names and is_markdown:
            yield from ["", f"{start}: {listed(quoted, _MARKDOWN_NAMES)}"]
        elif names:
            yield f"{start}: {', '.join(quoted)}"


def _findings(writer: Plain, suite: SuiteDiff, event: str) -> Iterator[str]:
    for each in suite.widespread(event)[:_FINDINGS]:
        yield writer.item(0, each.sentence(lambda n: writer.name(short_name(n, _NAME_WIDTH))), RED)
    diffs = suite.having(event).items()
    found = [(name, diff, c) for name, diff in diffs if (c := worst_change(diff, event))]
    for name, diff, change in found[:_FINDINGS]:
        whole = diff.whole[event]
        yield writer.item(
            0, f"{writer.name(name)}: {whole.summary()}", VERDICT_STYLES.get(whole.verdict)
        )
        for moved in filter(None, (change, hidden_regression(diff, event))):
            loop = worst_loop(moved)
            yield from ("  " + line for line in writer.finding(moved, [loop] if loop else []))


def _row(writer: Plain, name: str, diff: Diff, event: str) -> list[str]:
    whole = diff.whole[event]
    periods = amount(event, whole.base), amount(event, whole.new)
    changes = whole.describe(), whole.describe_interval()
    return [whole.verdict, *changes, *periods, writer.name(name), cause(diff, event, writer.name)]


def _table(writer: Plain, diffs: list[tuple[str, Diff]], event: str) -> list[str]:
    rows = [_row(writer, name, diff, event) for name, diff in diffs]
    # A benchmark that is noise as a whole is not dimmed if one of its functions is not.
    styles = [None if row[0] == "noise" and row[-1] else VERDICT_STYLES.get(row[0]) for row in rows]
    return writer.table([_HEADINGS, *rows], _ALIGNMENTS, styles)


def _fitting(
    writer: Plain, diffs: list[tuple[str, Diff]], event: str, room: int
) -> list[tuple[str, Diff]]:
    for count, (name, diff) in enumerate(diffs):
        if (room := room - len(" | ".join(_row(writer, name, diff, event))) - 5) < 0:
            return diffs[:count]
    return diffs


def _folded_tables(writer: Plain, diffs: list[tuple[str, Diff]], event: str) -> list[str]:
    """The benchmarks in which nothing stands out take one line, until they are asked for."""
    changed = {name for name, d in diffs if d.whole[event].stands_out or worst_change(d, event)}
    lines = _table(writer, [each for each in diffs if each[0] in changed], event) if changed else []
    if others := [each for each in diffs if each[0] not in changed]:
        title = f"{plural(len(others), 'benchmark')} with no change beyond noise"
        lines += writer.gap(after_heading=not lines)
        lines += [f"<details><summary>{title}</summary>", ""]
        lines += [*_table(writer, others, event), "", "</details>"]
    return lines


def as_json(suite: SuiteDiff, events: list[str], top: int | None) -> bytes:
    """Each benchmark has the functions that stand out."""
    import json

    def function(change: Change) -> dict[str, object]:
        names = {"name": change.name, "binary": change.binary, "event": change.event}
        return names | figures(change)

    def worst(diff: Diff, event: str) -> dict[str, object] | None:
        if not (change := worst_change(diff, event)):
            return None
        loop = worst_loop(change)
        fields = "file", "line", "inlined", "facts"
        found = loop and {field: getattr(loop, field) for field in fields} | figures(loop)
        return function(change) | {"facts": change.facts, "loop": found}

    def benchmark(name: str, diff: Diff) -> dict[str, object]:
        own = [event for event in events if event in diff.whole]
        return {
            "name": name,
            "files": dict(zip(("base", "new"), suite.files[name], strict=True)),
            "totals": {event: figures(diff.whole[event]) for event in own},
            "worst": {event: worst(diff, event) for event in own},
            "changes": [function(c) for c in diff.changes if c.stands_out and c.event in own],
        }

    def widespread(event: str) -> Iterable[dict[str, object]]:
        for each in suite.widespread(event):
            mean = each.mean and figures(each.mean)
            yield {"name": each.name, "event": event, "benchmarks": each.benchmarks, "mean": mean}

    document = {
        "geometric_mean": {event: figures(suite.mean[event]) for event in events},
        "conclusion": suite.conclusion(events[0]),
        "widespread": [each for event in events for each in widespread(event)],
        "only_base": suite.only_base,
        "only_new": suite.only_new,
        "problems": suite.problems,
        "benchmarks": [benchmark(*each) for each in list(suite.benchmarks.items())[: top or None]],
    }
    return json.dumps(document, indent=1).encode() + b"\n"
