"""What `diff` and `compare` share: their flags for output, the output itself, and the gate."""

from __future__ import annotations

import os

from cperf.base.suffixes import check_suffix
from cperf.cli import diff_text, silence_output
from cperf.cli.inputs import chosen_events, source_text_for
from cperf.cli.options import Parser, count, percentage
from cperf.cli.output import check_output, format_for, write_output
from cperf.cli.terminal import say
from cperf.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Iterable

    from cperf.comparing.changes import Diff

EXIT_GATE_TRIPPED = 1
SUFFIXES = {".txt": "text", ".md": "markdown", ".json": "json", ".html": "html", ".htm": "html"}


def add_output_flags(parser: Parser) -> None:
    add = parser.add_argument
    add(
        "--fail-over",
        type=percentage,
        metavar="PCT",
        help="exit with 1 if a run or a function is surely over PCT percent slower",
    )
    add("--function", metavar="NAME", help="show its changed loops side by side, or else its code")
    add("--all", action="store_true", help="with --function: show all of its code too")
    for flag, side in ("--remarks", "base"), ("--new-remarks", "new"):
        add(flag, metavar="PATH", help=f"the {side} build's optimization records: a file or folder")
    parser.add_source_dirs()
    add("--no-source", action="store_true", help="leave out the text of source files")
    add(
        "-n",
        "--top",
        type=count,
        metavar="N",
        help="how many rows (default: 20, and all that are real); 0 for all",
    )
    add(
        "-f",
        "--format",
        choices=list(dict.fromkeys(SUFFIXES.values())),
        help="default: by OUT's suffix, or text",
    )
    add("-o", "--output", metavar="OUT", help="default: standard output")


def settle_output(options: Namespace, inputs: list[str]) -> None:
    """Choose the format, and refuse a bad name for the output before any work is done."""
    name = (options.output or "").lower().removesuffix(".gz")
    options.format = options.format or format_for(name, SUFFIXES) or "text"
    if options.all and not options.function:
        raise UsageError("--all goes with --function; for all rows, give --top 0")
    if options.remarks and not options.new_remarks:
        raise UsageError("--remarks is for the base build; give --new-remarks for the new one too")
    for path in filter(None, (options.remarks, options.new_remarks)):
        os.stat(path)
    check_output(options.output, inputs)
    check_suffix(options.output or "", options.format, "diff")


def show(result: Diff, files: tuple[list[str], list[str]], options: Namespace) -> int:
    """Write a diff as the options ask, and return the exit status. `files` name each side."""
    events = chosen_events(result.events, options.event)
    result.remarks = options.remarks, options.new_remarks
    failures = [] if options.fail_over is None else result.failures(options.fail_over, events)
    return deliver(_render(result, files, events, options), options.output, failures)


def deliver(data: bytes, output: str | None, failures: list[str]) -> int:
    try:
        write_output(output, data)
    except BrokenPipeError:  # The gate must still speak.
        silence_output()
    for failure in failures:
        say(failure)
    return EXIT_GATE_TRIPPED if failures else 0


def _render(
    result: Diff, files: tuple[list[str], list[str]], events: list[str], options: Namespace
) -> bytes:
    changes = result.function(options.function, search=True) if options.function else result.changes
    changes = [change for change in changes if change.event in events]
    text = None
    if (options.function or options.format == "html") and not options.no_source:
        text = source_text_for(options, result.new[0], for_sharing=options.format != "text")
    if options.format == "html":
        from cperf.export.html.diff_page import diff_page

        return diff_page(result, changes, *files, text)
    if options.format == "json":
        return diff_text.as_json(result, changes[: options.top or None], bool(options.function))
    writer = writer_for(options)
    if options.function:
        from cperf.cli.diff_listing import listings

        lines = listings(writer, result, changes, text, options.all)
    else:
        lines = writer.summary(result, events, options.top)
    return text_of(lines)


def writer_for(options: Namespace) -> diff_text.Plain:
    if options.format == "markdown":
        return diff_text.Markdown()
    return diff_text.Plain(options.output in (None, "-"))


def text_of(lines: Iterable[str]) -> bytes:
    return "".join(line + "\n" for line in lines).encode()
