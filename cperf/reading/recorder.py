"""record: a thin layer over `perf record`."""

from __future__ import annotations

import os

from cperf.errors import ToolError, UsageError, warn
from cperf.reading.loading import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from cperf._types import Path
    from cperf.model.profile import Profile


_MAX_FREQUENCY = "/proc/sys/kernel/perf_event_max_sample_rate"


def record(
    command: Path | Sequence[Path],
    *,
    events: str | Iterable[str] | None = None,
    frequency: int | None = None,
    stacks: bool = False,
    output: Path | None = None,
) -> Profile:
    """Run a command under `perf record`, and load the result.

    command: its words, or a string to split into them. No shell runs it.
    events: as perf's -e takes them; by default, perf chooses.
    frequency: samples a second.
    stacks: record call chains too, by frame pointers.
    output: where to keep the recording; by default, it isn't kept.
    """
    import shlex
    import tempfile

    if isinstance(command, (str, bytes)):
        command = shlex.split(os.fsdecode(command))
    words = [
        os.fsdecode(word) for word in ([command] if isinstance(command, os.PathLike) else command)
    ]
    options = ["-g"] if stacks else []
    for event in [events] if isinstance(events, str) else events or ():
        options += ["-e", event]
    if frequency is not None:
        options += ["-F", str(frequency)]
    with tempfile.TemporaryDirectory(prefix="cperf-") as folder:
        path = os.path.join(folder, "perf.data") if output is None else os.fsdecode(output)
        run_perf(options, words, path, keeps_failure=output is not None, is_alone=True)
        return load(path, stacks=stacks)


def run_perf(
    options: list[str],
    command: list[str],
    path: str,
    *,
    keeps_failure: bool,
    is_alone: bool,
    report: Callable[[str], object] = lambda path: None,
) -> None:
    """Record to `path`, and `report` each good file. An earlier one stays until this one is good.

    If it `is_alone`, and not one of a series, Ctrl-C is a good way to end, and the earlier one is
    kept as `path`.old. The recording of a failed command can be kept as `path`.failed.
    """
    import shutil
    import signal
    import tempfile

    perf = shutil.which("perf")
    if not perf:
        raise ToolError(
            "perf is not on PATH; install it (linux-perf on Debian, linux-tools-generic on Ubuntu)"
        )
    if not command:
        raise UsageError("there is no command to record")
    if not shutil.which(command[0]):
        hint = f"; did you mean ./{command[0]}?" if shutil.which(f"./{command[0]}") else ""
        raise ToolError(f"cannot run {command[0]}: there is no such program{hint}")
    folder, name = os.path.split(os.path.realpath(path))
    if not os.path.isdir(folder):
        raise UsageError(f"cannot record to {path}: there is no folder {folder}")
    if os.path.exists(path) and not _is_replaceable(path):
        raise UsageError(f"cannot record to {path}: it exists, and is no file or recording")

    with tempfile.TemporaryDirectory(prefix=".cperf-", dir=folder) as scratch:
        start = [perf, "record", *options, "-o", os.path.join(scratch, name)]
        _check_perf([*start, "--dry-run"])
        _check_frequency(options)
        status = _wait([*start, "--quiet", "--", *command])
        if status == -signal.SIGTERM and any(word.startswith("--max-size") for word in options):
            status = 0  # That is how perf stops there.
        is_good = status == 0 or (status is None and is_alone)
        if status and not any(entry.stat().st_size for entry in os.scandir(scratch)):
            _check_perf(start)
        suffix = "" if is_good else ".failed"
        written = sorted(os.listdir(scratch)) if is_good or keeps_failure else []
        for entry in written:
            target = os.path.join(folder, entry + suffix)
            if is_good and is_alone and os.path.exists(target):
                _move(target, target + ".old")
            _move(os.path.join(scratch, entry), target)
            if is_good:
                report(path + entry[len(name) :])
    if status is None:
        raise KeyboardInterrupt
    if status:
        how = (
            f"was killed by signal {-status}" if status < 0 else f"failed with exit status {status}"
        )
        kept = f" (what was recorded is in {path}{suffix})" if written else ""
        raise ToolError(f"{command[0]} {how}; make it succeed on its own first{kept}")


def _wait(arguments: list[str]) -> int | None:
    """The exit status, or None after Ctrl-C, which lets perf finish its file."""
    import signal
    import subprocess

    with subprocess.Popen(arguments) as process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)
            process.wait()
            return None


def _check_perf(start: list[str]) -> None:
    """Raise with perf's own reason, if it can't even record a command that does nothing."""
    import subprocess

    result = subprocess.run(
        [*start, "--", "true"], stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
    )
    if result.returncode == 0:
        return
    if "perf_event_paranoid" in result.stderr or "Permission" in result.stderr:
        raise ToolError(
            "perf is not allowed to record this; run `sudo sysctl kernel.perf_event_paranoid=1` "
            "(-1 for -a or tracepoints), or in a container, add the capability CAP_PERFMON"
        )
    reason = " ".join(result.stderr.partition(" Usage:")[0].split())
    raise ToolError(f"perf record failed: {reason:.400}")


def _check_frequency(options: list[str]) -> None:
    """perf lowers one that is too high, and --quiet keeps it from saying so."""
    import re

    asked = re.findall(r"(?:^| )(?:-F ?|--freq[ =])(\d+)", " ".join(options))
    if asked and os.path.exists(_MAX_FREQUENCY):
        with open(_MAX_FREQUENCY) as setting:
            if int(asked[-1]) > (highest := int(setting.read())):
                warn([f"perf samples at {highest} Hz at most; raise {_MAX_FREQUENCY} for more"])


def _is_replaceable(path: str) -> bool:
    if not os.path.isdir(path):
        return os.path.isfile(path)
    names = os.listdir(path)
    return "data" in names and all(n.rstrip(".0123456789") in ("data", "kcore_dir") for n in names)


def _move(source: str, target: str) -> None:
    """Either may be a recording that is a directory."""
    import shutil

    if os.path.isdir(target) and _is_replaceable(target):
        shutil.rmtree(target)
    elif os.path.isdir(source) and os.path.isfile(target):
        os.unlink(target)
    os.replace(source, target)
