"""Run two commands in turns under perf, and say what changed and whether it is more than noise.

Each command is one argument, which is split into words. No shell runs it.

examples:
  cperf compare './old 20' './new 20'
  cperf compare ./old ./new --runs 30 --fail-over 5 -o diff.md
  cperf compare ./old ./new --keep runs/ && cperf diff runs/ --function saxpy
  cperf compare 'python3.12 job.py' 'python3.13 job.py' -e cycles -e instructions
"""

from __future__ import annotations

import os

from cperf.base.short_names import short_name
from cperf.benchmarks.doubt import doubt
from cperf.benchmarks.turns import DEFAULT_EVENT, record_in_turns
from cperf.cli.diff_output import EXIT_GATE_TRIPPED, add_output_flags, settle_output, show
from cperf.cli.inputs import loader_for
from cperf.cli.options import Parser, count, join_stacks_flag
from cperf.cli.terminal import PROGRESS, say
from cperf.comparing.changes import Diff
from cperf.errors import FunctionLookupError
from cperf.reading.perf_options import options_for, rate_note

_MOST_RUNS = 100  # that are worth advising for a short command


def main(arguments: list[str]) -> int:
    parser = Parser("compare", "'OLD COMMAND' 'NEW COMMAND' [options]", __doc__)
    add = parser.add_argument
    add("commands", nargs="+", metavar="COMMAND", help="two, each in quotes if it has spaces")
    add("-r", "--runs", type=count, default=10, help="of each, after a warm-up (default: 10)")
    add(
        "-e", "--event", action="append", dest="events", metavar="EVENT",
        help=f"an event to record (default: {DEFAULT_EVENT}); may be repeated",
    )  # fmt: skip
    add(
        "-F",
        "--frequency",
        type=count,
        metavar="HZ",
        help="samples a second (default: 4000, or 999 with --stacks=dwarf)",
    )
    parser.add_stacks_to_record()
    add("--keep", metavar="DIR", help="keep the recordings there, for `cperf diff DIR`")
    add_output_flags(parser)
    parser.add_load_flags(stacks=False)
    options = parser.parse_intermixed_args(join_stacks_flag(arguments))
    if len(options.commands) != 2:
        parser.error("give two commands, each in quotes, as in './old 20' './new 20'")
    options.event = None  # All that are recorded are shown.
    settle_output(options, [])
    if not os.path.isdir(folder := os.path.dirname(options.output or "") or "."):
        parser.error(f"cannot write {options.output}: there is no folder {folder}")

    recording = options_for(options.events or DEFAULT_EVENT, options.frequency, options.stacks)
    if options.frequency is None and (note := rate_note(options.stacks, [])):
        say(note)
    load = loader_for(options, quiet=True).load
    base, new = record_in_turns(
        options.commands, recording, options.runs, load, options.keep, PROGRESS
    )
    if options.format != "text":
        base, new = ([run.for_sharing() for run in side] for side in (base, new))
    result = Diff(base, new, paired=True)
    commands = options.commands[:1], options.commands[1:]
    try:
        status = show(result, commands, options)
    except FunctionLookupError:  # A slip in a name must not lose what took long to record.
        options.function = None
        show(result, commands, options)
        raise
    if status != EXIT_GATE_TRIPPED and (found := doubt(result, options.fail_over or 0)):
        what, runs = short_name(found[0]), found[1]
        question = f"is over {options.fail_over:g}% slower" if options.fail_over else "changed"
        cure = f"about --runs {runs} would settle it"
        if result.lack_of_samples() and runs > _MOST_RUNS:
            cure = "the command is too short to tell, so give it more work"
        say(f"whether {what} {question} is in doubt; {cure}")
    return status
