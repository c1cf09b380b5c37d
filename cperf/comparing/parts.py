"""Part: what the changes of a function's loops and of its callers have in common."""

from __future__ import annotations

from cperf.base.text import amount, printable
from cperf.comparing.statistics import Comparison

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cperf.comparing.changes import Change
    from cperf.model.tables import Counted


def from_and_to(row: Comparison, event: str) -> str:
    """`28.0 ms to 101 ms, 3.6x, regressed`."""
    change = f"{row.ratio:.1f}x" if row.ratio and 2 <= row.ratio < 9.95 else row.describe()
    return f"{amount(event, row.base)} to {amount(event, row.new)}, {change}, {row.verdict}"


class Part(Comparison):
    """Some of a function's samples: the sum of `hits`, each of which has its side and run."""

    def __init__(self, change: Change, hits: Iterable[tuple[int, int, Counted]]) -> None:
        self.event = event = change.event
        self.function = change.name  #: That of the `Change` that it is part of.
        self.binary = change.binary
        self.unit = change.unit
        periods, samples = [[0] * len(side) for side in change.periods], [0, 0]
        for side, run, counts in hits:
            periods[side][run] += counts.period.get(event, 0)
            samples[side] += counts.samples.get(event, 0)
        super().__init__(periods, samples)

    @property
    def name(self) -> str:
        return self.title()

    def title(self, quote: Callable[[str], str] = printable) -> str:
        """What it is. `quote` makes a name safe to show."""
        raise NotImplementedError

    def headline(self, quote: Callable[[str], str] = printable) -> str:
        """The title, and `: 28.0 ms to 101 ms, 3.6x, regressed`."""
        return f"{self.title(quote)}: {from_and_to(self, self.event)}"

    def __repr__(self) -> str:
        what = f"{type(self).__name__} {self.name}, of {self.function}"
        return f"<{what}: {self.event} {self.summary()}>"
