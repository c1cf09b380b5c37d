"""Where functions get their instructions, and addresses their source lines, on first use.

Nothing here refers back to a profile, so a profile's memory goes as soon as its last part does.
"""

from __future__ import annotations

from _thread import allocate_lock

from cperf import _core
from cperf.errors import UsageError, warn
from cperf.model.tables import Table, lazy
from cperf.model.values import Frame, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from cperf._types import Columns, Progress, Tables

    #: A binary's file or its contents, its debug file, and whether its id was recorded.
    Files = tuple[str | bytes | None, str | None, bool, str | None]


def _rows_between(columns: Columns, key: str, first: int, end: int) -> Columns:
    """The rows whose key, by which they are sorted, is from `first` up to `end`."""
    from bisect import bisect_left

    rows = slice(bisect_left(columns[key], first), bisect_left(columns[key], end))
    return {name: values[rows] for name, values in columns.items()}


class Listing(Table):
    """A function's instructions, or only its sampled addresses, whose texts are None."""

    def __init__(self, listings: Listings, function: int, code: Columns | None) -> None:
        from bisect import bisect_left, bisect_right

        tables = listings.tables
        owners, addresses = tables["locations"]["function"], tables["locations"]["address"]
        locations = bisect_left(owners, function), bisect_right(owners, function)
        counts = _rows_between(tables["location_counts"], "row", *locations)
        if code is None:
            sampled = sorted({addresses[location] for location in counts["row"]})
            code = {"address": sampled, "text": [None] * len(sampled)}
        self.addresses: Sequence[int] = code["address"]
        self.texts: Sequence[str | None] = code["text"]
        self.has_code = bool(self.texts) and self.texts[0] is not None
        # A sample belongs to the last instruction that starts at or before it.
        rows = {n: max(bisect_right(self.addresses, addresses[n]) - 1, 0) for n in counts["row"]}
        super().__init__(code, len(self.texts), tables["events"], counts, rows)
        self._listings = listings
        self._function = function

    @lazy
    def sources(self) -> list[Source | None]:
        return self._listings.sources(self._function, self.addresses)


class Listings:
    """The code and lines that are in a profile's tables. Functions and binaries go by row."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.binary_of: Sequence[int] = tables["functions"]["binary"]

    @lazy
    def units(self) -> Sequence[str | None]:
        return list(self.tables["functions"]["unit"])

    @lazy
    def lines(self) -> list[dict[int, Source | None]]:
        """For each binary, the addresses that have been looked up."""
        lines: list[dict[int, Source | None]] = [{} for _ in self.tables["binaries"]["name"]]
        chains: list[tuple[Frame, ...]] = []
        frames, sources = self.tables["sources"], {}
        for function, file, line, _, caller in zip(*frames.values(), strict=True):
            chains.append(
                (Frame(function, file, line), *(() if caller is None else chains[caller]))
            )
        for binary, address, row in zip(*self.tables["lines"].values(), strict=True):
            if (binary, row) not in sources:
                sources[binary, row] = self.source(binary, chains[row], frames["checksum"][row])
            lines[binary][address] = sources[binary, row]
        return lines

    def source(self, binary: int, chain: Sequence[Frame], checksum: str | None) -> Source:
        return Source(chain, checksum, self.tables["binaries"]["built"][binary] / 1e9 or None)

    def disassemble(self, functions: Iterable[int]) -> None:
        """Get ready to list these, which is faster for all at once."""

    def code(self, function: int) -> Columns:
        """Its instructions' addresses and texts. There are none if its code can't be shown."""
        return _rows_between(self.tables["instructions"], "function", function, function + 1)

    def listing(self, function: int) -> Listing:
        code = self.code(function)
        return Listing(self, function, code if code["text"] else None)

    def sampled(self, function: int) -> Listing:
        return Listing(self, function, None)

    def look_up(self, addresses: Iterable[tuple[int, Iterable[int]]]) -> None:
        """Add to `lines`, given functions with addresses in each. It is faster for all at once."""

    def look_up_listings(self, functions: Iterable[int]) -> None:
        self.look_up((function, self.code(function)["address"]) for function in functions)

    def look_up_locations(self) -> None:
        locations = self.tables["locations"]
        self.look_up(zip(locations["function"], zip(locations["address"]), strict=True))

    def sources(self, function: int, addresses: Sequence[int]) -> list[Source | None]:
        return list(map(self.lines[self.binary_of[function]].get, addresses))

    def files(self, binary: int) -> Files:
        raise UsageError("a saved profile has no binaries, and needs none; give the recording")


class CoreListings(Listings):
    """Those that the core makes, from the code that it kept and from debug information."""

    def __init__(self, tables: Tables, handle: _core.Handle, progress: Progress | None) -> None:
        super().__init__(tables)
        self._handle = handle
        self._progress = progress
        self.lines = [{} for _ in tables["binaries"]["name"]]
        self._lock = allocate_lock()
        self._listed: set[int] = set()
        self._listed_counts: dict[int, int] = {}  # how many of each binary's `code` has asked for

    @lazy
    def units(self) -> Sequence[str | None]:
        with self._lock:
            return _core.units(self._handle)

    @lazy
    def _functions_of(self) -> dict[int, list[int]]:
        functions: dict[int, list[int]] = {}
        for function, binary in enumerate(self.binary_of):
            functions.setdefault(binary, []).append(function)
        return functions

    def disassemble(self, functions: Iterable[int]) -> None:
        warnings: list[str] = []
        with self._lock:
            if wanted := tuple(set(functions) - self._listed):
                _core.disassemble(self._handle, wanted, warnings, self._progress)
                self._listed.update(wanted)
        warn(warnings)

    def code(self, function: int) -> Columns:
        if function not in self._listed:
            # More of the binary's hottest come along each time, so a loop runs few objdumps.
            binary = self.binary_of[function]
            count = self._listed_counts.get(binary, 0)
            self._listed_counts[binary] = 4 * count + 4
            self.disassemble([function, *self._functions_of[binary][:count]])
        return _core.instructions(self._handle, function)

    def look_up(self, addresses: Iterable[tuple[int, Iterable[int]]]) -> None:
        by_binary: dict[int, dict[int, int]] = {}  # each address with its function
        sizes = self.tables["functions"]["size"]
        for function, own in addresses:
            if sizes[function]:
                by_binary.setdefault(self.binary_of[function], {}).update(
                    dict.fromkeys(own, function)
                )
        warnings: list[str] = []
        with self._lock:
            for binary, functions in by_binary.items():
                wanted = tuple(sorted(functions.keys() - self.lines[binary].keys()))
                chains = _core.lines(self._handle, binary, wanted, warnings, self._progress)
                keys = list(zip(map(functions.__getitem__, wanted), chains, strict=True))
                sources = {key: self._source_of(*key) for key in set(keys) if key[1]}
                self.lines[binary].update(zip(wanted, map(sources.get, keys), strict=True))
        warn(warnings)

    def _source_of(self, function: int, chain: Sequence[_core.FrameRow]) -> Source:
        frames = [Frame(*row[:3]) for row in chain]
        # DWARF's name for the compiled function may be missing, or lack its parameters.
        if self.tables["functions"]["kind"][function] == "symbol":
            frames[-1].function = self.tables["functions"]["name"][function]
        return self.source(self.binary_of[function], frames, chain[0][3])

    def sources(self, function: int, addresses: Sequence[int]) -> list[Source | None]:
        binary = self.binary_of[function]
        if self.tables["functions"]["size"][function] and not self.lines[binary].keys() >= {
            *addresses
        }:
            # Opening debug information is what takes time, so all its functions come along.
            functions = self._functions_of[binary]
            self.disassemble(functions)
            self.look_up(
                [(function, addresses), *((n, self.code(n)["address"]) for n in functions)]
            )
        return super().sources(function, addresses)

    def files(self, binary: int) -> Files:
        with self._lock:
            return _core.files(self._handle, binary)
