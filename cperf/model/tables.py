"""Tables: columns with counts for each row. A profile's parts are views of their rows."""

from __future__ import annotations

from cperf.base.event_names import counts_type, events_meant
from cperf.base.lazy import lazy
from cperf.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from cperf._types import Columns, Counts

    Rows = Sequence[int] | Mapping[int, int]


class Table:
    """Rows of one kind. Their counts are sums of those of finer rows, made on first use.

    `rows` says which of these each row in `counts` belongs to. `events` is the profile's own list.
    """

    def __init__(
        self,
        columns: Columns,
        size: int,
        events: list[str],
        counts: Columns,
        rows: Rows,
    ) -> None:
        self.columns = columns
        self.size = size
        self.events = events
        self._counts = counts
        self._rows = rows

    @lazy
    def samples(self) -> list[Counts]:
        return self._sum("samples")

    @lazy
    def period(self) -> list[Counts]:
        return self._sum("period")

    def _sum(self, figure: str) -> list[Counts]:
        counts, rows, events = self._counts, self._rows, self.events
        kind = counts_type(tuple(events))
        if len(events) == 1:
            (name,), totals = events, [0] * self.size
            for row, value in zip(counts["row"], counts[figure], strict=True):
                totals[rows[row]] += value
            return [kind({name: total}) if total else kind() for total in totals]
        sums: list[Counts] = [kind() for _ in range(self.size)]
        # Sorting puts the events of each dict in the profile's order.
        for event, row, value in sorted(
            zip(counts["event"], counts["row"], counts[figure], strict=True)
        ):
            if value:
                own, name = sums[rows[row]], events[event]
                own[name] = dict.get(own, name, 0) + value
        return sums


def choose_event(events: Sequence[str], name: str) -> str:
    """The one of these that a name means. `cycles` will do for `cycles:u` or `cpu_core/cycles/`."""
    near = events_meant(events, name)
    if len(near) != 1:
        problem = "several events match" if near else "no samples of"
        raise UsageError(f"{problem} {name!r}; choose from: {', '.join(near or events) or 'none'}")
    return near[0]


def column(name: str) -> Any:
    """An attribute of a view, which is its row's value in a column."""
    return property(lambda view: view._table.columns[name][view._row])


class Counted:
    """A row with samples. Both dicts leave out the events that have no count here."""

    __slots__ = ("_row", "_table")

    def __init__(self, table: Table, row: int) -> None:
        self._table = table
        self._row = row

    @property
    def samples(self) -> Counts:
        """How many samples each event has."""
        return self._table.samples[self._row]

    @property
    def period(self) -> Counts:
        """The sum of their weights: cycles, say, or nanoseconds."""
        return self._table.period[self._row]

    def _describe(self, what: str) -> str:
        counts = ", ".join(f"{count:,} of {event}" for event, count in self.samples.items())
        return f"<{type(self).__name__} {what}: {counts or 'no samples'}>"
