"""Loading recordings whose binaries don't exist, to see only what the reader makes of them."""

import io
import json
import warnings
from collections import Counter

import cperf
from support.tools import corpus

#: (container, zstd record type)
CONTAINERS = [(kind, zstd) for kind in ("file", "pipe", "directory") for zstd in (None, 81, 83)]


def load(source, **options):
    """cperf.load, but silent about missing names. Bytes are read as a stream."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "no names for", cperf.ProfileWarning)
        return cperf.load(io.BytesIO(source) if isinstance(source, bytes) else source, **options)


def places(profile, figure="samples"):
    """{(event, path, offset): count}. For a file that is missing, addresses are file offsets."""
    found = Counter()
    for function in profile.functions:
        for instruction in function.instructions:
            for event, count in getattr(instruction, figure).items():
                found[event, function.binary.path, instruction.address] += count
    return dict(found)


def manifest():
    """The corpus's entries, each with its "path" here."""
    entries = json.loads((corpus() / "manifest.json").read_text())
    return [{**entry, "path": corpus() / entry["file"]} for entry in entries]
