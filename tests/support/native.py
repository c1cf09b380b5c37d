"""The programs that the Makefile builds from the core, made when a test first asks for one."""

import fcntl
import functools
import os
import subprocess
import time
from pathlib import Path

from support.tools import REPOSITORY, run

#: Seconds after which a program is taken to hang.
PATIENCE = 60


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def state_of(pid):
    """The letter that ps would show, or None if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return None


@functools.cache
def made(target):
    """The lock keeps pytest-xdist's workers from writing the same objects at once."""
    (REPOSITORY / "build").mkdir(exist_ok=True)
    with open(REPOSITORY / "build" / "tests.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
        run("make", f"-j{os.cpu_count()}", f"build/{target}", cwd=REPOSITORY, env=environment)
    return REPOSITORY / "build" / target


def standalone(*arguments, flavour="plain", **how):
    """The finished process, with its output as bytes."""
    command = [made(f"{flavour}/cperf-standalone"), *arguments]
    return subprocess.run(command, capture_output=True, timeout=PATIENCE, **how)
