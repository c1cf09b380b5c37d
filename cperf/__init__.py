"""Read Linux perf recordings: counts per function and per instruction."""

__version__ = "0.1.0"

# Names are imported on first use. So a command loads only what it needs, and reports a failed
# import as an error of its own, where Python would exit with the status of diff's gate.
_EXPORTS = {
    "_core": "Sampler",
    "benchmarks.runs": "diff pool",
    "benchmarks.suite": "SuiteDiff diff_suite",
    "benchmarks.turns": "compare",
    "comparing.changes": "Change Diff",
    "errors": "Error FormatError FunctionLookupError ProfileWarning ToolError UsageError",
    "model.branches": "Branch",
    "model.instructions": "Instruction",
    "model.loops": "Loop",
    "model.parts": "Binary Function Stack Thread",
    "model.profile": "Profile",
    "model.samples": "Samples",
    "model.values": "Frame Machine Source",
    "reading.importer": "importPerf",
    "reading.loading": "load load_many",
    "reading.recorder": "record",
    "reading.single_samples": "samples",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    # isort: off
    from cperf._core import Sampler as Sampler
    from cperf.benchmarks.runs import diff as diff, pool as pool
    from cperf.benchmarks.suite import SuiteDiff as SuiteDiff, diff_suite as diff_suite
    from cperf.benchmarks.turns import compare as compare
    from cperf.comparing.changes import Change as Change, Diff as Diff
    from cperf.errors import (
        Error as Error,
        FormatError as FormatError,
        FunctionLookupError as FunctionLookupError,
        ProfileWarning as ProfileWarning,
        ToolError as ToolError,
        UsageError as UsageError,
    )
    from cperf.model.branches import Branch as Branch
    from cperf.model.instructions import Instruction as Instruction
    from cperf.model.loops import Loop as Loop
    from cperf.model.parts import (
        Binary as Binary,
        Function as Function,
        Stack as Stack,
        Thread as Thread,
    )
    from cperf.model.profile import Profile as Profile
    from cperf.model.samples import Samples as Samples
    from cperf.model.values import Frame as Frame, Machine as Machine, Source as Source
    from cperf.reading.importer import importPerf as importPerf
    from cperf.reading.loading import load as load, load_many as load_many
    from cperf.reading.recorder import record as record
    from cperf.reading.single_samples import samples as samples
else:
    _MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'cperf' has no attribute {name!r}")
        globals()[name] = getattr(__import__(f"cperf.{_MODULES[name]}", fromlist=[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
