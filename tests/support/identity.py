"""Recording a program whose file is then in question: three_to_one.c, or its impostor."""

import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.checks import record_user
from support.sampled import (
    copy_to,
)
from support.tools import run

# Ids that perf lists as it stops, ids in the maps (the default of perf 7), and none.
WAYS = {"listed": ["--no-buildid-mmap"], "in maps": ["--buildid-mmap"], "none": ["-B"]}
WAYS["none"] += WAYS["listed"]
every_way = pytest.mark.parametrize("way", WAYS)
TRUE = {"heavy", "light"}
FALSE = {"wrong", "worse"}


def names(profile):
    """The hot ones in the program, in any of its builds."""
    found = {f.name for f in profile.functions if f.binary.name.startswith("program")}
    return found & (TRUE | FALSE)


@contextmanager
def running(command, program):
    with subprocess.Popen(command) as process:
        try:
            while " r-xp " not in lines_about(program, process.pid):
                assert process.poll() is None
                time.sleep(0.005)
            yield process
        finally:
            process.kill()


def lines_about(program, pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return "".join(line for line in lines if line.endswith(str(program)))


def record_running(folder, processes, way):
    pids = ",".join(str(process.pid) for process in processes)
    recording = record_user(folder, "sleep", "0.3", options=[*WAYS[way], "-p", pids])
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    return recording


def record_with_cache(folder, monkeypatch, *command):
    cache, recording = folder / "cache", folder / "perf.data"
    monkeypatch.setenv("PERF_BUILDID_DIR", str(cache))
    options = "-q", "--no-bpf-event", "-e", "cpu-clock:u", *WAYS["listed"], "-o", recording
    run("perf", "--buildid-dir", cache, "record", *options, "--", *command)
    return recording


def reinstall(program):
    copy_to(program.with_name("new"), program).rename(program)
