"""pool: repeat runs of one program as one profile, whose counts are their sums."""

from __future__ import annotations

from array import array
from itertools import accumulate, pairwise, repeat

from cperf.base.columns import columns_of
from cperf.base.event_names import event_key
from cperf.base.lazy import lazy
from cperf.model.listings import Lines, Listings, look_up_lines
from cperf.model.profile import Profile
from cperf.model.programs import repeats_of_one_program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable, Sequence
    from typing import Any

    from cperf._core import Files
    from cperf._types import Columns, Tables
    from cperf.model.parts import Binary, Function
    from cperf.model.tables import Counted
    from cperf.model.values import Source


def pool_of_repeats(runs: list[Profile]) -> Profile:
    """One profile with the samples of all these runs, which must be repeats of one program."""
    runs = repeats_of_one_program(runs, "pooled", "give one program's runs at a time")
    return runs[0] if len(runs) == 1 else Profile(_PooledListings(runs))


class _Merged:
    """One table of all the runs, in which rows that have one key are one row."""

    def __init__(self, keys: Sequence[Sequence[Hashable]]) -> None:
        numbers: dict[Any, int] = {}
        #: For each run, the merged row of each of its own.
        self.rows = [[numbers.setdefault(key, len(numbers)) for key in own] for own in keys]
        self.keys: list[Any] = list(numbers)

    def sort(self, ranks: Sequence[Any]) -> None:
        order = sorted(range(len(self.keys)), key=ranks.__getitem__)
        moved = dict(zip(order, range(len(order)), strict=True))
        self.keys = [self.keys[row] for row in order]
        self.rows = [[moved[row] for row in own] for own in self.rows]

    def sort_hottest_first(self, runs: list[Profile], parts: Sequence[Sequence[Counted]]) -> None:
        """`parts` has each run's rows. Each event is weighed by how many samples it has."""
        ranks = [0.0] * len(self.keys)
        for run, rows, own in zip(runs, self.rows, parts, strict=True):
            weights = {event: run.samples[event] / total for event, total in run.period.items()}
            for row, part in zip(rows, own, strict=True):
                ranks[row] -= sum([weights[event] * n for event, n in part.period.items()])
        self.sort(ranks)

    def members(self) -> list[list[tuple[int, int]]]:
        """For each merged row, the runs that have it, and its row in each."""
        found: list[list[tuple[int, int]]] = [[] for _ in self.keys]
        for run, rows in enumerate(self.rows):
            for own, row in enumerate(rows):
                found[row].append((run, own))
        return found


def _moves(binary: Binary) -> bool:
    """Whether its functions may be at other addresses in each run, and have no code to show."""
    return binary.kind in ("kernel", "module", "jit") and not binary.arch


def _binary_key(run: Profile, row: int) -> Hashable:
    binary = run.all_binaries[row]
    if binary.kind == "jit":  # Each process compiles other code.
        return binary if binary.arch else binary.name
    build = binary.build_id or (binary.path, run.tables["binaries"]["built"][row])
    return binary.kind, binary.name, binary.arch, build


def _function_key(function: Function) -> Hashable:
    address = None if _moves(function.binary) else function.address
    size = None if function.binary.kind == "jit" else function.size
    return function.name, function.symbol, address, size


class _PooledListings(Listings):
    """Each function gets its code from the run in which it is hottest, which has kept that code."""

    def __init__(self, runs: list[Profile]) -> None:
        self._runs = runs
        binaries = _Merged([[_binary_key(r, n) for n in range(len(r.all_binaries))] for r in runs])
        binaries.sort_hottest_first(runs, [run.all_binaries for run in runs])
        functions = _Merged(
            [
                [(rows[each.binary._row], _function_key(each)) for each in run.all_functions]
                for run, rows in zip(runs, binaries.rows, strict=True)
            ]
        )
        functions.sort_hottest_first(runs, [run.all_functions for run in runs])
        self._binaries = binaries.members()
        self._origins = [
            max(own, key=lambda at: runs[at[0]].share(runs[at[0]].all_functions[at[1]]))
            for own in functions.members()
        ]
        tables: Tables = {
            "binaries": self._copied("binaries", [own[0] for own in self._binaries]),
            "functions": self._copied("functions", self._origins),
        }
        tables["functions"]["binary"] = [binary for binary, _ in functions.keys]
        super().__init__(tables | _counted_tables(runs, functions, tables["functions"]))
        self.lines = [Lines() for _ in self._binaries]

    def _copied(self, table: str, rows: list[tuple[int, int]]) -> Columns:
        own = [run.tables[table] for run in self._runs]
        shared = [column for column in own[0] if all(column in each for each in own)]
        return {column: [own[run][column][row] for run, row in rows] for column in shared}

    def _origin(self, function: int) -> tuple[Listings, int]:
        run, row = self._origins[function]
        return self._runs[run]._listings, row

    @lazy
    def units(self) -> Sequence[str | None]:
        return [self._runs[run]._listings.units[row] for run, row in self._origins]

    def disassemble(self, functions: Iterable[int]) -> None:
        wanted: dict[Listings, list[int]] = {}
        for listings, row in map(self._origin, functions):
            wanted.setdefault(listings, []).append(row)
        for listings, rows in wanted.items():
            listings.disassemble(rows)

    def code(self, function: int) -> Columns:
        listings, row = self._origin(function)
        return listings.code(row)

    def look_up(self, binary: int, names: dict[int, str | None]) -> None:
        """A saved run knows only some addresses, so each run is asked for those that are left."""
        known = self.lines[binary].sources
        for run, row in self._binaries[binary]:
            listings = self._runs[run]._listings
            names = {address: name for address, name in names.items() if address not in known}
            listings.look_up(row, names)
            theirs = listings.lines[row].sources
            known.update({address: theirs[address] for address in names if address in theirs})

    def sources(self, function: int, addresses: Sequence[int]) -> list[Source | None]:
        listings, row = self._origin(function)
        listings.sources(row, addresses)  # It looks ahead, to its next hottest functions.
        look_up_lines([(self, function, addresses)])
        return super().sources(function, addresses)

    def files(self, binary: int) -> Files:
        run, row = self._binaries[binary][0]
        return self._runs[run]._listings.files(row)


def _counted_tables(runs: list[Profile], functions: _Merged, bounds: Columns) -> Tables:
    """All but the binaries and the functions. `bounds` is the table of the latter."""
    own = [run.tables for run in runs]
    events = _Merged([_event_keys(tables["events"]) for tables in own])
    locations = _Merged(
        [_places(tables, rows, bounds) for tables, rows in zip(own, functions.rows, strict=True)]
    )
    locations.sort(locations.keys)
    threads = _Merged([list(zip(*tables["threads"].values(), strict=True)) for tables in own])
    threads.sort_hottest_first(runs, [run.threads for run in runs])
    # Stacks must add up to the totals, so if a run has none, neither has the pool.
    has_stacks = all(run.tables["stacks"]["depth"] for run in runs if run.samples)
    stacks = _Merged(
        [_stack_keys(*each) if has_stacks else [] for each in zip(own, locations.rows, strict=True)]
    )

    def sums(name: str, rows: list[list[int]], by_thread: bool = False) -> list[tuple[int, ...]]:
        """Rows of counts. By thread, each has a pid and a tid too."""
        found: dict[tuple[int, ...], list[int]] = {}
        for tables, new_rows, new_events in zip(own, rows, events.rows, strict=True):
            ids = zip(*tables["stack_threads"].values(), strict=True) if by_thread else repeat(())
            for row, event, samples, period in zip(*tables[name].values(), strict=True):
                total = found.setdefault((new_rows[row], new_events[event], *next(ids)), [0, 0])
                total[0] += samples
                total[1] += period
        return [(*key[:2], *found[key], *key[2:]) for key in sorted(found)]

    by_thread = all(tables.get("stack_threads", {}).get("tid") for tables in own)
    stack_sums = sums("stack_counts", stacks.rows, by_thread) if has_stacks else []
    figures = own[0]["totals"]
    return {
        "events": [own[run]["events"][row] for (run, row), *_ in events.members()],
        "machine": own[0]["machine"],
        "runs": sum(tables.get("runs", 1) for tables in own),
        "lost": sum(tables["lost"] for tables in own),
        "throttled": sum(tables["throttled"] for tables in own),
        "partial": any(tables["partial"] for tables in own),
        "totals": columns_of(figures, sums("totals", [[0]] * len(runs))),
        "locations": columns_of(own[0]["locations"], locations.keys),
        "location_counts": columns_of(figures, sums("location_counts", locations.rows)),
        "threads": columns_of(own[0]["threads"], threads.keys),
        "thread_counts": columns_of(figures, sums("thread_counts", threads.rows)),
        "stacks": columns_of(own[0]["stacks"], [facts for _, facts in stacks.keys]),
        "frames": {"location": memoryview(b"".join(chain for chain, _ in stacks.keys)).cast("I")},
        "stack_counts": columns_of(figures, stack_sums),
        "stack_threads": columns_of(("pid", "tid"), [row[4:] for row in stack_sums if by_thread]),
    } | _branch_tables(own, locations.rows)


def _branch_tables(own: list[Tables], locations: list[list[int]]) -> Tables:
    def summed(name: str, rows: list[list[int]], keys: int) -> tuple[Columns, _Merged]:
        """The table's first so many columns refer to another, whose new rows are in `rows`."""
        tables = [list(zip(*each[name].values(), strict=True)) for each in own]
        merged = _Merged(
            [
                [tuple(map(new.__getitem__, row[:keys])) for row in table]
                for table, new in zip(tables, rows, strict=True)
            ]
        )
        merged.sort(merged.keys)
        figures = [[tables[run][row][keys:] for run, row in each] for each in merged.members()]
        sums = [
            (*key, *map(sum, zip(*each, strict=True)))
            for key, each in zip(merged.keys, figures, strict=True)
        ]
        return columns_of(own[0][name], sums), merged

    branches, merged = summed("branches", locations, 2)
    return {
        "branches": branches,
        "straight_runs": summed("straight_runs", merged.rows, 2)[0],
        "windows": summed("windows", locations, 1)[0],
    }


def _event_keys(names: Sequence[str]) -> Sequence[Hashable]:
    """A run that has two spellings of one event keeps them apart."""
    keys = list(map(event_key, names))
    return keys if len(set(keys)) == len(keys) else names


def _places(tables: Tables, rows: list[int], bounds: Columns) -> list[tuple[int, int]]:
    """A run's locations in the pool's functions, each at the offset that it had in its own."""
    starts, sizes = tables["functions"]["address"], tables["functions"]["size"]
    places = []
    for function, address in zip(*tables["locations"].values(), strict=True):
        row = rows[function]
        start, size = bounds["address"][row], bounds["size"][row]
        if size and (start, size) != (starts[function], sizes[function]):
            address = start + min(address - starts[function], size - 1)
        places.append((row, address))
    return places


def _stack_keys(tables: Tables, locations: list[int]) -> list[Hashable]:
    """Each stack's frames, and its row."""
    frames = array("I", map(locations.__getitem__, tables["frames"]["location"]))
    spans = pairwise(accumulate(tables["stacks"]["depth"], initial=0))
    chains = [frames[start:end].tobytes() for start, end in spans]
    return list(zip(chains, zip(*tables["stacks"].values(), strict=True), strict=True))
