"""Functions that got slower in many benchmarks at once, as one in a library may."""

from __future__ import annotations

from cperf.base.text import printable
from cperf.comparing.keys import match_key
from cperf.comparing.statistics import geometric_mean
from cperf.comparing.words import listed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from cperf.comparing.changes import Change, Diff

# A change that no benchmark shows alone must be in this many, and in this share of all that could.
_FEWEST, _LEAST_SHARE = 3, 3 / 4


class Widespread:
    """One function's changes in the benchmarks that have enough samples of it.

    `families` is how many such functions share one chance of a false alarm.
    """

    def __init__(self, changes: dict[str, Change], families: int) -> None:
        self.changes = changes
        self.name = next(iter(changes.values())).name
        in_both = [change for change in changes.values() if change.ratio]
        #: Their geometric mean, unless the function is new to all.
        self.mean = geometric_mean(in_both, families) if in_both else None
        ranked = sorted(changes, key=lambda name: changes[name].base - changes[name].new)
        #: The benchmarks in which it regressed, the largest change first.
        self.benchmarks = [name for name in ranked if changes[name].verdict == "regressed"]
        self._is_sure_in_each = len(self.benchmarks) > 1
        if not self._is_sure_in_each:
            higher = [name for name in ranked if changes[name].new > changes[name].base]
            is_common = len(higher) >= max(_FEWEST, _LEAST_SHARE * len(changes))
            self.benchmarks = higher if is_common and _most_regressed(in_both, families) else []

    def sentence(self, quote: Callable[[str], str]) -> str:
        """`quote` makes a name safe to show."""
        did = "regressed" if self._is_sure_in_each else "is slower"
        some = listed([quote(name) for name in self.benchmarks])
        mean = ""
        if self.mean:
            mean = f"; over all, {self.mean.describe()} ({self.mean.describe_interval()})"
        return (
            f"{quote(self.name)} {did} in {len(self.benchmarks):,} of the {len(self.changes):,} "
            f"benchmarks with enough samples of it ({some}){mean}"
        )

    def __repr__(self) -> str:
        return f"<Widespread: {self.sentence(printable)}>"


def _most_regressed(changes: list[Change], families: int) -> bool:
    """Whether their mean did without the largest changes, one of which could carry it alone."""
    ranked = sorted(changes, key=lambda change: change.new / change.base)
    most = ranked[: int(_LEAST_SHARE * len(ranked))]
    return bool(most) and geometric_mean(most, families).verdict == "regressed"


def find_widespread(diffs: Mapping[str, Diff], event: str, events: int) -> list[Widespread]:
    """The one in the most benchmarks comes first. `events` is how many are compared."""
    functions: dict[str, dict[str, Change]] = {}
    for name, diff in diffs.items():
        for change in diff.changes if diff.has_repeats else ():
            if change.event == event and not change.is_pooled and _may_be_shared(change):
                functions.setdefault(match_key(change.name), {}).setdefault(name, change)
    shared = [changes for changes in functions.values() if len(changes) > 1]
    found = [Widespread(changes, events * len(shared)) for changes in shared]
    return sorted((each for each in found if each.benchmarks), key=lambda e: -len(e.benchmarks))


def _may_be_shared(change: Change) -> bool:
    """Every program has a main, and nameless code, of its own."""
    functions = change.new_functions or change.base_functions
    return change.name != "main" and all(each.kind in ("symbol", "stub") for each in functions[:1])
