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
from cperf.cli.report_table import Row, event_lines, is_plain
from cperf.cli.terminal import (
    BOLD,
    paint,
    say,
    show,
)
from cperf.model.names import unique_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable, Iterator

    from cperf.cli.report_table import Layout
    from cperf.model.profile import Profile
    from cperf.model.splits import Split

_PERF_KEYS = {
    "dso": "binary", "sym": "function", "symbol": "function", "srcline": "line",
    "pid": "thread", "tid": "thread", "tgid": "process",
}  # fmt: skip
_TOP, _TOP_OF_INTERVAL = 20, 3
_MIN_SHARE = 0.5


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
            if event != events[0]:
                show([""])
            show([_title(profile, event), *lines(event)])
    return 0


def _load(options: Namespace) -> tuple[Profile, Split | None]:
    is_split = False
    if not is_plain(options.by):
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
    return lambda event: event_lines(profile, event, layout, options)


def _title(profile: Profile, event: str) -> str:
    lost = f" ({plural(profile.lost, 'sample')} lost in all)" if profile.lost else ""
    whole = amount(event, profile.period.get(event, 0))
    if not is_clock(event):
        whole = f"period {whole}"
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
    if options.children and not (is_plain(options.by) and options.format == "text"):
        parser.error("--children goes with --by function or --by binary, as text")
    if not is_plain(options.by):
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
        hint = "; `--by inlined` ranks inlined functions" if options.inline else ""
        parser.error(f"--inline and --min-share go with --callers, --callees or --tree{hint}")
    if options.min_share is None:
        options.min_share = _MIN_SHARE if options.tree and options.format == "text" else 0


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


def _layout(profile: Profile, options: Namespace, split: Split | None) -> Layout:
    if split:
        from cperf.cli import report_splits

        return report_splits.layout(profile, options, split)
    if not is_plain(options.by):
        from cperf.cli.report_groups import layout

        return layout(profile, options)
    if options.by == ["binary"]:
        return ["binary", "path"], profile.all_binaries, lambda b, _: Row([b.name, b.path])
    # Namesakes in one binary are numbered, as annotate takes them.
    names = unique_names(profile.all_functions, beside_binary=True)
    return ["binary", "function"], list(names), lambda f, _: Row([f.binary.name, names[f]])
