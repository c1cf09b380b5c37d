"""Single samples, from cperf and from perf script."""

import io
import warnings

import cperf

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
