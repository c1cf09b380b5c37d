"""Each form of recording, and very many processes."""

from bench import workloads
from bench.table import section, versus
from bench.timing import Call, medians, perf


def main():
    section("`importPerf`, against `perf report --stdio --no-children -g none`")
    kinds = {
        f"{name}, `{flags} -F {rate}`": make(f"{flags} -m 4096 -F {rate}")
        for name, make in (("small C", workloads.small_c), ("CPython", workloads.cpython))
        for flags in ("-z", "-o -", "-g", "--call-graph dwarf")
        for rate in (4000, 40000)
    }
    kinds |= {f"{count:,} processes": workloads.processes(count) for count in (20_000, 200_000)}
    for name, path in kinds.items():
        ours = Call("cperf", path)
        times = medians(ours, perf("report", path, "--stdio", "--no-children", "-g", "none"))
        note = f"{ours.peak_megabytes:.0f} MB for a file of {path.stat().st_size / 1e6:,.2f}"
        versus(name, *times, 3, note)
