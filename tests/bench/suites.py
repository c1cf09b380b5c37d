"""Comparing two builds of a suite, with five runs a side of each benchmark."""

import time

from bench.table import alone, section, versus
from bench.timing import CPERF, PERF, command, medians, peak_megabytes
from bench.workloads import FOLDER, compile_c, kept, record
from support import binutils
from support.tools import PROGRAMS

RECORDED, RUNS = 30, 5
SIDES = "base", "new"


def program_path(side, copy, number):
    return FOLDER / "programs" / f"suite-{side}-{copy:03}-{number:02}"


@kept
def recorded_suite(path, options=""):
    """Every program is rebuilt, and every tenth loses its vectorization."""
    source = (PROGRAMS / "mixed_work.c").read_text()
    for number in range(RECORDED):
        lost = ["-fno-tree-vectorize"] * (number % 10 == 0)
        flags = {"base": [], "new": ["-falign-functions=32", *lost]}
        for side in SIDES:
            (path / side).mkdir(parents=True, exist_ok=True)
            name = program_path(side, 0, number).name
            compile_c(name, source, "-O3", f"-DSALT={number}", *flags[side])
        for run in range(RUNS):
            for side in SIDES:
                record(
                    path / side / f"b{number:02}.data.{run + 1}",
                    program_path(side, 0, number),
                    options=f"--no-bpf-event --buildid-mmap {options}",
                )


@kept
def suite(path, size, *options):
    """Copies of the recorded programs, each with its own file and build id."""
    recorded = recorded_suite(*options)
    for side in SIDES:
        for number in range(RECORDED):
            program = program_path(side, 0, number)
            build_id = bytes.fromhex(binutils.build_id(program))
            for copy in range(1, size // RECORDED + 1):
                twin, twins_id = program_path(side, copy, number), build_id[:-2] + bytes([0, copy])
                twin.write_bytes(program.read_bytes().replace(build_id, twins_id))
                folder = path / side / f"group{copy:03}"
                folder.mkdir(parents=True, exist_ok=True)
                for run in (recorded / side).glob(f"b{number:02}.*"):
                    data = run.read_bytes().replace(build_id, twins_id)
                    (folder / run.name).write_bytes(data.replace(bytes(program), bytes(twin)))


def perf_loop(folder):
    def seconds():
        total = 0
        for first in (folder / "base").rglob("*.data.1"):
            name = first.relative_to(folder / "base").with_suffix("")
            runs = [folder / side / f"{name}.{n + 1}" for side in SIDES for n in range(RUNS)]
            total += command(PERF, "diff", *runs)()
        return total

    return seconds


def main():
    section("Suites, with five runs a side")
    times = {}
    # perf diff spends most of its time on the kernel's symbols, if there are samples there.
    for name, size, *options in (
        ("300 benchmarks", 300),
        ("300, with no kernel samples", 300, "--all-user"),
        ("3,000 benchmarks", 3000),
    ):
        folder, page = suite(size, *options), FOLDER / "suite.html"
        words = CPERF, "diff", folder / "base", "--vs", folder / "new"
        note = f"{peak_megabytes(*words):,.0f} MB"
        if size == 300:
            times[name], theirs = medians(command(*words), perf_loop(folder))
            versus(f"{name}, against a loop of `perf diff`", times[name], theirs, 5, note)
        else:
            (seconds,) = medians(command(*words))
            alone(
                name, seconds, f"{note}; {seconds / times['300 benchmarks']:.1f} times 300's time"
            )
        if not options:
            start = time.perf_counter()
            peak = peak_megabytes(*words, "-o", page)
            note = f"{peak:,.0f} MB, for a page of {page.stat().st_size / 1e6:.1f}"
            alone("the same as a page", time.perf_counter() - start, note)
