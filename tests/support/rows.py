"""Single samples, from cperf and from perf script."""

import io
import re
import warnings

import cperf
from support.tools import run

NAMED = "event", "comm", "binary", "function", "stack"


def samples(source, **options):
    """cperf.samples, but silent about missing names. Bytes are read as a stream."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no names for", cperf.ProfileWarning)
        return cperf.samples(io.BytesIO(source) if isinstance(source, bytes) else source, **options)


def rows_of(found, *columns):
    """A tuple for each sample, with names in place of codes."""
    values = [
        map(found.names(c).__getitem__, found[c]) if c in NAMED else found[c] for c in columns
    ]
    return list(zip(*values, strict=True))


def perf_rows(path, *extras):
    """A dict for each line of perf script. `extras` are any of cpu, addr, weight and sym."""
    fields = ",".join(["comm", "pid", "tid", "time", "period", "event", "ip", *extras])
    output = run("perf", "script", "-i", path, "-G", "--ns", "--no-itrace", "-F", fields)
    pattern = (
        r"^ *(?P<comm>.*?) +(?P<pid>-?\d+)/(?P<tid>-?\d+) +(?:\[(?P<cpu>\d+)\] +)?"
        r"(?P<time>\d+\.\d{9}): +(?P<period>\d+) +(?P<event>\S+): +"
        + r"(?P<data_address>[0-9a-f]+) +(?:\S+ +)??" * ("addr" in extras)
        + r"(?P<weight>\d+) +" * ("weight" in extras)
        + r"(?P<ip>[0-9a-f]+)"
        + r" (?P<function>.*)" * ("sym" in extras)
        + "$"
    )
    bases = {"ip": 16, "data_address": 16}
    return [
        {
            name: text if name in NAMED else int(text.replace(".", ""), bases.get(name, 10))
            for name, text in found.groupdict().items()
            if text is not None
        }
        for found in re.finditer(pattern, output, re.M)
    ]
