"""Show where the samples are, for each event.

examples:
  cperf report
  cperf report perf.data --by line --top 10
  cperf report --by loop --remarks build/
  cperf report --by binary,inlined --format csv
  cperf report --by comm,function
  cperf report --by time,function --interval 0.5
  cperf report --children --event cycles
  cperf report --callers malloc
  cperf report --tree --inline
  perf record -o - ./bench | cperf report -
"""

from __future__ import annotations

from argparse import ArgumentTypeError
from contextlib import suppress

from cperf.base.text import amount, is_clock, plural, printable
from cperf.cli.inputs import chosen_events, load_pooled, loader_for, no_samples, run_files
from cperf.cli.options import Parser, count, percentage
from cperf.cli.report_rows import Row
from cperf.cli.terminal import (
    BOLD,
    CYAN,
    DIM,
    INLINED_IN,
    cut_name,
    fit,
    heat,
    paint,
    say,
    show,
    table,
    terminal_width,
)
from cperf.model.names import unique_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable, Iterator
    from typing import Any

    from cperf.cli.report_rows import Layout
    from cperf.model.profile import Profile
    from cperf.model.splits import Split

_PERF_KEYS = {
    "dso": "binary", "sym": "function", "symbol": "function", "srcline": "line",
    "pid": "thread", "tid": "thread", "tgid": "process",
}  # fmt: skip
_TOP, _TOP_OF_INTERVAL = 20, 3
_MIN_SHARE = 0.5
# Where source text follows: the most that a name gets, and the least that is worth it for the text.
_NAME_WIDTH, _SOURCE_WIDTH = 72, 32


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    profile, split = _load(options)
    if options.branches:
        from cperf.cli.report_branches import branch_lines

        show(branch_lines(profile, options))
        return 0
    if not profile.samples:
        say(no_samples(profile))
    events = chosen_events(profile.events, options.event) if profile.samples else []
    if options.format != "text":
        show([_data(profile, options, events, split).removesuffix("\n")])
    elif events:
        lines = _lines(profile, options, split)
        for event in events:
            show([*[""] * (event != events[0]), _title(profile, event), *lines(event)])
    return 0


def _load(options: Namespace) -> tuple[Profile, Split | None]:
    is_split = False
    if not _is_plain(options.by):
        from cperf.model.groups import needs_samples

        is_split = needs_samples(options.by)
    loader = loader_for(
        options,
        shows_callers=options.children or _shows_calls(options),
        branches=options.branches or "loop" in options.by,
        rows=is_split,
    )
    if not is_split:
        return load_pooled(loader, run_files(options.files)), None
    from cperf.cli.report_splits import load_split

    return load_split(loader, run_files(options.files), options)


def _shows_calls(options: Namespace) -> bool:
    return bool(options.callers or options.callees or options.tree)


def _data(profile: Profile, options: Namespace, events: list[str], split: Split | None) -> str:
    if _shows_calls(options):
        from cperf.cli.report_calls import CallReport

        return CallReport(profile, options).data(events)
    from cperf.cli.report_groups import as_data

    return as_data(profile, options, events, split)


def _lines(
    profile: Profile, options: Namespace, split: Split | None
) -> Callable[[str], Iterator[str]]:
    """What gives an event's lines of text."""
    if _shows_calls(options):
        from cperf.cli.report_calls import CallReport

        return CallReport(profile, options).lines
    layout = _layout(profile, options, split)
    return lambda event: _event_lines(profile, event, layout, options)


def _title(profile: Profile, event: str) -> str:
    lost = f" ({plural(profile.lost, 'sample')} lost in all)" if profile.lost else ""
    whole = "period " * (not is_clock(event)) + amount(event, profile.period.get(event, 0))
    samples = plural(profile.samples[event], "sample")
    return paint(f"{printable(event)}: {samples}, {whole}{lost}", BOLD)


def _parse(arguments: list[str]) -> Namespace:
    parser = Parser("report", "[FILE...] [options]", __doc__)
    parser.add_runs()
    add = parser.add_argument
    add(
        "--by", "--sort", "-s", type=_keys, metavar="KEYS",
        help="what a row is: function (the default), binary, inlined, line, loop, "
        "thread, process, comm, cpu or time. Join any with commas",
    )  # fmt: skip
    add(
        "--interval", type=_seconds, metavar="SECONDS",
        help="how long a row of --by time is (default: a round number that gives up to 50)",
    )  # fmt: skip
    parser.add_events()
    add(
        "-n",
        "--top",
        type=count,
        metavar="N",
        help="how many rows (default: 20 as text), or how many for each time (3); 0 for all",
    )
    add("--children", action="store_true", help="add inclusive cost, and sort by it")
    add("-b", "--branches", action="store_true", help="list the branches from `perf record -b`")
    add("--format", choices=["text", "json", "csv"], default="text", help="(default: text)")
    _add_call_flags(parser)
    parser.add_remarks()
    parser.add_source_dirs()
    parser.add_perf_flags("--stdio", "--no-children")
    parser.add_load_flags()
    options = parser.parse_intermixed_args(arguments)
    if options.input and options.files:
        parser.error("give the file once, with -i or without")
    options.files = options.files or [options.input or "perf.data"]
    _check_call_flags(parser, options)
    others = options.by, options.children, options.remarks, options.event, _shows_calls(options)
    if options.branches and any(others):
        parser.error(
            "--branches is a table of its own, of all events; leave out what chooses another"
        )
    options.by = options.by or ["loop" if options.remarks else "function"]
    if options.top is None and options.format == "text":
        options.top = _TOP_OF_INTERVAL if "time" in options.by else _TOP
    if options.interval and "time" not in options.by:
        parser.error("--interval goes with --by time")
    if options.remarks and "loop" not in options.by:
        parser.error("--remarks goes with --by loop")
    if options.children and not (_is_plain(options.by) and options.format == "text"):
        parser.error("--children goes with --by function or --by binary, as text")
    if not _is_plain(options.by):
        from cperf.model.groups import fields_of

        fields_of(options.by)  # A mistake shouldn't wait for the recording to be read.
    return options


def _add_call_flags(parser: Parser) -> None:
    group = parser.add_argument_group("calls (record with -g or --call-graph dwarf)")
    add = group.add_mutually_exclusive_group().add_argument
    add("--callers", type=_name, metavar="NAME", help="what calls this function")
    add("--callees", type=_name, metavar="NAME", help="what this function calls")
    add = group.add_argument
    add("--tree", action="store_true", help="all levels: from the roots, or from that function")
    add("--inline", action="store_true", help="show inlined calls too")
    add(
        "--min-share", type=lambda text: percentage(text, most=100), metavar="PERCENT",
        help="leave out what has less of the whole (default: 0.5 in a tree as text)",
    )  # fmt: skip


def _check_call_flags(parser: Parser, options: Namespace) -> None:
    if _shows_calls(options) and (options.by or options.children or options.remarks):
        parser.error("--callers, --callees and --tree don't go with --by, --children or --remarks")
    if not _shows_calls(options) and (options.inline or options.min_share is not None):
        hint = "; `--by inlined` ranks inlined functions" * options.inline
        parser.error(f"--inline and --min-share go with --callers, --callees or --tree{hint}")
    if options.min_share is None:
        options.min_share = _MIN_SHARE * (options.tree and options.format == "text")


def _name(text: str) -> str:
    if not text.strip():
        raise ArgumentTypeError("expected a function's name")
    return text.strip()


def _seconds(text: str) -> float:
    number, scale = (text[:-2], 1e3) if text.endswith("ms") else (text.removesuffix("s"), 1)
    with suppress(ValueError):
        if 0 < (seconds := float(number) / scale) < 1e9:
            return seconds
    raise ArgumentTypeError(f"expected a length of time, as in 0.5 or 20ms, not {text!r}")


def _keys(text: str) -> list[str]:
    words = text.lower().replace(",", " ").split() or [text]
    return list(dict.fromkeys(_PERF_KEYS.get(word, word) for word in words))


def _is_plain(keys: list[str]) -> bool:
    """Whether the rows are parts that a profile has at hand."""
    return {*keys} <= {"binary", "function"}


def _layout(profile: Profile, options: Namespace, split: Split | None) -> Layout:
    if split:
        from cperf.cli import report_splits

        return report_splits.layout(profile, options, split)
    if not _is_plain(options.by):
        from cperf.cli.report_groups import layout

        return layout(profile, options)
    if options.by == ["binary"]:
        return ["binary", "path"], profile.all_binaries, lambda b, _: Row([b.name, b.path])
    # Namesakes in one binary are numbered, as annotate takes them.
    names = unique_names(profile.all_functions, beside_binary=True)
    return ["binary", "function"], list(names), lambda f, _: Row([f.binary.name, names[f]])


def _leading(ranked: list[Any], options: Namespace) -> list[Any]:
    if _is_plain(options.by):
        return ranked[: options.top or None]
    from cperf.model.groups import in_order

    return in_order(ranked, options.by, options.top)


def _event_lines(profile: Profile, event: str, layout: Layout, options: Namespace) -> Iterator[str]:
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
        has_noun = len(options.by) == 1 or _is_plain(options.by)
        has_noun &= options.by[-1] in ("function", "binary", "thread", "line")
        noun = options.by[-1] if has_noun else "row"
        has_all = sum(part.samples.get(event, 0) for part in parts) == samples
        others = (
            f"({plural(len(parts) - len(shown), f'other {noun}')})"
            if has_all
            else f"(other {noun}s)"
        )
        figures.append(cells(rest, total - sum(own[1] for own in owns)))
        rows.append(Row([""] * (len(headings) - 1) + [others]))
    if inclusive:
        column = ["total", *(f"{inclusive[part] / total:.2%}" for part in shown), ""]
        figures = [[first, *row] for first, row in zip(column, figures, strict=False)]

    styles = [DIM, *(heat(cost[part] / (total or 1) / 2) for part in shown), DIM]
    yield from _table_lines(figures, rows, styles)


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
