"""The cperf command. Each subcommand is a module with `main(arguments) -> int`, loaded on use."""

from __future__ import annotations

import gc
import os
import sys
import warnings

import cperf
from cperf.cli.terminal import say

EXIT_ERROR = 2

COMMANDS = {
    "record": "run a command under perf record",
    "report": "show the hottest functions, binaries, threads or lines",
    "annotate": "show functions' instructions with their shares",
    "diff": "compare two builds: what regressed, and is it noise?",
    "export": "write JSON, pprof, folded stacks, an HTML page or LNT's format",
    "archive": "copy a recording's binaries into a binary cache root",
    "resample": "see what sampling does to a profile",
    "lnt": "run LNT's command line with cperf as its importer",
}

USAGE = """\
usage: cperf COMMAND [options]

Read Linux perf recordings: counts per function and per instruction.

commands:
{commands}

examples:
  cperf record -- ./bench
  cperf report
  cperf annotate perf.data main
  cperf diff base.data.* --vs new.data.*

`cperf COMMAND --help` has each one's options, and `cperf --version` the version."""


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        status = _dispatch(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        silence_output()
        return 0
    except KeyboardInterrupt:
        return 130
    except (cperf.Error, OSError, MemoryError, cperf.ProfileWarning) as error:
        say(f"error: {describe(error)}")
        if isinstance(error, OSError):
            silence_output()
        return EXIT_ERROR


def script() -> None:
    """The installed command. It skips Python's tidying up, which is a tenth of a short run."""
    status = main()
    if sys.argv[1:2] == ["lnt"]:  # LNT may leave work for exit handlers.
        sys.exit(status)
    try:
        sys.stdout.flush()
    finally:
        os._exit(status)


def silence_output() -> None:
    """After a failed write, keep Python from trying again, and complaining, as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return (
            f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror
        )
    return str(error) or "out of memory"


def _dispatch(arguments: list[str]) -> int:
    command = arguments[0] if arguments else "--help"
    if command in ("-h", "--help", "help"):
        lines = (f"  {name:9} {purpose}" for name, purpose in COMMANDS.items())
        print(USAGE.format(commands="\n".join(lines)))
        return 0 if arguments else EXIT_ERROR
    if command in ("-V", "--version"):
        print(f"cperf {cperf.__version__}")
        return 0
    if command not in COMMANDS:
        raise cperf.UsageError(
            f"there is no command {command!r}; choose from {', '.join(COMMANDS)}"
        )
    if command != "lnt":
        gc.disable()  # A profile has no cycles, and a great many objects to search for them.
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="backslashreplace")
    status: int = __import__(f"cperf.cli.{command}", fromlist=["main"]).main(arguments[1:])
    return status
