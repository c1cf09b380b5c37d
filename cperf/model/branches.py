"""A profile's recorded branches, and the straight runs between them in each function."""

from __future__ import annotations

from bisect import bisect_right

from cperf.base.columns import part_with, rows_with
from cperf.code.executions import OTHER_FUNCTION, OTHER_MODE, SAME_FUNCTION, Executions, Run
from cperf.code.trips import count_trips

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cperf._types import Tables
    from cperf.code.loops import MachineLoop
    from cperf.code.trips import Trips
    from cperf.model.listings import Listing
    from cperf.model.parts import Function

    #: One function in runs of one build: each run's tables, and its row there.
    Places = Sequence[tuple[Tables, int]]

# Other kinds of binary are the user's. An address with no map may be the kernel's, hidden.
_MODES = {"kernel": "kernel", "module": "kernel", "unknown": "unknown"}


class Branch:
    """A jump, call or return from one address to another, as often as samples recorded it."""

    __slots__ = (
        "count", "cycles", "from_address", "from_function", "mispredicted", "to_address",
        "to_function",
    )  # fmt: skip

    def __init__(
        self, source: tuple[Function, int], target: tuple[Function, int], counts: Sequence[int]
    ) -> None:
        self.from_function, self.from_address = source
        self.to_function, self.to_address = target
        #: `cycles` is the sum of those since the branch before. What wasn't recorded is 0.
        self.count, self.mispredicted, self.cycles = counts

    def __repr__(self) -> str:
        source = f"{self.from_function.name} at {self.from_address:#x}"
        return (
            f"<Branch {source} to {self.to_function.name} at {self.to_address:#x}: {self.count:,}>"
        )


def branches_of(tables: Tables, functions: Sequence[Function]) -> list[Branch]:
    """The most frequent first. `functions` has that of each location."""
    places = list(zip(functions, tables["locations"]["address"], strict=True))
    rows = zip(*tables["branches"].values(), strict=True)
    found = [Branch(places[source], places[target], counts) for source, target, *counts in rows]
    return sorted(found, key=lambda branch: -branch.count)


def _locations_of(tables: Tables, function: int) -> range:
    return rows_with(tables["locations"]["function"], range(function, function + 1))


def _runs_in(tables: Tables, function: int) -> Iterator[Run]:
    sources, targets = tables["branches"]["source"], tables["branches"]["target"]
    owners, addresses = tables["locations"].values()
    binary_of, kinds = tables["functions"]["binary"], tables["binaries"]["kind"]
    mode = _MODES.get(kinds[binary_of[function]])

    def place(location: int) -> tuple[int, int]:
        if owners[location] == function:
            return SAME_FUNCTION, addresses[location]
        is_same_mode = _MODES.get(kinds[binary_of[owners[location]]]) == mode
        return OTHER_FUNCTION if is_same_mode else OTHER_MODE, addresses[location]

    branches = rows_with(sources, _locations_of(tables, function))
    runs = part_with(tables["straight_runs"], "later", branches)
    for later, earlier, *counts in zip(*runs.values(), strict=True):
        start, end = addresses[targets[earlier]], addresses[sources[later]]
        yield Run(place(sources[earlier]), start, end, place(targets[later]), *counts)


def executions_in(listing: Listing, places: Places) -> Executions | None:
    runs = (run for place in places for run in _runs_in(*place))
    found = Executions(listing.addresses, listing.texts, listing.arch, runs)
    return found if found.is_sound else None


def trips_in(
    listing: Listing, loops: Sequence[MachineLoop], seen: Executions, places: Places
) -> list[Trips]:
    runs: dict[int, int] = {}  # in the windows that end at each row
    count = 0
    for tables, function in places:
        windows, addresses = tables["windows"], tables["locations"]["address"]
        for n in rows_with(windows["location"], _locations_of(tables, function)):
            row = bisect_right(listing.addresses, addresses[windows["location"][n]]) - 1
            runs[row] = runs.get(row, 0) + windows["runs"][n]
            count += windows["count"][n]
    return count_trips(loops, seen, runs, sum(runs.values()) / (count or 1))
