"""Compare two builds by absolute period: which functions changed, and is it more than noise?

examples:
  cperf diff old.data new.data
  cperf record -r 5 -o base.data -- ./old && cperf record -r 5 -o new.data -- ./new
  cperf diff base.data.* --vs new.data.* --fail-over 5
  cperf diff base.data.* --vs new.data.* --function saxpy
  cperf diff baseline.json.gz perf.data -o diff.html
"""

from __future__ import annotations

import os
from argparse import ArgumentTypeError

from cperf.base.suffixes import check_suffix
from cperf.cli import diff_text, silence_output
from cperf.cli.options import Parser, chosen_events, count, loader_for, source_for
from cperf.cli.output import check_output, format_for, write_output
from cperf.cli.terminal import PROGRESS, say
from cperf.comparing.changes import Diff, diff, percent_change
from cperf.errors import UsageError
from cperf.reading.workers import map_on_all_cores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

EXIT_GATE_TRIPPED = 1
SUFFIXES = {".txt": "text", ".md": "markdown", ".json": "json", ".html": "html", ".htm": "html"}


def _percentage(text: str) -> float:
    try:
        if 0 <= (number := float(text.removesuffix("%"))) < float("inf"):
            return number
    except ValueError:
        pass
    raise ArgumentTypeError(f"expected a percentage, as in 2.5, not {text!r}")


def main(arguments: list[str]) -> int:
    parser = Parser("diff", "BASE... --vs NEW... [options]", __doc__)
    add = parser.add_argument
    add(
        "base",
        nargs="+",
        metavar="BASE",
        help="recordings or saved profiles; just two need no --vs",
    )
    add("--vs", nargs="+", metavar="NEW", help="the runs of the new build")
    add(
        "--fail-over",
        type=_percentage,
        metavar="PCT",
        help="exit with 1 if a function is surely over PCT percent slower",
    )
    add("--function", metavar="NAME", help="show its two listings side by side")
    parser.add_events()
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
    parser.add_load_flags()
    options = parser.parse_intermixed_args(arguments)
    if not options.vs:
        if len(options.base) != 2:
            parser.error("give two files, or put --vs between the two builds' runs")
        options.vs = [options.base.pop()]
    if options.fail_over is not None and min(len(options.base), len(options.vs)) < 2:
        raise UsageError(
            "--fail-over needs at least two runs of each build; use `cperf record -r 5`"
        )
    for side in options.base, options.vs:
        _check_side(side)
    if options.base != options.vs and (both := set(options.base) & set(options.vs)):
        raise UsageError(f"{min(both)} is on both sides of --vs")
    options.format = options.format or format_for(options.output, SUFFIXES) or "text"
    files = options.base + options.vs
    check_output(options.output, files)
    check_suffix(options.output or "", options.format)

    loader = loader_for(options)
    runs = map_on_all_cores(
        lambda file: loader.load(source_for(file)),
        files,
        loader,
        lambda done: PROGRESS("loading", done, len(files)),
    )
    if options.format != "text":
        runs = [run.for_sharing() for run in runs]
    result = diff(runs[: len(options.base)], runs[len(options.base) :])
    events = chosen_events(result.events, options.event)
    try:
        write_output(options.output, _render(result, events, options))
    except BrokenPipeError:  # The gate must still speak.
        silence_output()
    return _gate(result, events, options.fail_over)


def _check_side(files: list[str]) -> None:
    """A pattern such as base.data.* easily takes in what isn't a run of this build."""
    paths = [os.path.realpath(file) for file in files]
    for file, path in zip(files, paths, strict=True):
        if paths.count(path) > 1:
            raise UsageError(f"{file} is given twice, which would hide the spread between runs")
        if file.endswith((".failed", ".old")) and len(files) > 1:
            raise UsageError(f"{file} is left from a failed or earlier recording; leave it out")


def _render(result: Diff, events: list[str], options: Namespace) -> bytes:
    changes = result.function(options.function) if options.function else result.changes
    changes = [change for change in changes if change.event in events]
    if options.format == "html":
        from cperf.export.html.diff_page import diff_page

        return diff_page(result, changes, options.base, options.vs)
    if options.format == "json":
        return diff_text.as_json(result, changes[: options.top or None], bool(options.function))
    writer = (
        diff_text.Markdown()
        if options.format == "markdown"
        else diff_text.Plain(options.output in (None, "-"))
    )
    lines = (
        writer.listings(result, changes)
        if options.function
        else writer.summary(result, events, options.top)
    )
    return "".join(line + "\n" for line in lines).encode()


def _gate(result: Diff, events: list[str], limit: float | None) -> int:
    """The whole run is gated too, because a function that is new has no interval."""
    if limit is None:
        return 0
    lower_ends = [
        (f"{change.name} in {change.binary}", change.event, change.interval[0])
        for change in result.regressions
        if change.event in events and change.interval
    ] + [("the whole run", event, result.total_interval(event)[0]) for event in events]
    over = [entry for entry in lower_ends if entry[2] > 1 + limit / 100]
    for what, event, ratio in over:
        least = percent_change(ratio).lstrip("+>")
        say(f"{what}: {event} is up by at least {least}, which is over {limit:g}%")
    return EXIT_GATE_TRIPPED if over else 0
