"""Loop: a function's loops with their counts. cperf/code/loops.py finds them."""

from __future__ import annotations

from cperf.base.lazy import lazy
from cperf.code.architectures import UNKNOWN
from cperf.code.instructions import architecture_of
from cperf.code.loops import find_loops
from cperf.model.instructions import Instruction
from cperf.model.tables import Counted
from cperf.model.values import Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cperf._types import Counts
    from cperf.code.loops import MachineLoop
    from cperf.code.trips import Trips
    from cperf.model.listings import Listing
    from cperf.model.parts import Function
    from cperf.model.profile import Profile
    from cperf.model.values import Frame


class _Chains:
    """A listing's inline chains, which aren't looked up until they are read."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing

    def __iter__(self) -> Iterator[tuple[Frame, ...] | None]:
        return (source.inline_chain if source else None for source in self._listing.sources)


class Loop(Counted):
    """A cycle in the machine code. Its counts and instructions include the loops inside it."""

    trips: Trips | None = None  #: What branch stacks saw of it, if there are any.

    def __init__(
        self, listing: Listing, code: MachineLoop, own: Counted, parent: Loop | None
    ) -> None:
        super().__init__(own._table, own._row)
        self._listing = listing
        self.code = code  #: Its rows in the listing, and facts such as its calls and spills.
        self.own = own  #: Its counts without the loops inside it.
        self.parent = parent
        self.address = listing.addresses[code.header]  #: Where an iteration starts.
        self._samples, self._period = own.samples.copy(), own.period.copy()

    @property
    def samples(self) -> Counts:
        return self._samples

    @property
    def period(self) -> Counts:
        return self._period

    @property
    def instructions(self) -> list[Instruction]:
        rows, waiting = [], [self.code]
        while waiting:
            loop = waiting.pop()
            rows += loop.rows
            waiting += loop.children
        return [Instruction(self._listing, row) for row in sorted(rows)]

    @lazy
    def source(self) -> Source | None:
        """That of its `for` or `while` or, if it has none at its top, of its first line."""
        chain = self.code.start
        if not chain:
            return None
        known = list(filter(None, map(self._listing.sources.__getitem__, self.code.rows)))
        # Only an innermost frame has a checksum, and the loop's own may never be one.
        checksum = next((each.checksum for each in known if each.file == chain[0].file), None)
        return Source(chain, checksum, known[0].built if known else None)  # type: ignore[arg-type]

    @property
    def iterations(self) -> float | None:
        """The mean for each entry. It is None unless branch stacks saw the loop being entered."""
        return self.trips.iterations if self.trips else None

    @property
    def vector_bits(self) -> int:
        """The width of its widest vector instruction, outside inner loops. 0 if it is scalar."""
        return self.code.vector_bits

    def __repr__(self) -> str:
        return self._describe(f"at {self.address:#x}")


def can_find_loops(listing: Listing) -> bool:
    return listing.has_code and architecture_of(listing.arch, listing.texts) is not UNKNOWN


def loops_of(listing: Listing) -> list[Loop]:
    if not can_find_loops(listing):
        return []
    found = find_loops(listing.addresses, listing.texts, listing.arch, _Chains(listing))
    owners = [len(found)] * listing.size
    for code in found:
        for row in code.rows:
            owners[row] = code.index
    table = listing.regrouped(owners, len(found) + 1)
    loops: list[Loop] = []
    for code in found:
        parent = loops[code.parent.index] if code.parent else None
        loops.append(Loop(listing, code, Counted(table, code.index), parent))
    for loop in reversed(loops):
        if outer := loop.parent:
            for sums, more in (outer.samples, loop.samples), (outer.period, loop.period):
                for event, count in more.items():
                    sums[event] = sums.get(event, 0) + count
    if found and listing.executions:
        from cperf.model.branches import trips_in

        counted = trips_in(listing, found, listing.executions, [listing.place])
        for loop, trips in zip(loops, counted, strict=True):
            loop.trips = trips
    return loops


def source_loops(profile: Profile, function: Function) -> list[list[Loop]]:
    """The machine loops of each of its source loops, the hottest first."""
    by_key: dict[object, list[Loop]] = {}
    for loop in sorted(function.loops, key=lambda loop: -profile.share(loop.own)):
        by_key.setdefault(loop.code.key, []).append(loop)
    return list(by_key.values())
