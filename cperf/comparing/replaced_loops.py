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


def join_replaced(pairs: list[Pair], partners: Partners, bodies: list[list[Body]]) -> list[Pair]:
    """Make one pair of a loop that stopped and the one that ran instead."""
    groups = {pair: [pair] for pair in pairs}
    for side in 0, 1:
        for pair in pairs:
            loop, other = pair[side], pair[1 - side]
            if len(groups.get(pair, ())) != 1:  # It is already part of another, or has one.
                continue
            if not (loop and _is_busy(loop) and loop.dwarfs(other)):
                continue
            candidates = [each for each in groups if _may_replace(each, loop, side, partners)]
            if not (successor := _nearest(candidates, loop, side)):
                continue
            if other or not any(code.samples for code in unrolled(loop, bodies[1 - side])):
                groups[successor] += groups.pop(pair)
    return [
        (_join(group, 0), _join(group, 1)) if len(group) > 1 else pair
        for pair, group in groups.items()
    ]


def _is_busy(loop: SourceLoop) -> bool:
    return loop.samples >= FEWEST_SAMPLES / 2


def _may_replace(pair: Pair, loop: SourceLoop, side: int, partners: Partners) -> bool:
    """Whether a pair gained, in the other build, the work that `loop` did on this side."""
    before, successor = pair[side], pair[1 - side]
    if not successor or not _is_busy(successor):
        return False
    outer = loop.outer(partners)
    if (outer and partners[outer]) is not successor.outer(partners):
        return False
    if not before or successor.dwarfs(before):
        return True
    # It ran in both builds, as a tail does on short arrays.
    is_narrower = successor.versions[0].vector_bits < loop.versions[0].vector_bits
    has_gained = successor.cost - before.cost > max(before.cost, loop.cost / 2)
    return successor.function == loop.function and is_narrower and has_gained


def _nearest(candidates: list[Pair], loop: SourceLoop, side: int) -> Pair | None:
    """The next in its own function, since a tail follows its body; or else the only one."""
    distances = {}
    for pair in candidates:
        successor = pair[side] or pair[1 - side]
        if successor and successor.function == loop.function and successor.frame and loop.frame:
            distances[pair] = (
                successor.frame.line < loop.frame.line,
                abs(successor.frame.line - loop.frame.line),
            )
    if distances:
        return min(distances, key=distances.__getitem__)
    return candidates[0] if len(candidates) == 1 else None


def _join(group: list[Pair], side: int) -> SourceLoop:
    """One build's loops, as part of the hottest."""
    first, *rest = sorted(filter(None, [pair[side] for pair in group]), key=lambda x: -x.samples)
    first.beside = rest
    first.samples += sum(loop.samples for loop in rest)
    first.replaces_another = True
    return first
