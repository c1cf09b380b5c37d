"""`cperf diff` of five CPython runs a side, with loops, against `perf diff`.

OTHER_PYTHON names a second CPython that has debug information, to compare two builds as well.
"""

import os

from bench import workloads
from bench.table import section, versus
from bench.timing import CPERF, PERF, command, medians
from bench.workloads import PYTHON, PYTHON_WORK, kept, record
from support.tools import run

MORE_WORK = PYTHON_WORK + "    for _ in range(3): sorted(table, key=lambda key: key[::-1])\n"


@kept
def slower_cpython(path, is_other, run_number):
    record(path, os.environ["OTHER_PYTHON"] if is_other else PYTHON, "-c", MORE_WORK)


def main():
    section("`cperf diff` of 5 and 5 CPython runs, against `perf diff`")
    jobs = {"one build, more work": False}
    if "OTHER_PYTHON" in os.environ:
        jobs["two builds"] = True
    for name, is_other in jobs.items():
        pairs = [(workloads.cpython("", n), slower_cpython(is_other, n)) for n in range(5)]
        base, new = zip(*pairs, strict=True)
        ours = CPERF, "diff", *base, "--vs", *new
        loops = run(*ours).count("  loop at ")
        assert loops, "no loop was compared"
        times = medians(command(*ours), command(PERF, "diff", *base, *new))
        versus(name, *times, 3, f"{loops} changed loops")
