"""What recording repeatedly costs, and how often `compare` is right beside a noisy neighbour."""

import os
import shutil
import subprocess
import sys
import warnings

import cperf
from bench.table import row, section, versus
from bench.timing import CPERF, PERF, command, medians
from bench.workloads import FOLDER, compile_c, small_source

TRIES = 20
# It streams through more memory than the caches hold, in bursts of random length.
NEIGHBOUR = """
import random, time
data = bytearray(64 << 20)
while True:
    end = time.monotonic() + random.uniform(0.1, 2)
    while time.monotonic() < end:
        data.count(1), bytes(data)
    time.sleep(random.uniform(0.1, 2))
"""
LOOP = 'for n in $(seq "$1"); do "$0" record --no-bpf-event -o "$2.$n" -- "$3"; done'


def recording():
    program = compile_c("turns-short", small_source(0), "-DTURNS=5")
    output = FOLDER / "turns.data"
    for runs in 10, 50:
        ours = command(CPERF, "record", "-r", runs, "-o", output, "--", program)
        theirs = command("sh", "-c", LOOP, PERF, runs, output, program)
        label = f"`record -r {runs}` of a 10 ms program, against a loop of `perf record`"
        versus(label, *medians(ours, theirs), 1)


def beside_a_neighbour():
    old, same, slower = (
        compile_c(f"turns-{name}", small_source(0), f"-DTURNS={turns}")
        for name, turns in (("old", 50), ("same", 50), ("slower", 60))
    )
    neighbour = subprocess.Popen([sys.executable, "-c", NEIGHBOUR])
    try:
        for label, new, limit in (
            ("equal programs", same, "1 at most"),
            ("one that is 20% slower", slower, "18 at least"),
        ):
            tripped = sum(bool(cperf.compare(old, new).failures(5)) for _ in range(TRIES))
            row(f"`--fail-over 5` trips on {label}", f"{tripped} of {TRIES}", "", "", limit, "")
    finally:
        neighbour.kill()
        neighbour.wait()


def main():
    section("Recording in turns")
    # cperf runs the same perf as its rival.
    os.environ["PATH"] = f"{os.path.dirname(shutil.which(PERF))}:{os.environ['PATH']}"
    recording()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cperf.ProfileWarning)
        beside_a_neighbour()
