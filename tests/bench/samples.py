"""Every sample as a row: against perf script, and in bounded memory."""

import sys

from bench import workloads
from bench.table import row, section, versus
from bench.timing import CPERF, PERF, command, medians, peak_megabytes, perf
from bench.workloads import FOLDER, kept
from support.tools import run

COUNT = 10_000_000
FRAME = """
import cperf, pandas, sys, time
start = time.perf_counter()
assert len(cperf.samples(sys.argv[1]).to_pandas()) >= 10_000_000
print(time.perf_counter() - start)
"""


@kept
def hundred_million(path):
    workloads.repeat(workloads.cpython(), path, samples=10 * COUNT)


def limited(label, value, limit, unit, note=""):
    missed = ", **missed**" * (value >= limit)
    row(label, f"{value:.0f} {unit}", "", "", f"{limit} {unit}{missed}", note)


def main():
    path = workloads.ten_million()
    frame = sys.executable, "-c", FRAME, path
    parquet, csv = ((CPERF, "export", path, "--format", kind) for kind in ("parquet", "csv"))
    section("10 million samples with their names, against `perf script`")
    script = command(PERF, "script", "-i", path)  # It is never stopped early.
    whole = [command(*frame), command(*parquet), command(*csv)]
    call, *ours, theirs = medians(lambda: float(run(*frame)), *whole, script)
    versus("to a DataFrame", call, theirs, 10, "the two calls")
    versus("the same, as a whole process", ours[0], theirs, 2, "with the import of pandas")
    versus("to Parquet", ours[1], theirs, 2)
    versus("to CSV", ours[2], theirs, 2)
    size = peak_megabytes(*frame) * 2**20 / COUNT
    limited("peak memory of the DataFrame, for each sample", size, 80, "bytes", "the whole process")

    section("`report --by comm,function`, against `perf report --sort comm,dso,sym`")
    for name, each in ("150 gcc runs", workloads.gcc_runs()), ("10 million samples", path):
        ours = command(CPERF, "report", each, "--by", "comm,function")
        versus(name, *medians(ours, perf("report", each, "--stdio", "--sort", "comm,dso,sym")), 2)

    section("100 million samples")
    output = FOLDER / "samples.parquet"
    peak = peak_megabytes(CPERF, "export", hundred_million(), "-o", output)
    note = f"the file has {output.stat().st_size / 2**20:.0f} MB"
    limited("peak memory of export to Parquet", peak, 256, "MB", note)
