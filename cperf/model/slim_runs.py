"""Keeping a large suite's runs in half the memory.

A benchmark's code is nearly always listed from its first run. So the others keep only their counts,
and are read again if they have a function that the first lacks.
"""

from __future__ import annotations

import os

from cperf.base.lazy import lazy
from cperf.errors import UsageError
from cperf.model.listings import CoreListings
from cperf.model.profile import Profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from cperf._core import Handle
    from cperf._types import Columns

#: The tables that few runs have rows in. Each empty column would take hundreds of bytes.
_OPTIONAL = (
    "stacks",
    "frames",
    "stack_counts",
    "stack_threads",
    "branches",
    "straight_runs",
    "windows",
)
_empty_tables: dict[str, Columns] = {}


def slimmed(run: Profile, file: str, load: Callable[[str], Profile]) -> Profile:
    """`run` is what `load` has just made of the file."""
    if not isinstance(run._listings, CoreListings) or not os.path.isfile(file):
        return run
    for name in _OPTIONAL:
        if not any(run.tables[name].values()):
            run.tables[name] = _empty_tables.setdefault(name, run.tables[name])
    return Profile(_SlimListings(run._listings, os.path.abspath(file), load))


class _SlimListings(CoreListings):
    """They let go of what the core holds for a run, until it is needed."""

    def __init__(self, whole: CoreListings, file: str, load: Callable[[str], Profile]) -> None:
        vars(self).update(vars(whole), units=whole.units)
        del self._handle
        self._file = file
        self._load = load

    @lazy
    def _handle(self) -> Handle:  # type: ignore[override]
        again = self._load(self._file)._listings
        if not isinstance(again, CoreListings) or any(
            again.tables[name] != self.tables[name] for name in ("binaries", "functions")
        ):
            raise UsageError(f"{self._file} or its program has changed since it was read")
        return again._handle
