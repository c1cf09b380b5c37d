"""What branch stacks say of a loop in two builds: whether it runs more, or each turn is slower."""

from __future__ import annotations

import re
from math import hypot, log

from cperf.code.trips import rounded

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cperf.code.trips import Trips

# As logarithms of ratios. Samples that come by time can move a short loop's figures by a sixth.
_SAME, _DIFFERENT = log(1.1), log(1.2)
_MIN_TIMED_RUNS = 200


def trip_facts(old: Trips, fresh: Trips, event: str, ratio: float | None) -> Iterator[str]:
    """Nothing is said of a figure that too few windows saw. `ratio` is the loop's, in the event."""
    if old.iterations and fresh.iterations:
        change = abs(log(fresh.iterations / old.iterations))
        error = hypot(old.noise, fresh.noise)
        # Uneven sampling cancels out, as far as it is the same in both builds.
        if change > max(_DIFFERENT, 4 * error + min(abs(fresh.skew - old.skew) / 2, log(2))):
            yield f"makes {fresh.describe()} iterations per entry, and made {old.describe()}"
        elif change < _SAME and change + 2 * error < 2 * _DIFFERENT:
            yield f"makes {fresh.describe()} iterations per entry in both builds"
    if old.cycles and fresh.cycles and min(old.timed, fresh.timed) >= _MIN_TIMED_RUNS:
        change, now = abs(log(fresh.cycles / old.cycles)), rounded(fresh.cycles, 2)
        if change > _DIFFERENT:
            yield f"an iteration takes {now} cycles, and took {rounded(old.cycles, 2)}"
        elif change < _SAME:
            is_of_cycles = re.search(r"(^|/|cpu-)cycles($|[:/])", event)
            rest = log(ratio * old.cycles / fresh.cycles) if ratio and is_of_cycles else 0
            way = "more" if rest > 0 else "less"
            so = f", so it runs {way}" if abs(rest) > _DIFFERENT else ""
            yield f"an iteration takes {now} cycles in both builds{so}"
