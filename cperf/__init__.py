"""Read Linux perf recordings: counts per function and per instruction."""

from cperf._core import Sampler
from cperf.comparing.changes import Change, Diff, diff
from cperf.errors import (
    Error,
    FormatError,
    FunctionLookupError,
    ProfileWarning,
    ToolError,
    UsageError,
)
from cperf.model.parts import Binary, Frame, Function, Instruction, Machine, Source, Stack, Thread
from cperf.model.profile import Profile
from cperf.reading.importer import importPerf
from cperf.reading.loading import load, load_many
from cperf.reading.recorder import record

__version__ = "0.1.0"

__all__ = [
    "Binary",
    "Change",
    "Diff",
    "Error",
    "FormatError",
    "Frame",
    "Function",
    "FunctionLookupError",
    "Instruction",
    "Machine",
    "Profile",
    "ProfileWarning",
    "Sampler",
    "Source",
    "Stack",
    "Thread",
    "ToolError",
    "UsageError",
    "diff",
    "importPerf",
    "load",
    "load_many",
    "record",
]
