"""Timing calls and commands, each in a new process, with the rivals taking turns."""

import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

from support.tools import REPOSITORY, run

CPERF = Path(sys.executable).with_name("cperf")
STANDALONE = REPOSITORY / "build" / "plain" / "cperf-standalone"
PERF = os.environ.get("PERF", "perf")  # The rival. Recordings are made by the one on PATH.
ROUNDS = 15
ENOUGH_SECONDS = 8  # A slow rival gets fewer rounds, but at least one.
PATIENCE = 10  # A rival that takes longer is stopped, and counts as having taken this long.

CALL = """
import gc, importlib, json, re, sys, time, warnings
warnings.simplefilter("ignore")
function = importlib.import_module(sys.argv[1]).importPerf
gc.collect()
start = time.perf_counter()
result = function(sys.argv[2])
gc.collect(0)
seconds = time.perf_counter() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
starts = {name: f["data"][0][1] for name, f in result["functions"].items() if f["data"]}
print(json.dumps({"seconds": seconds, "peak": peak, "starts": starts}))
"""

# A process inherits its parent's peak, so the parent must be a new and small one.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Call:
    """One `importPerf(path)`, with any garbage collection that it put off, and nothing else."""

    def __init__(self, module, path):
        self.arguments = sys.executable, "-c", CALL, module, path

    def __call__(self):
        result = json.loads(run(*self.arguments))
        self.peak_megabytes, self.starts = result["peak"], result["starts"]
        return result["seconds"]


def command(*words, fills=None, may_stop=False):
    """A whole process, with its output thrown away. A folder that it `fills` starts out absent."""

    def seconds():
        if fills:
            shutil.rmtree(fills, ignore_errors=True)
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            list(map(str, words)), stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
        # The timeout of `wait` would poll, and add to short times.
        alarm = threading.Timer(PATIENCE, os.killpg, (process.pid, signal.SIGKILL))
        if may_stop:
            alarm.start()
        status = process.wait()
        elapsed = time.perf_counter() - start
        alarm.cancel()
        assert status == 0 or (may_stop and elapsed >= PATIENCE), words
        return elapsed

    return seconds


def perf(name, path, *options):
    return command(PERF, name, "-i", path, *options, may_stop=True)


def peak_megabytes(*words):
    """Of a whole process, or of its largest child."""
    return int(run(sys.executable, "-Sc", PEAK, *words)) / 1024


def medians(*rivals, rounds=ROUNDS):
    """Each one's median time. The first round only warms the page cache, unless it took long."""
    times = [[] for _ in rivals]
    for _ in range(rounds + 1):
        for rival, own in zip(rivals, times, strict=True):
            if sum(own) < ENOUGH_SECONDS:
                own.append(rival())
    return [statistics.median(own[1:] or own) for own in times]
