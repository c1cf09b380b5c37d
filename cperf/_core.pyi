from collections.abc import Callable
from typing import NewType, TypeAlias, TypeVar, final

from cperf._types import Counts, ImportedProfile, Progress

_Function = TypeVar("_Function")

Handle = NewType("Handle", object)
Cache = NewType("Cache", object)

# Each row starts with its samples and its period. The rest are its class's fields, in order.
BinaryRow: TypeAlias = tuple[Counts, Counts, str, str, str | None, str | None]
FunctionRow: TypeAlias = tuple[Counts, Counts, str, int, int, int, str | None, str | None]
ThreadRow: TypeAlias = tuple[Counts, Counts, int, int, str | None]
InstructionRow: TypeAlias = tuple[Counts, Counts, int, str | None]
MachineRow: TypeAlias = tuple[list[str], str | None, str | None, str | None, str | None]
FrameRow: TypeAlias = tuple[str | None, str | None, int]

HOT_SHARE: float  # A function with more than this share of any event is hot.

@final
class Sampler:
    def __new__(cls, interval: int, seed: int | Sampler | None = None) -> Sampler: ...
    def sample(self, size: int, /) -> int: ...

def new_cache() -> Cache: ...
def read(
    source: bytes | int | Callable[[int], bytes],
    name: bytes,
    warnings: list[str],
    *,
    progress: Progress | None = None,
    root: bytes | None = None,
    nm: bytes | None = None,
    objdump: bytes | None = None,
    vmlinux: bytes | None = None,
    kallsyms: bytes | None = None,
    cache: Cache | None = None,
    debug_dirs: tuple[bytes, ...] = (),
    pids: tuple[int, ...] = (),
    tids: tuple[int, ...] = (),
    comms: tuple[bytes, ...] = (),
    by_time: bool = False,
    start: int = 0,
    end: int = 0,
    stacks: bool = False,
    partial: bool = False,
    hot_only: bool = False,
    mangled: bool = False,
    shares_tools: bool = False,
    stacks_by_period: bool = False,
    blank_rows: list[object] = ...,  # gets rows for `hot_functions`, made while the tools run
) -> Handle: ...
def make_listings(
    handle: Handle, functions: tuple[int, ...], warnings: list[str], progress: Progress | None, /
) -> None: ...
def find_sources(
    handle: Handle,
    functions: tuple[int, ...],
    warnings: list[str],
    progress: Progress | None,
    of_hits: bool,
    /,
) -> None: ...
def hot_functions(handle: Handle, blank_rows: list[object] = ..., /) -> ImportedProfile: ...

# Each function is its name, its binary's name and path, and its address.
def labels(functions: tuple[tuple[str, str, str, int], ...], /) -> list[str]: ...
def summary(
    handle: Handle, /
) -> tuple[
    Counts, Counts, int, bool, bool, MachineRow, list[BinaryRow], list[FunctionRow], list[ThreadRow]
]: ...
def stacks(
    handle: Handle, functions: list[_Function], /
) -> list[tuple[Counts, Counts, tuple[_Function, ...]]]: ...
def instructions(handle: Handle, function: int, of_hits: bool, /) -> list[InstructionRow]: ...
def files(
    handle: Handle, binary: int, /
) -> tuple[str | bytes | None, str | None, bool, str | None]: ...

# For each instruction: its inline chain, or None if that is the same as the last one's.
def frames(handle: Handle, function: int, of_hits: bool, /) -> list[list[FrameRow] | None]: ...
