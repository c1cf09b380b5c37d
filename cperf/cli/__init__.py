"""The cperf command. Each subcommand is a module with `main(arguments) -> int`, loaded on use."""

from __future__ import annotations

import gc
import io
import os
import signal
import sys
import time
import warnings
from _thread import allocate_lock
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

EXIT_ERROR = 2
_MOST_ALIKE = 3  # warnings
_TIME_TO_CLEAN_UP = 3  # seconds

COMMANDS = {
    "compare": "run two commands in turns: what regressed, and is it noise?",
    "record": "run a command under perf record",
    "report": "show the hottest functions, binaries, threads or lines",
    "annotate": "show functions' instructions with their shares",
    "diff": "compare recordings of two builds, or two folders of benchmarks",
    "export": "write JSON, pprof, folded stacks, an HTML page or LNT's format",
    "archive": "copy a recording's binaries into a binary cache root",
    "resample": "see what sampling does to a profile",
    "lnt": "run LNT's command line with cperf as its importer",
}

USAGE = """\
usage: cperf COMMAND [options]

Read Linux perf recordings: what is hot, what regressed, and why.

commands:
{commands}

examples:
  cperf compare './old 20' './new 20' --keep runs/
  cperf diff runs/ --function saxpy
  cperf record -- ./bench
  cperf report
  cperf annotate perf.data main
  cperf diff base.data.* --vs new.data.*

`cperf COMMAND --help` has each one's options, and `cperf --version` the version."""


class _Stopped(KeyboardInterrupt):
    """Raised for a stop signal, whose number is its argument, so that clean-up code runs."""


def main(arguments: list[str] | None = None) -> int:
    """Run a command. Nothing may escape from here, as Python would exit with the gate's status.

    That includes a failure to import the rest of cperf, so this module does so only on use.
    """
    try:
        _prepare_streams()
        return _run(sys.argv[1:] if arguments is None else arguments)
    except BrokenPipeError:
        silence_output()
        return 0
    except KeyboardInterrupt as stop:
        silence_output()  # Flushing to a pipe that no one reads would block.
        if isinstance(stop, _Stopped) and stop.args[0] != signal.SIGINT:
            signal.raise_signal(stop.args[0])
            return 128 + int(stop.args[0])  # Process 1 of a container outlives that.
        return 128 + signal.SIGINT
    except Exception as error:
        with suppress(Exception):  # Memory may be too short even for this.
            _explain(error)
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


def _prepare_streams() -> None:
    # A file that we open must not take a closed stream's number. Output to a closed stream fails
    # as it should, because its stand-in is read-only. Messages are just dropped.
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.set_inheritable(os.open(os.devnull, os.O_WRONLY if fd == 2 else os.O_RDONLY), True)
            setattr(sys, name, os.fdopen(fd, "w" if fd else "r", closefd=False))
    # With PYTHONUNBUFFERED, Python drops the rest of a short write. A buffer tries again.
    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        sys.stdout = os.fdopen(1, "w", buffering=1, encoding=sys.stdout.encoding, closefd=False)


def _run(arguments: list[str]) -> int:
    from cperf.base.files import remove_unfinished
    from cperf.base.signals import on_stop_signals

    received: list[tuple[int, float]] = []

    def stop(number: int) -> None:
        """A signal soon after must not break off the clean-up: `timeout` always sends two."""
        if not received or time.monotonic() > received[-1][1] + _TIME_TO_CLEAN_UP:
            received.append((number, time.monotonic()))
            raise _Stopped(number)

    with on_stop_signals(stop):
        try:
            status = _dispatch(arguments)
        except SystemExit as leaving:  # From --help, or from LNT.
            if isinstance(leaving.code, str):
                print(leaving.code, file=sys.stderr)
            status = EXIT_ERROR if leaving.code else 0
        finally:
            remove_unfinished()
        sys.stdout.flush()
    if received:  # Something swallowed the exception.
        raise _Stopped(received[0][0])
    return status


def _explain(error: Exception) -> None:
    from cperf.cli.terminal import say
    from cperf.errors import Error, ProfileWarning, describe

    if isinstance(error, (Error, ProfileWarning, OSError, MemoryError, ImportError)):
        say(f"error: {describe(error)}{_series_hint(error)}")
    else:
        sys.excepthook(type(error), error, error.__traceback__)
        say("error: this is a bug in cperf; please report it, with the lines above")
    if isinstance(error, OSError):
        silence_output()


def _series_hint(error: Exception) -> str:
    """`cperf record -r 3 -o NAME` writes no file of that name."""
    path = error.filename if isinstance(error, FileNotFoundError) else None
    if isinstance(path, (str, bytes)) and os.path.exists(f"{os.fsdecode(path)}.1"):
        return f"; for its runs, give {os.fsdecode(path)}.*"
    return ""


def silence_output() -> None:
    """After a failed write, keep Python from trying again, and complaining, as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _warning_printer() -> Callable[..., None]:
    """Each of a thousand runs may give one warning, but for its file's name and its figures."""
    from cperf.cli.terminal import say

    counts: dict[str, int] = {}
    lock = allocate_lock()

    def show(message: object, *_: object, **__: object) -> None:
        import re

        kind = re.sub(r"^\S+: |[\d.]+%|\d+ samples|-\d+\.(map|dump)", "", str(message))
        with lock:  # Runs are loaded on many threads.
            counts[kind] = count = counts.get(kind, 0) + 1
            if count <= _MOST_ALIKE:
                end = " (no more like it will be shown)" if count == _MOST_ALIKE else ""
                say(f"warning: {message}{end}")

    return show


def _dispatch(arguments: list[str]) -> int:
    import cperf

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
        warnings.showwarning = _warning_printer()
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="backslashreplace")
    status: int = __import__(f"cperf.cli.{command}", fromlist=["main"]).main(arguments[1:])
    return status
