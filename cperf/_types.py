"""Names for type annotations. Only type checkers import this: `typing` is slow to load."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any, TypeAlias, TypedDict

Counts: TypeAlias = dict[str, int]
Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Source: TypeAlias = Path | IO[bytes]
Progress: TypeAlias = Callable[[str, int, int], object]


#: A table: a list or a memoryview for each column. docs/saved-format.md says what they hold.
Columns: TypeAlias = dict[str, Sequence[Any]]
#: A profile's tables by name, and the other keys of a saved profile.
Tables: TypeAlias = dict[str, Any]


class ImportedFunction(TypedDict):
    counters: dict[str, Any]  # ints, which callers rewrite in place as percentages
    data: list[list[Any]]


class ImportedProfile(TypedDict):
    counters: Counts
    functions: dict[str, ImportedFunction]


class LoadOptions(TypedDict, total=False):
    root: Path | None
    nm: Path | None
    objdump: Path | None
    debug_dirs: Path | Iterable[Path]
    vmlinux: Path | None
    kallsyms: Path | None
    debuginfod: bool
    pid: int | Iterable[int] | None
    tid: int | Iterable[int] | None
    comm: str | Iterable[str] | None
    cpu: int | Iterable[int] | None
    binary: Path | Iterable[Path] | None
    time: tuple[float | None, float | None] | None
    stacks: bool
    branches: bool
    partial: bool
    progress: Progress | None


class Needs(TypedDict, total=False):
    """What a command needs of the core, beyond what its user asked for."""

    stacks: bool  #: If there are any.
    shows_callers: bool  #: As `load`'s stacks=True, which warns if a saved profile lacks them.
    stacks_by_thread: bool
    stacks_by_period: bool
    branches: bool
    rows: bool  #: Single samples, for a RowReader.
    hides_kernel: bool  #: In those rows.
    hot_code: bool  #: Only the hot functions that have code, which is quicker.
    many_sources: bool  #: So each warning must say which it is about.
