"""Running the cperf command as a user would."""

import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import sys
import termios
from contextlib import contextmanager, suppress

from support.perf import BUSY_WARNINGS
from support.tools import REPOSITORY

CPERF = [sys.executable, "-m", "cperf"]
DEMO = [REPOSITORY / "examples" / "demo.data", "--root", REPOSITORY / "examples" / "root"]
STOP_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


@contextmanager
def started(*command, **options):
    """In a process group of its own, of which nothing is left afterwards."""
    with subprocess.Popen(
        command,
        start_new_session=True,
        preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in STOP_SIGNALS],
        **options,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def cperf_command(*arguments, status=0, **options):
    options.setdefault("text", True)
    result = subprocess.run([*CPERF, *map(str, arguments)], capture_output=True, **options)
    assert result.returncode == status, result.stderr
    return result


def error_of(*arguments, **options):
    """The one line of a command that fails."""
    lines = cperf_command(*arguments, status=2, **options).stderr.splitlines()
    (line,) = (each for each in lines if not re.match(f"cperf: warning: {BUSY_WARNINGS}", each))
    assert line.startswith("cperf: error: ")
    return line


def on_terminal(*arguments, columns=0, **variables):
    """All that a command prints when both its outputs are a terminal."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 0, columns, 0, 0))
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    command = [*CPERF, *map(str, arguments)]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        chunks = []
        try:
            while chunk := os.read(ours, 65536):
                chunks.append(chunk)
        except OSError:  # Linux ends a terminal's output with EIO.
            pass
        os.close(ours)
    return b"".join(chunks).decode()
