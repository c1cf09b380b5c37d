"""Instruction: one row of a listing, as an object."""

from __future__ import annotations

from cperf.model.tables import Counted, column

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.model.listings import Listing
    from cperf.model.values import Source


class Instruction(Counted):
    """One line of a listing."""

    __slots__ = ()

    _table: Listing
    address: int = column("address")
    text: str | None = column("text")  #: None where the code can't be shown.

    @property
    def source(self) -> Source | None:
        """Where it came from, if the binary has debug information."""
        return self._table.sources[self._row]

    @property
    def executions(self) -> int | None:
        """How often it ran within the recorded branch stacks. None if those don't tell."""
        seen = self._table.executions
        return seen.counts[self._row] if seen else None

    @property
    def taken(self) -> float | None:
        """If it is a jump with executions, the share of them that took it, from 0 to 1."""
        seen = self._table.executions
        return seen.taken(self._row) if seen else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Instruction) and (other._table, other._row) == (
            self._table,
            self._row,
        )

    def __hash__(self) -> int:
        return hash((self._table, self._row))

    def __repr__(self) -> str:
        return self._describe(" ".join([f"{self.address:#x}", *(self.text or "").split()]))
