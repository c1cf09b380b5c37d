from collections.abc import Callable
from typing import NewType, TypeAlias, TypedDict, TypeVar, final

from cperf._types import Columns, ImportedProfile, Progress, Tables

_Key = TypeVar("_Key")

Handle = NewType("Handle", object)
Cache = NewType("Cache", object)

Packed: TypeAlias = tuple[bytes, str]  # a column of integers, and their format: b, h, i or Q
Key: TypeAlias = tuple[Packed, Packed | None, int, int]  # as cperf_key
FrameRow: TypeAlias = tuple[str | None, str | None, int, str | None, str | None]  # as cperf_frame

class Options(TypedDict, total=False):  # as cperf_options
    hot_code: bool  # the scope of importPerf
    root: bytes | None
    nm: bytes | None
    objdump: bytes | None
    vmlinux: bytes | None
    kallsyms: bytes | None
    debuginfod: bool
    debug_dirs: tuple[bytes, ...]
    pids: tuple[int, ...]
    tids: tuple[int, ...]
    comms: tuple[bytes, ...]
    cpus: tuple[int, ...]
    binaries: tuple[bytes, ...]
    by_time: bool
    start: int
    end: int
    cache: Cache
    shares_tools: bool
    stacks: bool
    stacks_by_period: bool
    stacks_by_thread: bool
    rows: bool
    hides_kernel: bool
    branches: bool
    mangled: bool
    partial: bool

class RowFacts(TypedDict):  # as cperf_row_facts
    comms: list[str | None]
    first_time: int
    earliest_time: int
    last_time: int
    cpu: bool
    data_address: bool
    weight: bool

class Files(TypedDict):  # as cperf_files
    main: str | bytes | None  # a path, or the contents
    debug: str | None
    is_symbol_list: bool
    has_recorded_id: bool
    place: str | None
    parts: list[tuple[str, str]]  # a path and a place for each

HOT_SHARE: float  # A function with more than this share of any event is hot.

@final
class Sampler:
    def __new__(cls, interval: int, seed: int | Sampler | None = None) -> Sampler: ...
    def sample(self, size: int, /) -> int: ...

def new_cache() -> Cache: ...
def read(
    source: bytes | int | Callable[[int], bytes],
    name: bytes,
    options: Options,
    warnings: list[str],
    progress: Progress | None,
    /,
) -> Handle: ...
def imported(handle: Handle, /) -> ImportedProfile: ...

# The tables, and a hint if the filter left no samples.
def tables(handle: Handle, /) -> tuple[Tables, str | None]: ...
def disassemble(
    handle: Handle, functions: tuple[int, ...], warnings: list[str], progress: Progress | None, /
) -> None: ...
def instructions(handle: Handle, function: int, /) -> Columns: ...
def units(handle: Handle, /) -> list[str | None]: ...

# The addresses rise. Neighbours with the same inline chain share its tuple.
def lines(
    handle: Handle,
    binary: int,
    addresses: tuple[int, ...],
    warnings: list[str],
    progress: Progress | None,
    /,
) -> list[tuple[FrameRow, ...]]: ...
def files(
    handle: Handle, binary: int, warnings: list[str], progress: Progress | None, /
) -> Files: ...
def fetch_source(
    build_id: str, path: bytes, warnings: list[str], progress: Progress | None, /
) -> str | None: ...
def row_facts(handle: Handle, /) -> RowFacts: ...

# The next rows' columns. Each is a field of cperf_row, or what that is an index of in a table.
def read_rows(
    handle: Handle, count: int, columns: tuple[tuple[str, Packed | None], ...], /
) -> tuple[bytes, ...]: ...

# A table of counts, each with the first row that has its keys.
def sum_rows(keys: tuple[Key, ...], periods: Packed, /) -> Columns: ...

# Lines of cells with commas between. A column has numbers, or indexes into its texts.
def print_rows(*columns: tuple[Packed, tuple[bytes, ...] | None]) -> bytes: ...

# Puts each location's keys in its place, and `mark` before each truncated stack. Returns the
# distinct stacks, and each stack's index there.
def group_stacks(
    depths: list[int],
    frames: bytes,
    keys: list[tuple[_Key, ...]],
    truncated: list[int],
    mark: _Key,
    /,
) -> tuple[list[tuple[_Key, ...]], list[int]]: ...

# Each function is its name, its binary's name and path, and its address. cperf.h has the rules.
def namesake_numbers(functions: list[tuple[str, str, str, int]], /) -> list[int]: ...
def label(name: str, qualifier: str | None, number: int, /) -> str: ...
def parent_name(name: str, /) -> str: ...
