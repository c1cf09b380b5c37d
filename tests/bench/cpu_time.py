"""What `importPerf` can't go below while nm and objdump do their part."""

from collections import Counter

import cperf
from bench import table, workloads
from bench.table import milliseconds, section
from bench.timing import STANDALONE
from bench.workloads import FOLDER, SIX


def main():
    section("CPU time of the standalone program, and of its tools")
    for name, make in SIX.items():
        path = FOLDER / "self.data"
        loop = 'for i in $(seq 10); do "$0" "$1" > /dev/null; done'
        workloads.record(path, "sh", "-c", loop, STANDALONE, make(), options="--no-bpf-event")
        seconds = Counter()
        for thread in cperf.load(path).threads:
            seconds[thread.comm] += thread.period["cpu-clock"] / 10e9
        note = ", ".join(f"{tool} {milliseconds(seconds[tool])}" for tool in ("nm", "objdump"))
        table.alone(name, seconds[STANDALONE.name[:15]], note)
