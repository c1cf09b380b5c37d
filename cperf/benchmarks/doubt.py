"""What a diff leaves in doubt, and how many runs would settle it."""

from __future__ import annotations

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.comparing.changes import Diff
    from cperf.comparing.statistics import Comparison

_NEGLIGIBLE = math.log(1.03)  # No one needs more runs to see a change smaller than this.
_LEAST_SHARE = 0.05  # Nor for a function smaller than this.


def doubt(diff: Diff, percent: float = 0) -> tuple[str, int] | None:
    """What may or may not be over `percent` slower, and about how many runs would tell.

    It is the whole run or else a large function that leans to one side. With no gate, a function
    is of no interest beside one that surely changed.
    """
    limit = math.log1p(percent / 100)
    wholes = [("the whole run", _lack(row, limit, 0)) for row in diff.whole.values()]
    functions = [
        (change.name, _lack(change, limit, 1 / 2))
        for change in diff.changes
        if max(change.base, change.new) > _LEAST_SHARE * diff.whole[change.event].new
    ]
    is_explained = not percent and any(change.stands_out for change in diff.changes)
    for rows in wholes, [] if is_explained else functions:
        if doubts := [(lack, what) for what, lack in rows if lack]:
            lack, what = min(doubts)
            return what, 5 * math.ceil(lack * len(diff.base) / 5)
    return None


def _lack(row: Comparison, limit: float, least_lean: float) -> float:
    """How many times as many runs would put its interval on one side of the limit, or 0.

    A row is in no doubt if it is nearer to the limit than `least_lean` of its margin.
    """
    if not (row.ratio and row.interval and 0 < row.interval[0] < row.interval[1] < math.inf):
        return 0
    low, high = map(math.log, row.interval)
    margin, distance = (high - low) / 2, abs(math.log(row.ratio) - limit)
    if not low < limit < high or margin < _NEGLIGIBLE or distance < least_lean * margin:
        return 0
    # An interval narrows with the root of the runs. It must come well within the distance.
    return (margin / max(distance / math.sqrt(2), _NEGLIGIBLE)) ** 2
