"""The parts of a profile: binaries, functions, threads and stacks."""

from __future__ import annotations

from cperf.model.instructions import Instruction
from cperf.model.listings import look_up_lines
from cperf.model.tables import Counted, column

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from cperf.model.call_paths import CallPaths
    from cperf.model.listings import Listing, Listings
    from cperf.model.loops import Loop
    from cperf.model.tables import Table
    from cperf.model.values import Frame


class Binary(Counted):
    """A program or library, or one of `[kernel]`, `[vdso]`, `[jit]` and `[unknown]`."""

    __slots__ = ()

    name: str = column("name")
    kind: str = column("kind")  #: file, kernel, module, vdso, jit or unknown.
    path: str = column("path")  #: As recorded.
    build_id: str | None = column("build_id")  #: In hex.
    problem: str | None = column("problem")  #: Why names are missing and what would cure it.
    arch: str | None = column("arch")  #: Its instruction set, if its file was found.

    def __repr__(self) -> str:
        return self._describe(self.name)


class Function(Counted):
    """The code at one address of one binary. Samples with no name are in its `[unknown]`."""

    __slots__ = ("_instructions", "_listing", "_listings", "_loops", "binary")

    name: str = column("name")
    kind: str = column("kind")  #: symbol, nameless, stub or unknown.
    symbol: str | None = column("symbol")  #: Its mangled name, if it has one.
    address: int = column("address")
    size: int = column("size")

    def __init__(self, table: Table, row: int, binary: Binary, listings: Listings) -> None:
        self._table = table
        self._row = row
        self.binary = binary
        self._listings = listings
        self._listing: Listing | None = None
        self._instructions: list[Instruction] | None = None
        self._loops: list[Loop] | None = None

    @property
    def unit(self) -> str | None:
        """Its source file's name, only if it is static and has namesakes."""
        return self._listings.units[self._row]

    @property
    def listing(self) -> Listing:
        """Its instructions as columns, which is quicker than an object for each."""
        if self._listing is None:
            self._listing = self._listings.listing(self._row)
        return self._listing

    @property
    def sampled(self) -> Listing:
        """Only its addresses that have samples. No tool is run, so they have no text."""
        return self._listings.sampled(self._row)

    @property
    def instructions(self) -> list[Instruction]:
        """All its instructions or, if its code can't be shown, one for each sampled address."""
        if self._instructions is None:
            listing = self.listing
            self._instructions = [Instruction(listing, row) for row in range(listing.size)]
        return self._instructions

    @property
    def loops(self) -> list[Loop]:
        """Each comes before the loops inside it. There are none if its code can't be shown."""
        if self._loops is None:
            from cperf.model.loops import loops_of

            self._loops = loops_of(self.listing)
        return self._loops

    def __repr__(self) -> str:
        return self._describe(f"{self.name} in {self.binary.name} at {self.address:#x}")


def prepare_listings(functions: Iterable[Function], *, source: bool = False) -> None:
    """Disassemble functions all at once, and look up their lines: it is faster than one by one."""
    by_profile: dict[Listings, list[int]] = {}
    for function in functions:
        by_profile.setdefault(function._listings, []).append(function._row)
    for listings, rows in by_profile.items():
        listings.disassemble(rows)
    if source:
        look_up_lines(
            (listings, row, listings.code(row)["address"])
            for listings, rows in by_profile.items()
            for row in rows
        )


class Thread(Counted):
    """A sampled thread."""

    __slots__ = ()

    pid: int = column("pid")
    tid: int = column("tid")
    comm: str | None = column("comm")  #: The name that it had at its last sample.

    def __repr__(self) -> str:
        return self._describe(f"{self.comm} {self.pid}/{self.tid}")


class Stack(Counted):
    """The samples with one chain of calls, inlined ones included."""

    __slots__ = ()

    _table: CallPaths

    @property
    def functions(self) -> tuple[Function, ...]:
        """The compiled ones, outermost first."""
        return tuple([step for step in self._table.paths[self._row] if isinstance(step, Function)])

    @property
    def frames(self) -> tuple[Frame, ...]:
        """Those and the inlined ones, outermost first.

        A caller has the line of its call, or 0 if that is unknown or the samples differ in it.
        The last frame has the line of the hottest address.
        """
        return self._table.frames(self._row)

    @property
    def truncated(self) -> bool:
        """Whether its outer callers are missing."""
        return not isinstance(self._table.paths[self._row][0], Function)

    def __repr__(self) -> str:
        return self._describe(" > ".join(step.name for step in self._table.paths[self._row]))
