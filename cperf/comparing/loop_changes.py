"""LoopChange: one source loop's change between two builds, with what differs in its code."""

from __future__ import annotations

import os

from cperf.base.text import amount, printable, short_name
from cperf.comparing.loop_facts import (
    has_same_calls,
    has_same_code,
    loop_facts,
    remark_facts,
    versions_of,
)
from cperf.comparing.loop_matching import match_loops
from cperf.comparing.statistics import Comparison
from cperf.comparing.stems import stem
from cperf.errors import ToolError, warn
from cperf.model.parts import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cperf._types import Path
    from cperf.comparing.changes import Change
    from cperf.comparing.loop_matching import SourceLoop
    from cperf.comparing.units import Unit


class LoopPair:
    """A source loop in the base and the new build. One may lack it."""

    def __init__(self, base: SourceLoop | None, new: SourceLoop | None) -> None:
        self.sides = base, new
        self.facts = list(loop_facts(base, new))


def loop_pairs(units: Sequence[Unit], remarks: Sequence[Path | None]) -> list[list[LoopPair]]:
    """Each unit's loops. `remarks` has the compiler's files for each side, or None."""
    bodies = [body for unit in units for side in (0, 1) for body in unit.bodies(side)]
    try:
        prepare_listings([body.function for body in bodies], source=True)
    except ToolError as error:
        warn([f"loops are not compared: {error}"])
        return [[] for _ in units]
    found = [[LoopPair(*pair) for pair in match_loops(unit)] for unit in units]
    if any(remarks):
        _add_remarks([pair for own in found for pair in own], remarks)
    return found


def _add_remarks(pairs: list[LoopPair], paths: Sequence[Path | None]) -> None:
    from cperf.code.remarks import Remark, find_remarks

    said: dict[LoopPair, list[list[Remark]]] = {pair: [[], []] for pair in pairs}
    for side, path in enumerate(paths):
        wanted = [
            (pair, version.body.function, version.code)
            for pair in pairs
            if (loop := pair.sides[side])
            for version in versions_of(loop)
        ]
        asked = [(function.symbol or function.name, [code]) for _, function, code in wanted]
        for (pair, _, _), own in zip(
            wanted, find_remarks(path, asked) if path else (), strict=False
        ):
            said[pair][side] += own
    for pair, sides in said.items():
        pair.facts += remark_facts(*sides)


class LoopChange(Comparison):
    """A source loop's change in one event. Its inner loops have changes of their own."""

    def __init__(self, change: Change, pair: LoopPair) -> None:
        self.pair = pair
        self.event = event = change.event
        self.function = change.name  #: That of the `Change` that it is part of.
        self.binary = change.binary
        self.facts = pair.facts  #: What differs in its code, in sentences.
        base, new = pair.sides
        #: Whether its hottest version has the same instructions in both builds.
        self.same_code = bool(base and new and has_same_code(base, new))
        #: Whether work may have moved in or out of it: to a call, or to code in no loop.
        self.may_have_moved = not (base and new and has_same_calls(base, new))
        shown = new or base
        assert shown
        frame = shown.frame
        self.file = frame.file if frame else None  #: In the new build, if it is there.
        self.line = frame.line if frame else None
        self.base_line = base.frame.line if base and base.frame else None
        self.address = shown.versions[0].loop.address  #: That of its hottest version.
        #: The function that it is written in, if that is not the one that it is part of.
        self.inlined: str | None = None
        own = {stem(match.parent) for match in change.unit.members}
        if frame and frame.function and shown.function not in own:
            self.inlined = frame.function

        periods, samples = [[0] * len(side) for side in change.periods], [0, 0]
        for side, loop in enumerate(pair.sides):
            for version in versions_of(loop) if loop else ():
                for run, counts in version.hits:
                    periods[side][run] += counts.period.get(event, 0)
                    samples[side] += counts.samples.get(event, 0)
        super().__init__(periods, samples)

    @property
    def name(self) -> str:
        return self.title()

    def title(self, quote: Callable[[str], str] = printable) -> str:
        """`loop at k.cpp:13, in scale (inlined)`. `quote` makes a name safe to show."""
        place = f"{os.path.basename(self.file)}:{self.line}" if self.file else f"{self.address:#x}"
        inlined = f", in {quote(short_name(stem(self.inlined)))} (inlined)" if self.inlined else ""
        return f"loop at {quote(place)}{inlined}"

    def headline(self, quote: Callable[[str], str] = printable) -> str:
        """The title, and `: 28.0 ms to 101 ms, 3.6x, regressed`."""
        base, new = (amount(self.event, period) for period in (self.base, self.new))
        change = f"{self.ratio:.1f}x" if self.ratio and 2 <= self.ratio < 10 else self.describe()
        return f"{self.title(quote)}: {base} to {new}, {change}, {self.verdict}"

    def explanation(self) -> list[str]:
        """Its facts, or else that its code has none to tell."""
        return self.facts or ["the same instructions in both builds"] * self.same_code

    def __repr__(self) -> str:
        return f"<LoopChange {self.name}, of {self.function}: {self.event} {self.summary()}>"
