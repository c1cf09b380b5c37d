"""Running the cperf command as a user would."""

import os
import pty
import subprocess
import sys

from support.tools import REPOSITORY

CPERF = [sys.executable, "-m", "cperf"]
DEMO = [REPOSITORY / "examples" / "demo.data", "--root", REPOSITORY / "examples" / "root"]


def cperf_command(*arguments, status=0, **options):
    options.setdefault("text", True)
    result = subprocess.run([*CPERF, *map(str, arguments)], capture_output=True, **options)
    assert result.returncode == status, result.stderr
    return result


def error_of(*arguments, **options):
    """The one line of a command that fails."""
    (line,) = cperf_command(*arguments, status=2, **options).stderr.splitlines()
    assert line.startswith("cperf: error: ")
    return line


def on_terminal(*arguments, **variables):
    """All that a command prints when both its outputs are a terminal."""
    ours, theirs = pty.openpty()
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
