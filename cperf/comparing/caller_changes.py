"""CallerChange: the part of a function's change that came through one of its callers."""

from __future__ import annotations

from itertools import takewhile

from cperf.base.short_names import short_name
from cperf.base.text import printable
from cperf.comparing.parts import Part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from cperf.comparing.changes import Change
    from cperf.comparing.stacks import Hit, Path, Step

#: A caller with this part of a function's cost in both builds tells nothing, but its own may.
_NEARLY_ALL = 0.95
_NAME_WIDTH = 60


class CallerChange(Part):
    """A function's own cost in the stacks in which one caller calls it."""

    def __init__(self, change: Change, callers: Path, hits: list[Hit]) -> None:
        #: It, and then the functions that nearly all calls go through, if there are any.
        self.path = [step.name for step in callers]
        self.caller = self.path[0]
        super().__init__(change, [(side, run, counts) for _, side, run, counts in hits])

    def title(self, quote: Callable[[str], str] = printable) -> str:
        """`called from parse`, or `called from parse, through wrapper`."""
        caller, *between = (quote(short_name(name, _NAME_WIDTH)) for name in self.path)
        through = between if len(between) < 3 else [between[0], "…", between[-1]]
        way = f", through {' > '.join(through)}" if through else ""
        return f"called from {caller}{way}"


def caller_changes(change: Change, hits: list[Hit]) -> list[CallerChange]:
    """Split a function's cost at the nearest place in its stacks where they part."""
    # A recursive function's caller is that of its outermost call.
    hits = [
        (tuple(takewhile(lambda step: step.unit is not change.unit, path)), side, run, counts)
        for path, side, run, counts in hits
    ]
    nearest: list[CallerChange] = []
    shared: Path = ()
    while True:
        groups: dict[Step, list[Hit]] = {}
        for hit in hits:
            if len(hit[0]) > len(shared):
                groups.setdefault(hit[0][-1 - len(shared)], []).append(hit)
        rows = {step: CallerChange(change, (step, *shared), own) for step, own in groups.items()}
        found = [row for row in rows.values() if any(row.samples)]
        nearest = nearest or found
        main = [
            step
            for step, row in rows.items()
            if row.base >= _NEARLY_ALL * change.base and row.new >= _NEARLY_ALL * change.new
        ]
        if not main:
            return found if len(found) > 1 else nearest
        shared, hits = (main[0], *shared), groups[main[0]]
