"""Comparing a loop that ran in one build only with the loop that ran instead.

Code that is vectorized by hand has two loops, a vector body and a scalar tail. Without the vectors,
the tail does all the work, and compared with itself it would seem to be slower for no reason.
"""

from __future__ import annotations

from cperf.comparing.statistics import FEWEST_SAMPLES
from cperf.comparing.unrolled import unrolled

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.comparing.loop_matching import Pair, SourceLoop
    from cperf.comparing.units import Body

    Partners = dict[SourceLoop, SourceLoop]


def join_heirs(pairs: list[Pair], partners: Partners, bodies: list[list[Body]]) -> list[Pair]:
    """Make one pair of a loop that stopped and its heir. Either build may have run it."""
    groups = {pair: [pair] for pair in pairs}
    for side in 0, 1:
        for pair in pairs:
            loop, other = pair[side], pair[1 - side]
            if len(groups.get(pair, ())) != 1 or not _is_busy(loop):
                continue
            assert loop
            if not loop.dwarfs(other):
                continue
            heirs = [each for each in groups if _may_inherit(each, loop, side, partners)]
            if not heirs or (
                not other and any(c.samples for c in unrolled(loop, bodies[1 - side]))
            ):
                continue
            if heir := _nearest(heirs, loop, side):
                groups[heir] += groups.pop(pair)
    return [
        (_join(group, 0), _join(group, 1)) if len(group) > 1 else pair
        for pair, group in groups.items()
    ]


def _is_busy(loop: SourceLoop | None) -> bool:
    return loop is not None and loop.samples >= FEWEST_SAMPLES / 2


def _may_inherit(pair: Pair, loop: SourceLoop, side: int, partners: Partners) -> bool:
    """Whether a pair gained, in the other build, the work that `loop` did on this side."""
    before, heir = pair[side], pair[1 - side]
    if not heir or not _is_busy(heir):
        return False
    outer = loop.outer(partners)
    if (outer and partners[outer]) is not heir.outer(partners):
        return False
    if not before or heir.dwarfs(before):
        return True
    # It ran in both builds, as a tail does on short arrays.
    is_narrower = heir.versions[0].vector_bits < loop.versions[0].vector_bits
    has_gained = heir.cost - before.cost > max(before.cost, loop.cost / 2)
    return heir.function == loop.function and is_narrower and has_gained


def _nearest(heirs: list[Pair], loop: SourceLoop, side: int) -> Pair | None:
    """The next in its own function, since a tail follows its body; or else the only one."""
    distances = {}
    for pair in heirs:
        heir = pair[side] or pair[1 - side]
        if heir and heir.function == loop.function and heir.frame and loop.frame:
            distances[pair] = (
                heir.frame.line < loop.frame.line,
                abs(heir.frame.line - loop.frame.line),
            )
    if distances:
        return min(distances, key=distances.__getitem__)
    return heirs[0] if len(heirs) == 1 else None


def _join(group: list[Pair], side: int) -> SourceLoop:
    """One build's loops, as part of the hottest."""
    first, *rest = sorted(filter(None, [pair[side] for pair in group]), key=lambda x: -x.samples)
    first.beside = rest
    first.samples += sum(loop.samples for loop in rest)
    first.is_heir = True
    return first
