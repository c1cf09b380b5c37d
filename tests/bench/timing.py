"""Timing calls and commands, each in a new process, with the rivals taking turns."""

import json
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from support.tools import run

CPERF = Path(sys.executable).with_name("cperf")
ROUNDS = 7
ENOUGH_SECONDS = 8  # A slow rival gets fewer rounds, but at least one.

CALL = """
import importlib, json, re, sys, time, warnings
warnings.simplefilter("ignore")
function = importlib.import_module(sys.argv[1]).importPerf
start = time.perf_counter()
result = function(sys.argv[2])
seconds = time.perf_counter() - start
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
starts = {name: f["data"][0][1] for name, f in result["functions"].items() if f["data"]}
print(json.dumps({"seconds": seconds, "peak": peak, "starts": starts}))
"""


class Call:
    """One `importPerf(path)`, without the time to start Python and import the module."""

    def __init__(self, module, path):
        self.arguments = sys.executable, "-c", CALL, module, path

    def __call__(self):
        result = json.loads(run(*self.arguments))
        self.peak_megabytes, self.starts = result["peak"], result["starts"]
        return result["seconds"]


def command(*words, fills=None):
    """A whole process, with its output thrown away. A folder that it `fills` starts out absent."""

    def seconds():
        if fills:
            shutil.rmtree(fills, ignore_errors=True)
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        subprocess.run(list(map(str, words)), stdin=quiet, stdout=quiet, stderr=quiet, check=True)
        return time.perf_counter() - start

    return seconds


def medians(*rivals):
    """Each one's median time. The first round only warms the page cache, unless it took long."""
    times = [[] for _ in rivals]
    for _ in range(ROUNDS + 1):
        for rival, own in zip(rivals, times, strict=True):
            if sum(own) < ENOUGH_SECONDS:
                own.append(rival())
    return [statistics.median(own[1:] or own) for own in times]


def milliseconds(seconds):
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"


def heading(title, *columns):
    print(f"\n## {title}\n")
    row(*columns)
    row("---", *["--:"] * (len(columns) - 1))


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def versus(ours, theirs):
    return milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.1f}x"
