"""Recording with the real perf, and what it says about a recording."""

import re
from collections import Counter

from support.tools import run


def record(path, *command, options=(), events=("cpu-clock",), **how):
    """-N keeps perf's build-id cache out of it."""
    chosen = [word for event in events for word in ("-e", event)]
    run("perf", "record", "-q", "-N", "-o", path, *chosen, *options, "--", *command, **how)
    return path


def totals(path):
    """({event: samples}, {event: period}), from perf script."""
    samples, period = Counter(), Counter()
    output = run("perf", "script", "-i", path, "-F", "period,event")
    for weight, event in re.findall(r"^ *(\d+) +(\S+): *$", output, re.M):
        samples[event] += 1
        period[event] += int(weight)
    return dict(samples), dict(period)
