"""diff: each function's change between two builds, and whether it is more than noise."""

from __future__ import annotations

from math import inf

from cperf._core import HOT_SHARE
from cperf.base.event_names import ByEvent, plain_event
from cperf.base.lazy import lazy
from cperf.base.short_names import short_name
from cperf.base.text import amount, is_clock, plural, printable
from cperf.comparing.grouping import find_units
from cperf.comparing.matching import match_functions
from cperf.comparing.pairs import in_pairs
from cperf.comparing.statistics import Comparison, judge, whole_run
from cperf.errors import UsageError, warn
from cperf.model.events import with_common_events
from cperf.model.name_lookup import inlined_hosts, look_up, matching, spellings
from cperf.model.names import label
from cperf.model.programs import repeat_runs, warn_of_other_work
from cperf.model.tables import choose_event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from cperf._types import Path
    from cperf.comparing.caller_changes import CallerChange
    from cperf.comparing.loop_changes import LoopChange, LoopPair
    from cperf.comparing.matching import Match
    from cperf.comparing.parts import Part
    from cperf.comparing.stacks import Stacks
    from cperf.comparing.subtrees import Subtree
    from cperf.comparing.units import Unit
    from cperf.model.parts import Function
    from cperf.model.profile import Profile

#: How many of the hottest functions lend their spread to the parts of a function.
_LENDERS = 8
#: With fewer samples than this in a run, chance alone hides most functions' changes.
_ENOUGH_SAMPLES = 200
_NAME_WIDTH = 160


class Change(Comparison):
    """One function's change in one event. Its clones and inlined copies count as part of it."""

    __slots__ = ("_callers", "_diff", "_loops", "binary", "event", "name", "unit")

    def __init__(self, diff: Diff, unit: Unit, event: str) -> None:
        self._diff = diff
        self.unit = unit
        self._loops: list[LoopChange] | None = None
        self._callers: list[CallerChange] | None = None
        self.name = unit.name
        self.binary = unit.match.binary  #: Its name, in the newest build that has samples of it.
        self.event = event
        super().__init__(unit.periods(event), unit.samples(event))

    @property
    def shown_name(self) -> str:
        """A template's whole name can fill a screen of a log."""
        return short_name(self.name, _NAME_WIDTH)

    @property
    def base_functions(self) -> list[Function]:
        """Its copies that are out of line: an entry for each run that has samples of one."""
        return self.unit.functions(0)

    @property
    def new_functions(self) -> list[Function]:
        return self.unit.functions(1)

    @property
    def facts(self) -> list[str]:
        """Where it was inlined and what it includes; and why it changed, unless a loop tells."""
        if not self.stands_out or self.unit.is_jit or self.changed_loops:
            return self.unit.facts
        from cperf.comparing.code_facts import function_facts

        return self.unit.facts + (self.unit.host_facts or function_facts(self))

    @property
    def loops(self) -> list[LoopChange]:
        """The changes of its sampled loops, the largest real one first."""
        self._diff.find_loops([self])
        return self._loops or []

    @property
    def changed_loops(self) -> list[LoopChange]:
        """Those that stand out, or that have other code and much of the function's change."""
        growth = self.new - self.base if self.stands_out else inf
        return [
            loop
            for loop in self.loops
            if loop.stands_out
            or (loop.ratio and loop.facts and (loop.new - loop.base) / growth > 1 / 3)
        ]

    @property
    def callers(self) -> list[CallerChange]:
        """Its own cost by caller, the largest real change first. All runs must have stacks."""
        if self._callers is None:
            self._callers = self._diff._callers_of(self)
        return self._callers

    def judge_parts(self, parts: Sequence[Part]) -> None:
        """Give verdicts to the parts that it was split into."""
        self._diff._judge_parts(self, parts)

    def __repr__(self) -> str:
        return f"<Change {self.name} in {self.binary}: {self.event} {self.summary()}>"


class Diff:
    """What `cperf.diff` returns. `changes` has the largest real change first.

    If `paired`, the nth runs of the builds are partners. `among` is how many diffs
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
        self.whole: ByEvent[Comparison] = ByEvent()  #: The whole run's change in each event.
        #: For each event, the sum of the functions that have too few samples to be judged alone.
        self.pooled: ByEvent[Comparison | None] = ByEvent()
        #: The compiler's remarks on each build. Set them before loops are asked for.
        self.remarks: tuple[Path | None, Path | None] = None, None
        self._loop_pairs: dict[Unit, list[LoopPair]] = {}
        main_event = max(self.events, key=runs[0].samples.__getitem__)
        self._units = units = find_units(match_functions(sides), sides, main_event)
        self._families = families = among * len(self.events)
        for event in self.events:
            changes = [Change(self, unit, event) for unit in units if any(unit.samples(event))]
            periods = [[run.period[event] for run in side] for side in sides]
            totals = [sum(run.samples[event] for run in side) for side in sides]
            self.pooled[event] = judge(changes, totals, paired=paired, families=families)
            self.changes += changes
            self.whole[event] = whole_run(periods, totals, paired=paired, families=families)
        self.changes.sort(key=self._rank)

    def _rank(self, row: Change | Part) -> tuple[bool, bool, float]:
        size = abs(row.new - row.base) / max(self.totals(row.event))
        return not row.stands_out, row.is_pooled, -size

    def is_hot(self, change: Change) -> bool:
        """Whether it has over 0.5% of either build's period."""
        base, new = self.totals(change.event)
        return change.base > HOT_SHARE * base or change.new > HOT_SHARE * new

    @lazy
    def loops(self) -> list[LoopChange]:
        """The loops of hot or changed functions, the largest real change first."""
        changes = [change for change in self.changes if change.stands_out or self.is_hot(change)]
        self.find_loops(changes)
        return sorted((loop for change in changes for loop in change.loops), key=self._rank)

    def find_loops(self, changes: Iterable[Change]) -> None:
        """Get these changes' `loops` ready, which is faster for all at once."""
        if not (changes := [change for change in changes if change._loops is None]):
            return
        from cperf.comparing.loop_changes import LoopChange, loop_pairs

        units = list(dict.fromkeys(c.unit for c in changes if c.unit not in self._loop_pairs))
        remarks = list(zip((self.base[0], self.new[0]), self.remarks, strict=True))
        self._loop_pairs.update(zip(units, loop_pairs(units, remarks), strict=True))
        for change in changes:
            loops = [LoopChange(change, pair) for pair in self._loop_pairs[change.unit]]
            if loops := [loop for loop in loops if any(loop.samples)]:
                self._judge_loops(change, loops)
            change._loops = sorted(loops, key=self._rank)

    @lazy
    def stacks(self) -> Stacks | None:
        """None unless all runs have stacks."""
        if not all(run.has_callers() for run in self.base + self.new):
            return None
        from cperf.comparing.stacks import Stacks

        return Stacks(self._units, (self.base, self.new))

    def subtree(self, event: str) -> Subtree | None:
        """The function that, with its callees, has the whole run's change, if none has it alone."""
        event = choose_event(self.events, event)
        if not self.whole[event].stands_out or not self.stacks:
            return None
        from cperf.comparing.subtrees import find_subtree

        return find_subtree(self, self.stacks, event, self._families)

    def _callers_of(self, change: Change) -> list[CallerChange]:
        if not self.stacks:
            return []
        from cperf.comparing.caller_changes import caller_changes

        callers = caller_changes(change, self.stacks.hits.get(change.unit, []))
        self._judge_parts(change, callers)
        return sorted(callers, key=self._rank)

    @lazy
    def _hot(self) -> list[Change]:
        return sorted(filter(self.is_hot, self.changes), key=lambda change: -sum(change.samples))

    def _judge_parts(self, change: Change, parts: Sequence[Part]) -> None:
        hot = [each for each in self._hot if each.event == change.event]
        lenders = [Comparison(each.periods, each.samples) for each in hot[:_LENDERS]]
        # The parts of functions that haven't changed share one chance of a false alarm.
        families = self._families * (1 if change.stands_out else max(len(hot), 1))
        totals = self.whole[change.event].samples
        judge([*parts, *lenders], totals, paired=self.paired, families=families)

    def _judge_loops(self, change: Change, loops: list[LoopChange]) -> None:
        self._judge_parts(change, loops)
        unmatched = [loop for loop in loops if not all(loop.pair.codes)]
        for loop in loops:
            rose = loop.new > loop.base
            agrees = change.stands_out and rose == (change.new > change.base)
            if loop in unmatched:  # It may be one of the other build's, changed past recognition.
                others = sum(each.base if rose else each.new for each in unmatched)
                agrees &= others < abs(loop.new - loop.base) / 2
            if loop.stands_out and not agrees and loop.pair.may_have_moved:
                loop.stands_out = False
                loop.significant = False if self.has_repeats else None

    def totals(self, event: str) -> tuple[float, float]:
        """The mean period of a whole run, before and after."""
        whole = self.whole[choose_event(self.events, event)]
        return whole.base, whole.new

    def total_interval(self, event: str) -> tuple[float, float]:
        """The 95% interval on the ratio of whole runs."""
        return self.whole[choose_event(self.events, event)].interval or (0.0, inf)

    def headline(self, event: str, name: Callable[[str], str] = printable) -> str:
        """The whole run's change, in one line. `name` makes the event's name safe to show."""
        event = choose_event(self.events, event)
        base, new = (amount(event, total) for total in self.totals(event))
        is_plain = len(self.events) == 1 and is_clock(event)
        which = "" if is_plain else f" ({name(plain_event(event))})"
        return f"whole run{which}: {base} to {new}, {self.whole[event].summary()}"

    def failures(self, percent: float, events: Iterable[str] | None = None) -> list[str]:
        """A sentence for each thing that is surely over `percent` slower; none if the gate holds.

        A function that is new has no ratio, and counts through the whole run.
        """
        events = [choose_event(self.events, event) for event in events or self.events]
        rows: list[tuple[str, str, Comparison]] = [
            *(("the whole run", event, self.whole[event]) for event in events),
            *((f"{c.shown_name} in {c.binary}", c.event, c) for c in self.regressions),
        ]
        return [
            f"{what}: {plain_event(event)} {excess}"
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
        found = f"{plural(up, 'regression')} and {plural(down, 'improvement')} among functions"
        if not (up or down) and any(self.whole[event].stands_out for event in events):
            found = "The whole run changed, but no single function stands out"
        runs = f"{len(self.base)} and {len(self.new)} runs"
        sentences = [f"{found}, from {f'{len(self.base)} pairs of runs' if self.paired else runs}."]
        if min(len(self.base), len(self.new)) < 4:
            sentences += ["With so few runs, only a very large change shows; record five of each."]
        if not (up or down) and (lack := self.lack_of_samples()):
            sentences += [lack]
        return " ".join(sentences)

    def lack_of_samples(self) -> str | None:
        """What to say if the runs are too short for more of them to be the cure."""
        runs = self.base + self.new
        each = round(sum(max(run.samples.values()) for run in runs) / len(runs))
        if each >= _ENOUGH_SAMPLES:
            return None
        return (
            f"A run has only {plural(each, 'sample')}; to see more, give the command more work, or "
            "record with a higher -F."
        )

    def function(self, name: str, *, search: bool = False) -> list[Change]:
        """One function's changes, one for each event. Names are as for `Profile.function`.

        An inlined function's name leads to the host that changed most. With `search`, a part of a
        name will do, or a regular expression.
        """
        names: dict[tuple[Unit, Match | None], tuple[str, Sequence[str]]] = {}
        units = dict.fromkeys(change.unit for change in self.changes)
        for unit in units:
            for m in unit.members:
                names[unit, m] = m.parent, spellings(label(m.parent, m.unit, 0), m.binary, m.number)
            if unit.title:
                names[unit, None] = unit.title, spellings(unit.title, unit.match.binary, 0)
        hosts = {} if matching(name, names) else inlined_hosts(self.base + self.new)
        inlined = matching(name, {each: (each, ()) for each in hosts})
        functions = {function for each in inlined for function in hosts[each]}
        found = [u for u in units if not functions.isdisjoint(u.functions(0) + u.functions(1))]
        unit = found[0] if found else look_up(name, names, search=search, others=hosts)[0]
        return [change for change in self.changes if change.unit is unit]

    def _repr_html_(self) -> str:
        from cperf.comparing.notebook import changes_table
        from cperf.model.notebook import paragraph

        tables = (
            changes_table(
                self.headline(e), e, [(c, c.binary, c.name) for c in self.changes if c.event == e]
            )
            for e in self.events
        )
        return "".join(tables) + paragraph(self.conclusion(self.events))

    def __repr__(self) -> str:
        runs = f"{len(self.base)} and {len(self.new)} runs"
        if not self.has_repeats:
            return f"<Diff of {runs}: {len(self.changes)} changes, none judged>"
        return (
            f"<Diff of {runs}: {len(self.regressions)} regressions and "
            f"{len(self.improvements)} improvements among {len(self.changes)} changes>"
        )


def diff_of_repeats(base: list[Profile], new: list[Profile], among: int = 1) -> Diff:
    """Check that each side is one program's runs, and pair them up if they were made in pairs."""
    sides = repeat_runs(base, "base"), repeat_runs(new, "new")
    if pairs := in_pairs(*sides):
        return Diff(*pairs, paired=True, among=among)
    warn_of_other_work(*sides)
    return Diff(*sides, among=among)


def _warn_of_low_counts(runs: list[Profile]) -> None:
    if any(run.throttled for run in runs):
        warn(["the kernel throttled sampling in some runs, so their counts are too low"])
    if any(run.partial for run in runs):
        warn(["some runs were only read in part, so their counts are too low"])
