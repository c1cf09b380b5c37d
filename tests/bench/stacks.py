"""Unwinding stack dumps: against samply (conda-forge has it) and perf, and in bounded memory."""

import os

from bench import workloads
from bench.table import mean, row, section, versus
from bench.timing import CPERF, command, medians, peak_megabytes, perf
from bench.workloads import FOLDER, kept
from support.tools import run

SAMPLY = os.environ.get("SAMPLY", "samply")


def record(path, dump_size, *words):
    options = f"-q -N -m 32768 -e cpu-clock:u --call-graph dwarf,{dump_size}"
    run("perf", "record", *options.split(), "-o", path, "--", *words)


@kept
def small_c_dumps(path):
    program = workloads.compile_c("dumped", workloads.small_source(0), "-DTURNS=200")
    record(path, 8192, program)


@kept
def cpython_dumps(path):
    record(path, 8192, workloads.PYTHON, "-c", workloads.PYTHON_WORK)


@kept
def clang_dumps(path, runs):
    source = FOLDER / "work.cpp"
    source.write_text(workloads.CPP_WORK)
    record(path, 65528, "sh", "-c", 'clang++ -O2 -c "$0" -o /dev/null; ' * runs, source)


def folded(path, *options):
    return CPERF, "export", path, "--format", "folded", *options


def main():
    paths = {
        "small C": small_c_dumps(),
        "CPython": cpython_dumps(),
        "clang++, 64 KB dumps": clang_dumps(1),
    }
    section("Folded stacks from dumps, against `samply import -s`, which names nothing")
    ratios = []
    for name, path in paths.items():
        samply = command(SAMPLY, "import", "-s", "-o", FOLDER / "samply.json", path)
        ratios.append(versus(name, *medians(command(*folded(path)), samply), 1))
    mean(ratios, 2)
    section("With `--inline`, against `perf script --inline`")
    ratios = []
    for name, path in paths.items():
        times = medians(command(*folded(path, "--inline")), perf("script", path, "--inline"))
        ratios.append(versus(name, *times, 1))
    mean(ratios, 3)
    large = clang_dumps(4)
    peak = peak_megabytes(*folded(large, "--inline"))
    label = f"peak memory, for {large.stat().st_size / 2**30:.1f} GB of dumps"
    row(label, f"{peak:.0f} MB", "", "", "256 MB" + ", **missed**" * (peak >= 256), "")
