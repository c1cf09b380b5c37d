"""Run a command under `perf record`. Options other than these go to perf.

examples:
  cperf record -- ./bench --size 100
  cperf record -g -e cycles -e cache-misses -- ./bench
  cperf record --stacks=dwarf -- clang -c big.c  (callers, without frame pointers)
  cperf record -r 5 -o base.data -- ./bench      (writes base.data.1 to base.data.5)
  cperf record -p 1234                           (until it exits, or Ctrl-C)
"""

from __future__ import annotations

import os

from cperf.base.perf_words import split_at_command
from cperf.cli.options import Parser, count, join_stacks_flag
from cperf.cli.terminal import say
from cperf.errors import warn
from cperf.reading.perf_options import has_stray_word, has_target, rate_note, stack_options
from cperf.reading.perf_record import PerfRecord


def main(arguments: list[str]) -> int:
    parser = Parser("record", "[-o FILE] [-r RUNS] [perf's options] [-- COMMAND]", __doc__)
    parser.add_argument(
        "-o", "--output", default="perf.data", metavar="FILE", help="default: perf.data"
    )
    parser.add_argument(
        "-r", "--runs", type=count, default=1, help="record this many times, to FILE.1 and so on"
    )
    parser.add_stacks_to_record()
    words, command = _split(parser, arguments)
    options, perf_options = parser.parse_known_args(words)
    if has_stray_word(perf_options) or not (command or has_target(perf_options)):
        parser.error("give the command to record after --, or a process with -p")
    if options.runs > 1 and not command:
        parser.error("-r needs a command to end each run, such as `-- sleep 5`")
    if options.runs == 0:
        parser.error("-r takes 1 or more")
    if options.output == "-":
        parser.error("to record into a pipe, run `perf record -o -` itself")

    perf = PerfRecord([*stack_options(options.stacks, perf_options), *perf_options], command)
    if note := rate_note(options.stacks, perf_options):
        say(note)
    if not command:
        say("recording; Ctrl-C ends it")
    paths = [f"{options.output}.{run}" for run in range(1, options.runs + 1)]
    try:
        for path in paths if options.runs > 1 else [options.output]:
            perf.run(
                path,
                in_series=options.runs > 1,
                report=lambda written: say(f"recorded {written}"),
            )
    except KeyboardInterrupt:
        if options.runs > 1:
            say("the series stopped short, so its later runs are stale or missing")
        raise
    if options.runs > 1 and os.path.exists(stale := f"{options.output}.{options.runs + 1}"):
        warn([f"{stale} is left from an earlier, longer series; remove it before comparing"])
    return 0


def _split(parser: Parser, arguments: list[str]) -> tuple[list[str], list[str]]:
    """The options and the command, between which the -- may be left out."""
    words, command = split_at_command(arguments)
    if words[-1:] == ["--stacks"] and arguments[len(words) :][:1] == ["dwarf"]:
        rest, command = _split(parser, command[1:])
        return [*words[:-1], "--stacks=dwarf", *rest], command
    lacks_dashes = len(words) + len(command) == len(arguments)
    if lacks_dashes and "--" in command and parser.parse_known_args(words)[1]:
        # What looks like a command may be the value of an option of a newer perf.
        at = arguments.index("--")
        return join_stacks_flag(arguments[:at]), arguments[at + 1 :]
    return words, command
