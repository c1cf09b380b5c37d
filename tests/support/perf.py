"""Recording with the real perf, and what it says about a recording."""

import os
import re
from collections import Counter

from support.tools import run

#: The start of each warning that a busy machine alone can cause.
BUSY_WARNINGS = ".*(perf lost|perf stopped before|[Tt]hrottl)"
# Room for all that a test records, however long perf is kept waiting. Only root may lock so much.
LARGE_BUFFER = ["-m", "4M"] if os.geteuid() == 0 else []


def record(path, *command, options=(), events=("cpu-clock",), **how):
    """-N keeps perf's build-id cache out of it. Watching for BPF programs costs a second."""
    chosen = [word for event in events for word in ("-e", event)]
    run(
        "perf",
        "record",
        "-q",
        "-N",
        "--no-bpf-event",
        "-o",
        path,
        *LARGE_BUFFER,
        *chosen,
        *options,
        "--",
        *command,
        **how,
    )
    return path


def totals(path):
    """({event: samples}, {event: period}), from perf script."""
    samples, period = Counter(), Counter()
    output = run("perf", "script", "-i", path, "-F", "period,event")
    for weight, event in re.findall(r"^ *(\d+) +(\S+): *$", output, re.M):
        samples[event] += 1
        period[event] += int(weight)
    return dict(samples), dict(period)


def statistics(path):
    """{record type: count} over all events, and {(record type, event): count} for each."""
    counts, event = {}, None
    for line in run("perf", "report", "-i", path, "--stats").splitlines():
        if heading := re.fullmatch(r"(\S+) stats:", line):
            event = None if heading[1] == "Aggregated" else heading[1]
        elif row := re.match(r" *(\w+) events: +(\d+)", line):
            counts[(row[1], event) if event else row[1]] = int(row[2])
    return counts


def samples_by_symbol(path, binary):
    """{(event, symbol): samples} in one binary, from perf script."""
    output = run("perf", "script", "-i", path, "-G", "-F", "event,ip,sym,dso")
    rows = re.findall(r"^ *(\S+): +[0-9a-f]+ (\S+) \((.*)\)$", output, re.M)
    return Counter((event, symbol) for event, symbol, dso in rows if dso == str(binary))
