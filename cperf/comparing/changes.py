"""diff: each function's change between two builds, and whether it is more than noise."""

from __future__ import annotations

from cperf.base.text import plural
from cperf.errors import UsageError, warn
from cperf.model.names import label, look_up, spellings
from cperf.model.profile import Profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from cperf.comparing.matching import Match
    from cperf.comparing.statistics import Judge
    from cperf.model.parts import Function


class Change:
    """One function's change in one event. Its compiler-made clones count as part of it."""

    __slots__ = (
        "_match", "_stands_out", "base", "base_functions", "binary", "event", "interval", "name",
        "new", "new_functions", "ratio", "significant",
    )  # fmt: skip

    def __init__(self, match: Match, event: str, judge: Judge, has_repeats: bool) -> None:
        from cperf.comparing.statistics import Runs

        self.name = label(match.parent, match.unit, match.number)
        self._match = match
        self.binary = match.binary  #: Its name; the new one if it was renamed.
        self.event = event
        self.base_functions: list[Function] = [f for run in match.runs[0] for f in run]
        self.new_functions: list[Function] = [f for run in match.runs[1] for f in run]
        periods = [
            [sum(f.period.get(event, 0) for f in run) for run in side] for side in match.runs
        ]
        samples = [
            sum(f.samples.get(event, 0) for f in functions)
            for functions in (self.base_functions, self.new_functions)
        ]
        # The sides may have been sampled at different rates.
        weights = [sum(own) / (count or 1) for own, count in zip(periods, samples, strict=True)]
        base, new = (Runs(periods[side], weights[side] or max(weights)) for side in (0, 1))
        self.base = base.mean  #: The mean period of a run, like `new`.
        self.new = new.mean
        self.ratio = new.mean / base.mean if base.mean and new.mean else None
        self.interval = judge.interval(base, new) if self.ratio else None
        self._stands_out = judge.differ(base, new)
        self.significant = self._stands_out if has_repeats else None

    @property
    def verdict(self) -> str:
        """`regressed`, `improved` or `noise`; without repeats, `higher?` or `lower?` at most."""
        if not self._stands_out:
            return "noise"
        up, down = ("regressed", "improved") if self.significant else ("higher?", "lower?")
        return up if self.new > self.base else down

    def describe(self) -> str:
        """`+30.2%`, `new` or `gone`."""
        if self.ratio is None:
            return "new" if self.new else "gone"
        return percent_change(self.ratio)

    def __repr__(self) -> str:
        interval = " to ".join(map(percent_change, self.interval or ()))
        verdict = {True: ", significant", False: ", noise", None: ""}[self.significant]
        return (
            f"<Change {self.name} in {self.binary}: {self.event} {self.describe()}"
            f"{interval and f' ({interval})'}{verdict}>"
        )


def percent_change(ratio: float) -> str:
    if ratio >= 10:
        return f"{ratio:.0f}x" if ratio < 1000 else ">999x"
    return f"{ratio - 1:+.1%}"


class Diff:
    """What `cperf.diff` returns. `changes` has the largest real change first."""

    def __init__(self, base: list[Profile], new: list[Profile]) -> None:
        from cperf.comparing.matching import match_functions
        from cperf.comparing.statistics import Judge

        self.base = base  #: The runs, like `new`.
        self.new = new
        self.events = _common_events(base + new)
        self.has_repeats = len(base) > 1 and len(new) > 1
        tests = [
            (match, event)
            for match in match_functions([base, new])
            for event in self.events
            if any(event in f.period for side in match.runs for run in side for f in run)
        ]
        judge = Judge(len(tests), self.has_repeats)
        scale = {event: max(self.totals(event)) for event in self.events}
        self.changes = sorted(
            (Change(match, event, judge, self.has_repeats) for match, event in tests),
            key=lambda c: (not c._stands_out, -abs(c.new - c.base) / scale[c.event]),
        )

    def totals(self, event: str) -> tuple[float, float]:
        """The mean period of a whole run, before and after."""
        base, new = (
            sum(profile.period.get(event, 0) for profile in side) / len(side)
            for side in (self.base, self.new)
        )
        return base, new

    def total_interval(self, event: str) -> tuple[float, float]:
        """The 95% interval on the ratio of whole runs."""
        from cperf.comparing.statistics import Judge, Runs

        base, new = (
            Runs(periods, max(sum(periods), 1) / sum(run.samples[event] for run in side))
            for side in (self.base, self.new)
            for periods in [[run.period.get(event, 0) for run in side]]
        )
        return Judge(1, self.has_repeats).interval(base, new)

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
        return (
            f"{plural(up, 'regression')} and {plural(down, 'improvement')}, from {len(self.base)} "
            f"and {len(self.new)} runs. Intervals allow for all {len(self.changes):,} comparisons."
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
    return Diff(_runs(base, "base"), _runs(new, "new"))


def _runs(side: Profile | Iterable[Profile], what: str) -> list[Profile]:
    runs = [side] if isinstance(side, Profile) else list(side)
    if not all(isinstance(run, Profile) for run in runs):
        raise TypeError(f"{what} must be a Profile or several; cperf.load reads one from a file")
    if not runs:
        raise UsageError(f"{what} has no runs")
    if len(set(map(id, runs))) < len(runs):
        raise UsageError(f"{what} has one run twice, which would hide the spread between runs")
    builds: dict[str, set[str]] = {}
    for run in runs:
        for binary in run.binaries:
            if binary.build_id and run.share(binary) > 0.05:
                builds.setdefault(binary.path, set()).add(binary.build_id)
    mixed = [path for path, ids in builds.items() if len(ids) > 1]
    warn(
        [
            f"the {what} runs are of several builds of {path}; leave out the stale ones"
            for path in mixed
        ]
    )
    return runs


def _common_events(runs: list[Profile]) -> list[str]:
    events = list(dict.fromkeys(event for run in runs for event in run.events))
    common = [event for event in events if all(event in run.samples for run in runs)]
    if not all(run.samples for run in runs):
        raise UsageError("some runs have no samples; check the filters, or record for longer")
    if not common:
        kinds = " and ".join(dict.fromkeys(", ".join(run.events) for run in runs))
        raise UsageError(f"the runs have no event in common ({kinds}); record all with the same -e")
    if others := [event for event in events if event not in common]:
        warn([f"not comparing {', '.join(others)}, of which some runs have no samples"])
    if any(run.throttled for run in runs):
        warn(["the kernel throttled sampling in some runs, so their counts are too low"])
    if any(run.partial for run in runs):
        warn(["some runs were only read in part, so their counts are too low"])
    return common
