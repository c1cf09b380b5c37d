"""Profile: all that a recording says, by binary, function, thread and stack."""

from __future__ import annotations

import os

from cperf._core import HOT_SHARE
from cperf.base.lazy import lazy
from cperf.base.text import plural
from cperf.errors import UsageError, warn
from cperf.model.listings import Listings, look_up_lines
from cperf.model.parts import Binary, Function, Stack, Thread, prepare_listings
from cperf.model.tables import Counted, Table, choose_event
from cperf.model.values import Machine

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable
    from typing import Any, Literal, TypeVar, overload

    from cperf._core import Files
    from cperf._types import Columns, Path
    from cperf.model.branches import Branch
    from cperf.model.call_paths import CallPath, CallPaths, Step
    from cperf.model.tables import Rows
    from cperf.model.values import Source

    _Key = TypeVar("_Key", bound=Hashable)
else:
    # typing is slow to import, and overloads are for type checkers alone.
    globals()["overload"] = lambda function: function

_NOTABLE_TRUNCATION = 0.02


class Profile(Counted):
    """What `cperf.load` returns. Binaries, functions, threads and stacks come hottest first."""

    #: If a filter left no samples: what it could have matched.
    filter_hint: str | None = None

    def __init__(self, listings: Listings) -> None:
        self._listings = listings
        self.tables = tables = listings.tables
        super().__init__(Table({}, 1, tables["events"], tables["totals"], [0]), 0)
        self.events = list(self.samples)  #: Those with samples, in the recording's order.
        self.lost: int = tables["lost"]  #: How many samples the kernel dropped.
        #: For how many seconds the kernel stopped sampling, as it came too often.
        self.throttled: float = tables["throttled"] / 1e9
        self.partial: bool = tables["partial"]  #: Whether damage cut the recording short.
        self.machine = Machine(**tables["machine"])
        self._call_paths: dict[bool, CallPaths] = {}

    def _table_of(self, columns: Columns, counts: str, rows: Rows | None) -> Table:
        size = len(next(iter(columns.values())))
        rows = range(size) if rows is None else rows
        return Table(columns, size, self.tables["events"], self.tables[counts], rows)

    @lazy
    def all_binaries(self) -> list[Binary]:
        """Like `all_functions`, this also has what is only in stacks or branches."""
        binary_of = list(self._listings.binary_of)
        rows = [binary_of[function] for function in self.tables["locations"]["function"]]
        table = self._table_of(self.tables["binaries"], "location_counts", rows)
        return [Binary(table, row) for row in range(table.size)]

    @lazy
    def all_functions(self) -> list[Function]:
        rows = self.tables["locations"]["function"]
        table = self._table_of(self.tables["functions"], "location_counts", rows)
        binaries, listings = self.all_binaries, self._listings
        return [
            Function(table, row, binaries[n], listings) for row, n in enumerate(listings.binary_of)
        ]

    @lazy
    def binaries(self) -> list[Binary]:
        return [binary for binary in self.all_binaries if binary.samples]

    @lazy
    def functions(self) -> list[Function]:
        return [function for function in self.all_functions if function.samples]

    @lazy
    def threads(self) -> list[Thread]:
        table = self._table_of(self.tables["threads"], "thread_counts", None)
        return [Thread(table, row) for row in range(table.size)]

    @lazy
    def stacks(self) -> list[Stack]:
        """One for each chain of functions, inlined ones included. It takes `stacks=True`."""
        if not self.tables["stacks"]["depth"]:
            return []
        calls = self.call_paths(inline=True)
        stacks = [Stack(calls, row) for row in range(calls.size)]
        return sorted(stacks, key=self._rank)

    @lazy
    def branches(self) -> list[Branch]:
        """Those from `perf record -b`, the most frequent first. It takes `branches=True`."""
        from cperf.model.branches import branches_of

        return branches_of(self.tables, self.location_functions())

    def has_executions(self) -> bool:
        """Whether branch stacks tell how often instructions ran."""
        return bool(self.tables["straight_runs"]["count"])

    def _rank(self, part: Counted) -> float:
        """Lowest for the hottest. As in the core, each event is weighed by its samples."""
        samples, totals = self.samples, self.period
        return -sum([samples[event] / totals[event] * n for event, n in part.period.items()])

    def call_paths(self, *, inline: bool = False) -> CallPaths:
        """The stacks as a table, which is quicker than an object for each."""
        from cperf.model.call_paths import CallPaths

        if inline not in self._call_paths:
            self._call_paths[inline] = CallPaths(self, inline=inline)
        return self._call_paths[inline]

    def callers(self, function: Function | str) -> dict[Function, Counted]:
        """Those that call it, hottest first, with the counts of the stacks in which they do."""
        from cperf.model.call_paths import callers_in

        return self._neighbours(function, callers_in)

    def callees(self, function: Function | str) -> dict[Function, Counted]:
        """Those that it calls, hottest first, with the counts of the stacks in which it does."""
        from cperf.model.call_paths import callees_in

        return self._neighbours(function, callees_in)

    def _neighbours(
        self, function: Function | str, find: Callable[[CallPath, set[Step]], list[Step]]
    ) -> dict[Function, Counted]:
        function = self.function(function) if isinstance(function, str) else function
        self._check_part(function)
        steps: set[Step] = {function}
        self.warn_without_callers()
        found = self.call_paths().sum_by(lambda path: find(path, steps))
        ranked = sorted(found, key=lambda step: self._rank(found[step]))
        return {step: found[step] for step in ranked if isinstance(step, Function)}

    def location_functions(self) -> list[Function]:
        """The function of each location."""
        return list(map(self.all_functions.__getitem__, self.tables["locations"]["function"]))

    def location_sources(self, needed: Iterable[int] | None = None) -> list[Source | None]:
        """The source of each location, or at least of those `needed`. It takes no listings."""
        functions, addresses = self.tables["locations"].values()
        rows = range(len(addresses)) if needed is None else needed
        look_up_lines((self._listings, functions[n], (addresses[n],)) for n in rows)
        lines, binary_of = self._listings.lines, self._listings.binary_of
        places = zip(functions, addresses, strict=True)
        return [lines[binary_of[function]].sources.get(address) for function, address in places]

    def group_locations(self, keys: Iterable[_Key]) -> dict[_Key, Counted]:
        """Given a key for each location, the counts of each key that has any."""
        numbers: dict[_Key, int] = {}
        rows = [numbers.setdefault(key, len(numbers)) for key in keys]
        table = self._table_of({"key": list(numbers)}, "location_counts", rows)
        return {key: Counted(table, row) for key, row in numbers.items() if table.samples[row]}

    def table(self, *keys: str) -> list[dict[str, Any]]:
        """Rows with `event`, `samples`, `period`, `share` and each key; hottest first by event.

        Keys are any of binary, function, inlined, line and loop, or of thread, process and comm.
        `Samples.table` takes any together.
        """
        from cperf.model.groups import table

        return table(self, keys)

    def known_sources(self) -> dict[Binary, list[Source]]:
        """Those that have been looked up so far, each once."""
        return {
            binary: list({id(s): s for s in list(lines.sources.values()) if s}.values())
            for binary, lines in zip(self.all_binaries, self._listings.lines, strict=True)
        }

    def binary_files(self) -> dict[Binary, Files]:
        return {binary: self._listings.files(row) for row, binary in enumerate(self.all_binaries)}

    @property
    def main_event(self) -> str:
        """The event with the most samples, or "" if there are none."""
        return max(self.events, key=self.samples.__getitem__, default="")

    def has_callers(self) -> bool:
        stacks = self.tables["stacks"]
        return len(self.tables["frames"]["location"]) > len(stacks["depth"]) or any(
            stacks["truncated"]
        )

    def truncation_note(self) -> str | None:
        """What to say if so many stacks are truncated that callers' totals are off."""
        truncated, counts = self.tables["stacks"]["truncated"], self.tables["stack_counts"]
        rows = zip(counts["row"], counts["samples"], strict=True)
        share = sum([n for row, n in rows if truncated[row]]) / (sum(self.samples.values()) or 1)
        if share <= _NOTABLE_TRUNCATION:
            return None
        return f"{share:.0%} of the stacks are truncated, so callers' totals are too low"

    def warn_without_callers(self) -> None:
        if self.samples and not self.has_callers():
            cure = "record with -g or --call-graph dwarf"
            cure += "" if self.tables["stacks"]["depth"] else ", and load with stacks=True"
            warn([f"there are no call chains, so no callers are shown; {cure}"])

    def share(self, part: Counted, event: str | None = None) -> float:
        """A part's share of an event's period, from 0 to 1. By default, its highest of any."""
        self._check_part(part)
        if event is None:
            totals = self.period  # A damaged recording's total can wrap around to nothing.
            return max(
                [own / totals.get(name, own) for name, own in part.period.items()], default=0.0
            )
        event = self.event(event)
        return part.period.get(event, 0) / (self.period.get(event) or 1)

    def _check_part(self, part: Counted) -> None:
        if part._table.events is not self._table.events:
            raise UsageError(f"{part!r} is of another profile; ask that one")

    def event(self, name: str) -> str:
        """An event's whole name. `cycles` will do for `cycles:u`, if that leaves no doubt."""
        return choose_event(self.events, name)

    @overload
    def inclusive(self, event: str, *, by_binary: Literal[False] = ...) -> dict[Function, int]: ...
    @overload
    def inclusive(self, event: str, *, by_binary: Literal[True]) -> dict[Binary, int]: ...
    @overload
    def inclusive(
        self, event: str, *, by_binary: bool
    ) -> dict[Function, int] | dict[Binary, int]: ...
    def inclusive(self, event: str, *, by_binary: bool = False) -> dict[Any, int]:
        """The period of the stacks that each function, or each binary, is in, however often."""
        event = self.event(event)
        self.warn_without_callers()
        totals = self.call_paths().inclusive(event, by_binary=by_binary)
        return {part: total for part, total in totals.items() if isinstance(part, Counted)}

    def hot_functions(self) -> list[Function]:
        """The functions with over 0.5% of any event, with their listings made."""
        hot = [function for function in self.functions if self.share(function) > HOT_SHARE]
        prepare_listings(hot)
        return hot

    def function(self, name: str) -> Function:
        """The one function with a name.

        Scope, parameters and clone suffixes may be left off. Tell namesakes apart as
        `name (binary)`, and within one binary as `name (binary) #2`, in address order. Raises
        `FunctionLookupError`, a `KeyError`, with near names or with the candidates.
        """
        from cperf.model.name_lookup import look_up, name_entries

        return look_up(name, name_entries(self.all_functions))

    def for_sharing(self) -> Profile:
        """The same, but with no address that tells where the kernel was in memory."""
        from copy import copy

        from cperf.model.sharing import without_kernel_addresses

        listings = copy(self._listings)
        listings.tables = without_kernel_addresses(self.tables)
        return self if listings.tables is self.tables else Profile(listings)

    def to_bytes(self, *, source: bool = True) -> bytes:
        """What `save` writes."""
        from cperf.model.saving import tables_to_save
        from cperf.saved.writer import tables_to_bytes

        hot = [function._row for function in self.hot_functions()]
        return tables_to_bytes(tables_to_save(self._listings, hot, source))

    def save(self, path: Path, *, source: bool = True) -> None:
        """Write it as JSON, gzipped if the name ends in `.gz`, for `load` to read.

        Hot functions keep their listings. Those and all sampled addresses keep their source lines,
        unless `source` is false.
        """
        from cperf.base.files import compress, write_file
        from cperf.base.suffixes import check_suffix

        check_suffix(path, "json")
        data = self.to_bytes(source=source)
        write_file(path, compress(data) if os.fsencode(path).lower().endswith(b".gz") else data)

    def __reduce__(self) -> tuple[Callable[[bytes], Profile], tuple[bytes]]:
        return saved_profile, (self.to_bytes(),)

    def _repr_html_(self) -> str | None:
        from cperf.model.names import unique_names
        from cperf.model.notebook import hottest_table

        names = unique_names(self.all_functions, beside_binary=True)
        parts = [(function, function.binary.name, name) for function, name in names.items()]
        return "".join(hottest_table(self, parts, event) for event in self.events) or None

    def __repr__(self) -> str:
        functions = plural(len(self.functions), "function")
        return self._describe(f"of {functions} in {plural(len(self.binaries), 'binary')}")


def saved_profile(data: bytes, name: str = "the saved profile") -> Profile:
    from cperf.saved.reader import tables_from_bytes

    return Profile(Listings(tables_from_bytes(data, name)))
