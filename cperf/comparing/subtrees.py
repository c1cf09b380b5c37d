"""Subtree: a function with all that it calls, where that has a change which is spread over many."""

from __future__ import annotations

from cperf.base.short_names import short_name
from cperf.base.text import printable
from cperf.comparing.parts import from_and_to
from cperf.comparing.statistics import Comparison, judge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from cperf.comparing.changes import Diff
    from cperf.comparing.stacks import Stacks, Step

#: One function explains the whole run's change if it has this part of it, alone or with callees.
_ALONE, _WITH_CALLEES = 1 / 2, 3 / 4
#: A subtree that has more than this part of the cheaper build narrows nothing down.
_LARGEST = 1 / 2
_NAME_WIDTH = 60


class Subtree(Comparison):
    """The change in all the stacks that have one function."""

    def __init__(
        self, function: str, event: str, periods: list[list[int]], samples: list[int]
    ) -> None:
        self.function = function
        self.event = event
        super().__init__(periods, samples)

    def headline(self, quote: Callable[[str], str] = printable) -> str:
        name = quote(short_name(self.function, _NAME_WIDTH))
        return f"{name}, with its callees: {from_and_to(self, self.event)}"


def find_subtree(diff: Diff, stacks: Stacks, event: str, families: int) -> Subtree | None:
    """The smallest that has most of the whole run's change, unless one function's own code has."""
    base, new = diff.totals(event)

    def share(row: Comparison) -> float:
        return (row.new - row.base) / (new - base)

    if any(c.stands_out and share(c) >= _ALONE for c in diff.changes if c.event == event):
        return None
    counts: dict[Step, tuple[list[list[int]], list[int]]] = {}
    for path, side, run, own in (hit for hits in stacks.hits.values() for hit in hits):
        period, samples = own.period.get(event, 0), own.samples.get(event, 0)
        # Inner ones come first, so that they win a tie with a caller that calls nothing else.
        for step in dict.fromkeys(reversed(path)):
            if step not in counts:
                counts[step] = [[0] * len(diff.base), [0] * len(diff.new)], [0, 0]
            counts[step][0][side][run] += period
            counts[step][1][side] += samples
    rows = [Subtree(step.name, event, *own) for step, own in counts.items() if step.binary]
    judge(rows, paired=diff.paired, families=families)
    found = [
        row
        for row in rows
        if row.stands_out
        and share(row) >= _WITH_CALLEES
        # One that a build lacks may be an old caller under a new name, or one that was inlined.
        and 0 < min(row.base, row.new) <= _LARGEST * min(base, new)
    ]
    return min(found, key=lambda row: row.base + row.new, default=None)
