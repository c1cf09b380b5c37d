"""diff: each function's change between two builds, and whether it is more than noise."""

from __future__ import annotations

from cperf.base.text import amount, is_clock, plural, printable
from cperf.comparing.matching import match_functions
from cperf.comparing.programs import repeat_runs
from cperf.comparing.statistics import Comparison, judge, whole_run
from cperf.errors import UsageError, warn
from cperf.model.events import with_common_events
from cperf.model.names import label, look_up, spellings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cperf.comparing.matching import Match
    from cperf.model.parts import Function
    from cperf.model.profile import Profile


class Change(Comparison):
    """One function's change in one event. Its compiler-made clones count as part of it."""

    __slots__ = ("_match", "base_functions", "binary", "event", "name", "new_functions")

    def __init__(self, match: Match, event: str) -> None:
        self.name = label(match.parent, match.unit, match.number)
        self._match = match
        self.binary = match.binary  #: Its name; the new one if it was renamed.
        self.event = event
        self.base_functions: list[Function] = [f for run in match.runs[0] for f in run]
        self.new_functions: list[Function] = [f for run in match.runs[1] for f in run]
        super().__init__(
            [[sum(f.period.get(event, 0) for f in run) for run in side] for side in match.runs],
            [sum(f.samples.get(event, 0) for run in side for f in run) for side in match.runs],
        )

    def __repr__(self) -> str:
        return f"<Change {self.name} in {self.binary}: {self.event} {self.summary()}>"


class Diff:
    """What `cperf.diff` returns. `changes` has the largest real change first.

    If `paired`, the nth runs of the builds were made one after the other. `among` is how many diffs
    share one chance of a false alarm, as a suite's do.
    """

    def __init__(
        self, base: list[Profile], new: list[Profile], *, paired: bool = False, among: int = 1
    ) -> None:
        self.events, runs = with_common_events(base + new)
        _warn_of_low_counts(runs)
        sides = runs[: len(base)], runs[len(base) :]
        self.base, self.new = sides  #: The runs.
        self.paired = paired
        self.has_repeats = len(base) > 1 and len(new) > 1
        self.changes: list[Change] = []
        self.whole: dict[str, Comparison] = {}  #: The whole run's change in each event.
        #: For each event, the sum of the functions that have too few samples to be judged alone.
        self.pooled: dict[str, Comparison | None] = {}
        matches = match_functions(sides)
        families = among * len(self.events)
        for event in self.events:
            changes = [change for m in matches if any((change := Change(m, event)).samples)]
            self.pooled[event] = judge(changes, paired=paired, families=families)
            self.changes += changes
            self.whole[event] = whole_run(
                [[run.period[event] for run in side] for side in sides],
                [sum(run.samples[event] for run in side) for side in sides],
                paired=paired,
                families=families,
            )
        scale = {event: max(self.totals(event)) for event in self.events}
        self.changes.sort(
            key=lambda c: (not c.stands_out, c.is_pooled, -abs(c.new - c.base) / scale[c.event])
        )

    def totals(self, event: str) -> tuple[float, float]:
        """The mean period of a whole run, before and after."""
        return self.whole[event].base, self.whole[event].new

    def total_interval(self, event: str) -> tuple[float, float]:
        """The 95% interval on the ratio of whole runs."""
        return self.whole[event].interval or (0.0, float("inf"))

    def headline(self, event: str, name: Callable[[str], str] = printable) -> str:
        """The whole run's change, in one line. `name` makes the event's name safe to show."""
        base, new = (amount(event, total) for total in self.totals(event))
        is_plain = len(self.events) == 1 and is_clock(event)
        which = "" if is_plain else f" ({name(event)})"
        return f"whole run{which}: {base} to {new}, {self.whole[event].summary()}"

    def failures(self, percent: float, events: Iterable[str] | None = None) -> list[str]:
        """A sentence for each thing that is surely over `percent` slower; none if the gate holds.

        A function that is new has no ratio, and counts through the whole run.
        """
        events = list(events or self.events)
        rows: list[tuple[str, str, Comparison]] = [
            *(("the whole run", event, self.whole[event]) for event in events),
            *((f"{c.name} in {c.binary}", c.event, c) for c in self.regressions),
        ]
        return [
            f"{what}: {event} {excess}"
            for what, event, row in rows
            if event in events and (excess := row.excess(percent))
        ]

    @property
    def regressions(self) -> list[Change]:
        """The significant increases. It takes repeat runs to know them."""
        return [change for change in self._significant() if change.new > change.base]

    @property
    def improvements(self) -> list[Change]:
        """The significant decreases. It takes repeat runs to know them."""
        return [change for change in self._significant() if change.new < change.base]

    def _significant(self) -> list[Change]:
        if not self.has_repeats:
            raise UsageError(
                "it takes at least two runs of each build to tell a change from noise; "
                "record repeats with `cperf record -r 5`"
            )
        return [change for change in self.changes if change.significant]

    def conclusion(self, events: list[str]) -> str:
        """A sentence or two on what was found in these events, and how far to trust it."""
        if not self.has_repeats:
            return (
                "With only one run of a build, the intervals allow for sampling noise alone, and "
                "runs often differ by more. For verdicts, record each with `cperf record -r 5`."
            )
        up, down = (
            sum(change.event in events for change in changes)
            for changes in (self.regressions, self.improvements)
        )
        judged = sum(not change.is_pooled for change in self.changes)
        return (
            f"{plural(up, 'regression')} and {plural(down, 'improvement')}, from {len(self.base)} "
            f"and {len(self.new)} runs. Intervals allow for {plural(judged, 'comparison')}."
        ) + " With so few runs, only a very large change stands out; record five of each." * (
            min(len(self.base), len(self.new)) < 4
        )

    def function(self, name: str) -> list[Change]:
        """One function's changes, one for each event. Names are as for `Profile.function`."""
        by_match: dict[Match, list[Change]] = {}
        for change in self.changes:
            by_match.setdefault(change._match, []).append(change)
        names = {
            m: (m.parent, spellings(label(m.parent, m.unit, 0), m.binary, m.number))
            for m in by_match
        }
        return by_match[look_up(name, names)]

    def __repr__(self) -> str:
        runs = f"{len(self.base)} and {len(self.new)} runs"
        if not self.has_repeats:
            return f"<Diff of {runs}: {len(self.changes)} changes, none judged>"
        return (
            f"<Diff of {runs}: {len(self.regressions)} regressions and "
            f"{len(self.improvements)} improvements among {len(self.changes)} changes>"
        )


def diff(base: Profile | Iterable[Profile], new: Profile | Iterable[Profile]) -> Diff:
    """Compare two builds by absolute period. Each is a Profile, or several from repeat runs."""
    return Diff(repeat_runs(base, "base"), repeat_runs(new, "new"))


def _warn_of_low_counts(runs: list[Profile]) -> None:
    if any(run.throttled for run in runs):
        warn(["the kernel throttled sampling in some runs, so their counts are too low"])
    if any(run.partial for run in runs):
        warn(["some runs were only read in part, so their counts are too low"])
