"""Running `perf record` so that no recording is lost, and saying truly why a run failed."""

from __future__ import annotations

import ctypes
import errno
import os
import resource
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress

from cperf.base.event_names import plain_event
from cperf.base.perf_words import SCRATCH
from cperf.base.signals import on_stop_signals
from cperf.base.text import is_clock
from cperf.errors import ToolError, UsageError, warn
from cperf.reading.command_line import write_command_line
from cperf.reading.loading import Loader
from cperf.reading.perf_cache import cache_binaries, load_quietly
from cperf.reading.perf_options import (
    asks_for_cycles,
    attaches,
    choose_defaults,
    has_option,
    has_target,
    why_perf_fails,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import IO

    from cperf.model.profile import Profile

_PR_SET_PDEATHSIG = 1
_DATA_SIZE = slice(48, 56)  # Its place in a recording's header.


class PerfRecord:
    """perf's options and commands, checked once, to be run any number of times.

    If they are `silent`, the commands get no input, and their output is seen only if they fail.
    """

    def __init__(self, options: list[str], *commands: list[str], silent: bool = False) -> None:
        perf = shutil.which("perf")
        if not perf:
            raise ToolError(
                "perf is not on PATH; install it (linux-perf on Debian, linux-tools-generic on "
                "Ubuntu)"
            )
        for command in commands:
            if command:
                _check_program(command[0])
            elif not has_target(options):
                raise UsageError("there is no command to record")
        defaults = choose_defaults(perf, options)
        # perf sets this variable but doesn't read it. cperf looks there for the cache.
        cache = os.environ.get("PERF_BUILDID_DIR")
        self._perf = [perf, "--buildid-dir", cache] if cache else [perf]
        self._options = [*defaults, *options]
        self._commands = commands
        self._silent = silent
        skips_cache = has_option(options, "N", "--no-buildid-cache")
        self._fills_cache = "--buildid-mmap" in defaults and not skips_cache
        self._must_check_cycles = asks_for_cycles(options)
        self._loader = Loader({})  # It reads symbols once for a whole series.
        self._cached: set[str | None] = set()
        self._process: subprocess.Popen[bytes] | None = None
        self._signal: int | None = None

    def run(
        self,
        path: str,
        *,
        which: int = 0,
        mark: str = "",
        keeps_failure: bool = True,
        in_series: bool = False,
        report: Callable[[str], object] = lambda path: None,
        read: Callable[[str], Profile] | None = None,
    ) -> Profile | None:
        """Record a command, `which`, to `path`, and `report` each good file.

        An earlier file stays until this is good. A signal is a good way to end, and the earlier
        file is kept as `path`.old, unless the run is `in_series`.
        What a failed run recorded can be kept as `path`.failed.
        With `read`, a run that ends by itself returns what that makes of the file.
        A `mark` goes into the path that perf writes to, and so into the recording.
        """
        folder, name = os.path.split(os.path.realpath(path))
        start = os.path.join(folder, name) if os.path.islink(path) else path
        with self.postponing_signals(), _scratch_beside(path, mark) as scratch:
            output = os.path.join(scratch, name)
            command = self._commands[which]
            arguments = [*self._perf, "record", "--quiet", "-o", output, *self._options]
            arguments += ["--", *command] if command else []
            status, said = self._wait_for_perf(arguments)
            entries = [e for e in sorted(os.listdir(scratch)) if _head(os.path.join(scratch, e))]
            is_finished = bool(entries) and all(
                any(_head(os.path.join(scratch, entry))[_DATA_SIZE]) for entry in entries
            )
            if is_finished:
                for entry in entries:
                    write_command_line(os.path.join(scratch, entry), arguments)
                failure = self._command_failure(command, status, said, in_series)
            else:
                failure = self._perf_failure(status, output, wrote=bool(entries))

            kept = []
            for entry in entries if keeps_failure or not failure else []:
                target = os.path.join(folder, entry + (".failed" if failure else ""))
                if not failure and not in_series and os.path.exists(target):
                    _move(target, target + ".old")
                _move(os.path.join(scratch, entry), target)
                kept.append(start + os.path.basename(target)[len(name) :])
                if not failure:
                    report(kept[-1])
            profile = read(path) if read and not failure and not self._signal else None
            for each in kept if is_finished else []:
                self._finish(each, profile)
        if not failure:
            return profile
        if kept:
            cure = "" if is_finished else ", which partial=True reads"
            failure += f" (what was recorded is in {', '.join(kept)}{cure})"
        raise ToolError(failure)

    def _finish(self, path: str, profile: Profile | None) -> None:
        """Do what perf leaves undone, or unsaid because of --quiet."""
        if not (self._fills_cache or self._must_check_cycles):
            return
        if not (profile := profile or load_quietly(self._loader, path)):
            return
        if self._fills_cache:
            cache_binaries(self._perf, profile, self._cached)
        events = profile.tables["events"]
        if self._must_check_cycles and events and not any("cycles" in each for each in events):
            instead = plain_event(next(filter(is_clock, events), events[0]))
            warn([f"this machine can't count cycles, so perf recorded {instead} instead"])
        self._must_check_cycles = False

    @contextmanager
    def postponing_signals(self) -> Iterator[None]:
        """In this block, a stop signal only ends perf's run. It has its usual effect afterwards."""
        try:
            with on_stop_signals(self._stop):
                yield
        finally:
            number, self._signal = self._signal, None
            if number:
                signal.raise_signal(number)
        if number:  # The program's own handler let it go on, but the run is not a whole one.
            raise ToolError(f"the recording was cut short by {signal.Signals(number).name}")

    def _stop(self, number: int) -> None:
        self._signal = self._signal or number
        if self._process and self._process.returncode is None:
            # perf ends only its own child. The others have inherited its deafness to SIGHUP.
            others = _descendants(self._process.pid) if number == signal.SIGHUP else []
            for pid in self._process.pid, *others:
                with suppress(OSError):
                    os.kill(pid, signal.SIGTERM)

    def _wait_for_perf(self, arguments: list[str]) -> tuple[int, str]:
        """Its exit status, and the last words of a silent command."""
        prctl = ctypes.CDLL(None).prctl

        def prepare() -> None:
            # perf finishes its file on SIGTERM, but SIGHUP would kill it with the file unfinished.
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGTERM))

        with ExitStack() as stack:
            log = stack.enter_context(tempfile.TemporaryFile()) if self._silent else None
            null = subprocess.DEVNULL if self._silent else None
            self._process = stack.enter_context(
                subprocess.Popen(arguments, stdin=null, stdout=null, stderr=log, preexec_fn=prepare)
            )
            stack.callback(self._process.terminate)  # If some other signal's handler raises.
            if self._signal:  # It came before there was a perf to stop.
                self._stop(self._signal)
            return self._process.wait(), _last_line(log) if log else ""

    def _command_failure(
        self, command: list[str], status: int, said: str, in_series: bool
    ) -> str | None:
        """Once perf has finished its file, it ends in the way that its command did."""
        if self._signal:
            return "the run was cut short" if in_series else None
        if status == 0 or not command:
            return None
        # perf ends the command with SIGTERM when the target has gone, or the file is large enough.
        is_size_limited = any(word.startswith("--max-size") for word in self._options)
        if status == -signal.SIGTERM and (attaches(self._options) or is_size_limited):
            return None
        saying = f", saying `{said}`" if said else ""
        return f"{command[0]} {_ending(status)}{saying}; make it succeed on its own first"

    def _perf_failure(self, status: int, output: str, wrote: bool) -> str:
        """--quiet hides perf's reason, which would be mixed with the command's output."""
        if status == -signal.SIGXFSZ:
            limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
            return f"the recording reached the limit of {limit:,} bytes a file; raise `ulimit -f`"
        scratch = os.path.dirname(output)
        if reason := _lack_of_space(scratch):
            return (
                f"perf could not write to {os.path.dirname(scratch)}: {reason}; free some space, "
                "or record less with a lower -F or with -z"
            )
        if not wrote and not self._signal:
            reason = why_perf_fails([*self._perf, "record", "-o", output, *self._options])
        return reason or f"perf {_ending(status)} before it had finished the recording"


def _check_program(program: str) -> None:
    if shutil.which(program):
        return
    hint = ""
    if shutil.which(f"./{program}"):
        hint = f"; did you mean ./{program}?"
    elif program.partition("=")[0].isidentifier() and "=" in program:
        hint = "; no shell runs the command, so put `env` before it to set a variable"
    raise ToolError(f"cannot run {program}: there is no such program{hint}")


def _last_line(log: IO[bytes]) -> str:
    log.seek(max(log.seek(0, os.SEEK_END) - 300, 0))
    return log.read(300).decode(errors="replace").strip().rpartition("\n")[2]


def _ending(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"failed with exit status {status}"


def _descendants(pid: int) -> list[int]:
    found = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/children") as children:
                for child in map(int, children.read().split()):
                    found += [child, *_descendants(child)]
    return found


def _scratch_beside(path: str, mark: str) -> tempfile.TemporaryDirectory[str]:
    """Its name is not hidden, since after SIGKILL the recording is still in it."""
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        raise UsageError(f"cannot record to {path}: there is no folder {folder}")
    if os.path.exists(path) and not _is_replaceable(path):
        raise UsageError(f"cannot record to {path}: it exists, and is no file or recording")
    try:
        return tempfile.TemporaryDirectory(prefix=SCRATCH + mark, dir=folder)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def _head(path: str) -> bytes:
    """The start of a recording, which may be a directory. Empty if perf wrote nothing."""
    with (
        suppress(FileNotFoundError),
        open(os.path.join(path, "data") if os.path.isdir(path) else path, "rb") as stream,
    ):
        return stream.read(_DATA_SIZE.stop)
    return b""


def _lack_of_space(folder: str) -> str | None:
    """Writing finds a full quota too, which a disk's free space doesn't show."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            probe.write(os.urandom(1 << 20))
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            return error.strerror
    return None


def _is_replaceable(path: str) -> bool:
    if not os.path.isdir(path):
        return os.path.isfile(path)
    names = os.listdir(path)
    return "data" in names and all(n.rstrip(".0123456789") in ("data", "kcore_dir") for n in names)


def _move(source: str, target: str) -> None:
    """Either may be a recording that is a directory."""
    if os.path.isdir(target) and _is_replaceable(target):
        shutil.rmtree(target)
    elif os.path.isdir(source) and os.path.isfile(target):
        os.unlink(target)
    os.replace(source, target)
