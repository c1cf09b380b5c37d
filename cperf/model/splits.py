"""Splitting sums by what only single samples tell: their thread, their CPU and their time."""

from __future__ import annotations

from itertools import count
from math import inf

from cperf._core import sum_rows
from cperf.errors import UsageError
from cperf.model.rows import UNKNOWN, codes, packed, view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

    from cperf._core import Key
    from cperf._types import Columns
    from cperf.model.rows import Batch, RowReader

#: The column that each key is made from.
_COLUMNS = {"thread": "tid", "process": "pid", "comm": "comm", "cpu": "cpu", "time": "time"}
_MOST_INTERVALS = 50
_BATCH_SIZE = 2**20


def _round_interval(span: int, most: int) -> int:
    """The least 1, 2 or 5 times a power of ten that cuts a span into about `most` or fewer."""
    steps: Iterable[int] = (digit * 10**power for power in count(3) for digit in (1, 2, 5))
    return next(step for step in steps if span // step < most)


class Split:
    """A recording's samples, to be summed by these keys and by any grouping of `place`.

    Without `rows`, it takes the reader's, and keeps only as much of them as the keys need.
    `place` is the column that `sums` groups: location, stack_of_locations or None.
    """

    def __init__(
        self,
        reader: RowReader,
        keys: Sequence[str],
        interval: float | None = None,
        rows: Batch | None = None,
        *,
        place: str | None = "location",
        most_intervals: int = _MOST_INTERVALS,
    ) -> None:
        self._reader = reader
        self._place = place
        self.keys = [key for key in dict.fromkeys(keys) if key in _COLUMNS]
        self._start = reader.facts["first_time"]
        self.length = max(reader.facts["last_time"] - self._start, 0)  #: In nanoseconds.
        if "cpu" in keys and reader.size and not reader.facts["cpu"]:
            raise UsageError("the samples don't name their CPUs; record with --sample-cpu")
        if "time" in keys and reader.size and not reader.facts["last_time"]:
            raise UsageError("the samples have no timestamps; record with -T")
        if interval is not None and not ("time" in keys and 1e-9 <= interval < inf):
            raise UsageError("an interval is a positive number of seconds, for the key `time`")
        #: In nanoseconds.
        self.interval = (
            min(round(interval * 1e9), 2**63)
            if interval
            else _round_interval(
                reader.facts["last_time"] - reader.facts["earliest_time"], most_intervals
            )
        )
        self._columns = ["event", *(_COLUMNS[key] for key in self.keys)]
        self._rows = rows or self._condensed()

    def _key(self, rows: Batch, column: str) -> Key:
        steps = (self._start, self.interval) if column == "time" else (0, 0)
        return rows[column], None, *steps

    def _condensed(self) -> Batch:
        """One row for those of each batch that are alike, with their number in `samples`."""
        columns = [*self._columns, self._place] if self._place else self._columns
        empty = self._reader.read(columns, 0) | dict.fromkeys(("samples", "period"), (b"", "Q"))
        pieces: dict[str, list[bytes]] = {name: [] for name in empty}
        for rows in self._reader.batches([*columns, "period"], _BATCH_SIZE, "grouping"):
            sums = sum_rows(tuple(self._key(rows, name) for name in columns), rows["period"])
            for name in columns:
                firsts = map(view(rows[name]).__getitem__, sums["row"])
                pieces[name].append(packed(firsts, rows[name][1])[0])
            for name in "samples", "period":
                pieces[name].append(bytes(sums[name]))
        return {name: (b"".join(pieces[name]), form) for name, (_, form) in empty.items()}

    def sums(self, owners: Sequence[int] | None) -> tuple[list[int], list[list[Any]], Columns]:
        """Sums by event, by the keys and, if each place has an owner, by that.

        Returns each sum's first place, a column for each key, and a table of the counts.
        """
        rows = self._rows
        keys = [self._key(rows, name) for name in self._columns]
        if owners and self._place:
            keys.append((rows[self._place], codes(owners, max(owners) + 1), 0, 0))
        sums = sum_rows(tuple(keys), rows["period"])
        if "samples" in rows:
            sums["samples"] = sum_rows(tuple(keys), rows["samples"])["period"]

        def firsts(column: str) -> Iterable[int]:
            return map(view(rows[column]).__getitem__, sums["row"])

        profile = self._reader.profile
        numbers = {event: n for n, event in enumerate(profile.tables["events"])}
        events = [numbers[event] for event in profile.events]
        size = len(sums["row"])
        return (
            list(firsts(self._place)) if self._place else [0] * size,
            [list(map(self._value_of(key), firsts(_COLUMNS[key]))) for key in self.keys],
            sums | {"row": range(size), "event": [events[code] for code in firsts("event")]},
        )

    def _value_of(self, key: str) -> Callable[[int], Any]:
        """What wasn't recorded is None, but for the -1 of a thread's ids."""
        if key == "comm":
            names = self._reader.names(key) or ()
            return [None if name == UNKNOWN else name for name in names].__getitem__
        if key == "cpu":
            return lambda cpu: None if cpu < 0 else cpu
        if key == "time":
            start, last, step = self._start, self._reader.facts["last_time"], self.interval
            return lambda t: (t - start) // step * step / 1e9 if start <= t <= last else None
        return int
