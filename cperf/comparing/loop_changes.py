"""LoopChange: one source loop's change between two builds, with what differs in its code."""

from __future__ import annotations

import os

from cperf.base.lazy import lazy
from cperf.base.short_names import short_name
from cperf.base.text import printable
from cperf.comparing.code_facts import calls_differ, last_facts
from cperf.comparing.inlined_facts import inlined_facts
from cperf.comparing.keys import stem
from cperf.comparing.loop_facts import loop_facts, remark_facts
from cperf.comparing.loop_matching import match_loops
from cperf.comparing.parts import Part
from cperf.comparing.unrolled import unrolled
from cperf.comparing.words import SIDES
from cperf.errors import ToolError, warn
from cperf.model.parts import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cperf._types import Path
    from cperf.code.remarks import Remark
    from cperf.comparing.changes import Change
    from cperf.comparing.code_facts import Code
    from cperf.comparing.loop_matching import SourceLoop
    from cperf.comparing.units import Body, Unit
    from cperf.model.profile import Profile

    #: A run of a build, and the compiler's files for that build, if any were given.
    Remarks = tuple[Profile, Path | None]


class LoopPair:
    """A source loop in the base and the new build. One may lack it."""

    def __init__(
        self, base: SourceLoop | None, new: SourceLoop | None, bodies: list[list[Body]]
    ) -> None:
        self.sides = base, new
        shown = new or base
        assert shown
        self.shown = shown  #: The one that names it.
        #: For each build, the code that was made from it, the hottest first.
        self.codes: list[list[Code]] = [
            [*loop.all_versions] if loop else unrolled(shown, own)
            for loop, own in zip(self.sides, bodies, strict=True)
        ]
        lacking = int(not new)
        if base and new:
            self.facts = list(loop_facts(base, new))
        elif self.codes[lacking]:
            self.facts = [f"its lines are in no loop in the {SIDES[lacking]} build, as if unrolled"]
        else:
            self.facts = [f"no such loop was found in the {SIDES[lacking]} build"]

    @property
    def may_have_moved(self) -> bool:
        """Whether work may have moved in or out of it: to a call, or to code in no loop."""
        base, new = self.sides
        return (
            not (base and new) or base.dwarfs(new) or new.dwarfs(base) or calls_differ(*self.codes)
        )


def loop_pairs(units: Sequence[Unit], remarks: Sequence[Remarks]) -> list[list[LoopPair]]:
    """Each unit's loops. `remarks` has an entry for each side."""
    bodies = [[unit.bodies(side) for side in (0, 1)] for unit in units]
    try:
        prepare_listings([b.function for own in bodies for side in own for b in side], source=True)
    except ToolError as error:
        warn([f"loops are not compared: {error}"])
        return [[] for _ in units]
    found = [[LoopPair(*pair, own) for pair in match_loops(own)] for own in bodies]
    if any(path for _, path in remarks):
        _add_remarks([pair for own in found for pair in own], remarks)
    return found


def _add_remarks(pairs: list[LoopPair], remarks: Sequence[Remarks]) -> None:
    from cperf.model.remarks import all_remarks, sampled_remarks

    said: dict[LoopPair, list[list[Remark]]] = {pair: [[], []] for pair in pairs}
    sampled: dict[LoopPair, list[list[Remark]]] = {pair: [[], []] for pair in pairs}
    for side, (run, path) in enumerate(remarks):
        wanted = [
            (pair, (version.body.function, [version.loop]))
            for pair in pairs
            if (loop := pair.sides[side])
            for version in loop.all_versions
        ]
        found = all_remarks(run, os.fsdecode(path), [each for _, each in wanted]) if path else []
        for (pair, code), own in zip(wanted, found, strict=False):
            said[pair][side] += own
            sampled[pair][side] += sampled_remarks(code, own)
    for pair, sides in said.items():
        pair.facts += remark_facts(sampled[pair], sides)
    if any(_are_swapped(pair, sides) for pair, sides in said.items()):
        warn(
            ["each build's remarks fit the other's code; are --remarks and --new-remarks swapped?"]
        )


def _are_swapped(pair: LoopPair, said: list[list[Remark]]) -> bool:
    """Whether one build has vector code for a loop, and only the other is said to."""
    base, new = pair.sides
    if not base or not new:
        return False
    has = [any(each.code.vector_bits for each in loop.all_versions) for loop in (base, new)]
    claims = [any(remark.kind == "vectorized" for remark in remarks) for remarks in said]
    return has[0] != has[1] and claims == has[::-1]


class LoopChange(Part):
    """A source loop's change in one event. Its inner loops have changes of their own."""

    def __init__(self, change: Change, pair: LoopPair) -> None:
        self.pair = pair
        self._change = change
        base, shown = pair.sides[0], pair.shown
        frame = shown.frame
        self.file = frame.file if frame else None  #: In the new build, if it is there.
        self.line = shown.line
        self.base_line = base.line if base else None
        self.address = shown.versions[0].loop.address  #: That of its hottest version.
        #: The function that it is written in, if that is not the one that it is part of.
        self.inlined: str | None = None
        own = {stem(match.parent) for match in change.unit.members}
        if frame and frame.function and shown.function not in own:
            self.inlined = frame.function
        is_member = shown.function in own and shown.function != stem(change.unit.match.parent)
        self._member = shown.function if is_member else None  # of a sum of functions
        sides = enumerate(pair.codes)
        super().__init__(
            change, [(s, *hit) for s, own in sides for code in own for hit in code.hits]
        )

    @lazy
    def facts(self) -> list[str]:
        """What differs in its code, in sentences. One that changed has some, but not JIT code."""
        if self._change.unit.is_jit:
            return []
        facts = self.pair.facts
        if self.stands_out:
            facts = (
                inlined_facts(self._change, self, self.pair.codes, self.pair.shown.function) + facts
            )
        if self.stands_out and not facts:
            facts = last_facts(*(codes[0] for codes in self.pair.codes))
        hottest = [loop.versions[0] for loop in self.pair.sides if loop]
        trips = [each.body.trips[each.code.index] for each in hottest if each.body.trips]
        if len(trips) < 2:
            return facts
        from cperf.comparing.trip_facts import trip_facts

        return [
            *facts,
            *trip_facts(trips[0], trips[1], self.event, self.ratio if self.stands_out else None),
        ]

    def title(self, quote: Callable[[str], str] = printable) -> str:
        """`loop at k.cpp:13, in scale (inlined)`."""
        loop = f"loop at {quote(self.pair.shown.place)}"
        if self._member:
            return f"{loop}, in {quote(short_name(self._member))}"
        if self.inlined:
            return f"{loop}, in {quote(short_name(stem(self.inlined)))} (inlined)"
        return loop
