"""Where functions get their instructions, and addresses their source lines, on first use.

Nothing here refers back to a profile, so a profile's memory goes as soon as its last part does.
"""

from __future__ import annotations

from _thread import allocate_lock

from cperf import _core
from cperf.base.lazy import lazy
from cperf.errors import UsageError, warn
from cperf.model.tables import Table
from cperf.model.values import Frame, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable, Sequence

    from cperf._core import Files
    from cperf._types import Columns, Progress, Tables
    from cperf.code.executions import Executions

_MAX_BUILDS = 256


class Listing(Table):
    """A function's instructions, or only its sampled addresses, whose texts are None."""

    def __init__(self, listings: Listings, function: int, code: Columns | None) -> None:
        from bisect import bisect_right

        from cperf.base.columns import part_with, rows_with

        tables = listings.tables
        owners, addresses = tables["locations"]["function"], tables["locations"]["address"]
        locations = rows_with(owners, range(function, function + 1))
        counts = part_with(tables["location_counts"], "row", locations)
        if code is None:
            sampled = sorted({addresses[location] for location in counts["row"]})
            code = {"address": sampled, "text": [None] * len(sampled)}
        self.addresses: Sequence[int] = code["address"]
        self.texts: Sequence[str | None] = code["text"]
        self.has_code = bool(self.texts) and self.texts[0] is not None
        # A sample belongs to the last instruction that starts at or before it.
        self.location_rows = rows = {
            n: max(bisect_right(self.addresses, addresses[n]) - 1, 0) for n in counts["row"]
        }
        super().__init__(code, len(self.texts), tables["events"], counts, rows)
        self._listings = listings
        self._function = function
        self.arch: str | None = tables["binaries"]["arch"][listings.binary_of[function]]

    @lazy
    def sources(self) -> list[Source | None]:
        return self._listings.sources(self._function, self.addresses)

    @lazy
    def executions(self) -> Executions | None:
        """How often its rows ran in the recorded windows of branches, if those tell."""
        if not (self.has_code and self._listings.tables["straight_runs"]["count"]):
            return None
        from cperf.model.branches import executions_in

        return executions_in(self, [self.place])

    @property
    def place(self) -> tuple[Tables, int]:
        """Its profile's tables, and its function's row there."""
        return self._listings.tables, self._function

    def regrouped(self, groups: Sequence[int], size: int) -> Table:
        """The counts of groups of its rows, given each row's group."""
        rows = {location: groups[row] for location, row in self.location_rows.items()}
        return Table({}, size, self.events, self._counts, rows)


class Lines:
    """The addresses that have been looked up in a build, which all its runs share.

    Whoever looks addresses up holds the lock, so that no other thread repeats the work.
    """

    def __init__(self) -> None:
        self.sources: dict[int, Source | None] = {}
        self.lock = allocate_lock()


class LineCache:
    """The lines of the builds that were used last."""

    def __init__(self) -> None:
        self._builds: dict[Hashable, Lines] = {}
        self._lock = allocate_lock()

    def lines_of(self, build: Hashable) -> Lines:
        with self._lock:
            lines = self._builds[build] = self._builds.pop(build, Lines())
            if len(self._builds) > _MAX_BUILDS:
                del self._builds[next(iter(self._builds))]
        return lines


class Listings:
    """The code and lines that are in a profile's tables. Functions and binaries go by row."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.binary_of: Sequence[int] = tables["functions"]["binary"]

    @lazy
    def units(self) -> Sequence[str | None]:
        return list(self.tables["functions"]["unit"])

    @lazy
    def lines(self) -> list[Lines]:
        """For each binary, the addresses that have been looked up."""
        lines = [Lines() for _ in self.tables["binaries"]["name"]]
        chains: list[tuple[Frame, ...]] = []
        frames, sources = self.tables["sources"], {}
        for function, file, line, _, caller in zip(*frames.values(), strict=True):
            chains.append(
                (Frame(function, file, line), *(() if caller is None else chains[caller]))
            )
        for binary, address, row in zip(*self.tables["lines"].values(), strict=True):
            if (binary, row) not in sources:
                sources[binary, row] = self.source(binary, chains[row], frames["checksum"][row])
            lines[binary].sources[address] = sources[binary, row]
        return lines

    def source(self, binary: int, chain: Sequence[Frame], checksum: str | None) -> Source:
        return Source(chain, checksum, self.tables["binaries"]["built"][binary] / 1e9 or None)

    def disassemble(self, functions: Iterable[int]) -> None:
        """Get ready to list these, which is faster for all at once."""

    def code(self, function: int) -> Columns:
        """Its instructions' addresses and texts. There are none if its code can't be shown."""
        from cperf.base.columns import part_with

        return part_with(self.tables["instructions"], "function", range(function, function + 1))

    def listing(self, function: int) -> Listing:
        code = self.code(function)
        return Listing(self, function, code if code["text"] else None)

    def sampled(self, function: int) -> Listing:
        return Listing(self, function, None)

    def look_up(self, binary: int, names: dict[int, str | None]) -> None:
        """Add to `lines`. Each address comes with its function's name, if a symbol gave that."""

    def sources(self, function: int, addresses: Sequence[int]) -> list[Source | None]:
        return list(map(self.lines[self.binary_of[function]].sources.get, addresses))

    def files(self, binary: int) -> Files:
        raise UsageError("a saved profile has no binaries, and needs none; give the recording")


class CoreListings(Listings):
    """Those that the core makes, from the code that it kept and from debug information."""

    def __init__(
        self, tables: Tables, handle: _core.Handle, progress: Progress | None, cache: LineCache
    ) -> None:
        super().__init__(tables)
        self._handle = handle
        self._progress = progress
        builds = zip(
            *(tables["binaries"][fact] for fact in ("arch", "path", "build_id", "built")),
            strict=True,
        )
        self.lines = [
            cache.lines_of((path, build_id or built)) if arch else Lines()
            for arch, path, build_id, built in builds
        ]
        self._lock = allocate_lock()
        self._listed: set[int] = set()
        self._batch_sizes: dict[tuple[str, int], int] = {}

    @lazy
    def units(self) -> Sequence[str | None]:
        with self._lock:
            return _core.units(self._handle)

    def row_facts(self) -> _core.RowFacts:
        return _core.row_facts(self._handle)

    def read_rows(
        self, count: int, columns: tuple[tuple[str, _core.Packed | None], ...]
    ) -> tuple[bytes, ...]:
        with self._lock:
            return _core.read_rows(self._handle, count, columns)

    def report(self, stage: str, done: int, total: int) -> None:
        if self._progress:
            self._progress(stage, done, total)

    @lazy
    def _functions_of(self) -> dict[int, list[int]]:
        from cperf.base.columns import values_by

        return values_by(self.binary_of, range(len(self.binary_of)))

    def disassemble(self, functions: Iterable[int]) -> None:
        warnings: list[str] = []
        with self._lock:
            if wanted := tuple(set(functions) - self._listed):
                _core.disassemble(self._handle, wanted, warnings, self._progress)
                self._listed.update(wanted)
        warn(warnings)

    def _batch(self, job: str, function: int) -> list[int]:
        """The function, and more of its binary's hottest each time that a job is asked for.

        So a loop over functions runs few objdumps, and opens debug information only a few times.
        """
        binary = self.binary_of[function]
        count = self._batch_sizes.get((job, binary), 0)
        self._batch_sizes[job, binary] = 4 * count + 4
        return [function, *self._functions_of[binary][:count]]

    def code(self, function: int) -> Columns:
        if function not in self._listed:
            self.disassemble(self._batch("code", function))
        return _core.instructions(self._handle, function)

    def look_up(self, binary: int, names: dict[int, str | None]) -> None:
        lines = self.lines[binary]
        warnings: list[str] = []
        with lines.lock, self._lock:
            if wanted := tuple(sorted([each for each in names if each not in lines.sources])):
                chains = _core.lines(self._handle, binary, wanted, warnings, self._progress)
                keys = list(zip(map(names.__getitem__, wanted), chains, strict=True))
                sources = {key: self._source_of(binary, *key) for key in set(keys) if key[1]}
                lines.sources.update(zip(wanted, map(sources.get, keys), strict=True))
        warn(warnings)

    def _source_of(self, binary: int, name: str | None, chain: Sequence[_core.FrameRow]) -> Source:
        frames = [Frame(*row[:3]) for row in chain]
        # DWARF's name for the compiled function may be missing, or lack its parameters.
        frames[-1].function = name or frames[-1].function
        *_, checksum, producer = chain[0]
        source = self.source(binary, frames, checksum)
        source.producer = producer
        return source

    def sources(self, function: int, addresses: Sequence[int]) -> list[Source | None]:
        known = self.lines[self.binary_of[function]].sources
        if self.tables["functions"]["size"][function] and not known.keys() >= {*addresses}:
            others = self._batch("lines", function)[1:]
            self.disassemble(others)
            look_up_lines(
                [(self, function, addresses), *((self, n, self.code(n)["address"]) for n in others)]
            )
        return super().sources(function, addresses)

    def files(self, binary: int) -> Files:
        warnings: list[str] = []
        with self._lock:
            files = _core.files(self._handle, binary, warnings, self._progress)
        warn(warnings)
        return files


def look_up_lines(wanted: Iterable[tuple[Listings, int, Iterable[int]]]) -> None:
    """Look up addresses in functions of any profiles, with one pass over each build."""
    builds: dict[Lines, tuple[Listings, int, dict[int, str | None]]] = {}
    for listings, function, addresses in wanted:
        functions, binary = listings.tables["functions"], listings.binary_of[function]
        if functions["size"][function]:
            name = functions["name"][function] if functions["kind"][function] == "symbol" else None
            _, _, names = builds.setdefault(listings.lines[binary], (listings, binary, {}))
            names.update(dict.fromkeys(addresses, name))
    for listings, binary, names in builds.values():
        listings.look_up(binary, names)
