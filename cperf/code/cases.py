"""Where jumps through tables go. The tables aren't in a listing, but their targets stand out in it
as blocks that nothing else leads to.
"""

from __future__ import annotations

from bisect import bisect_left

from cperf.code.paths import Successors, visit

_NEARBY = 3  # jumps to try on each side of a case


def attach_cases(successors: Successors, dispatches: dict[int, int], excluded: set[int]) -> None:
    """Adds an edge to each case from the dispatch that it most likely belongs to.

    `dispatches` maps each block that ends in such a jump, in order, to its dispatch: itself for a
    `switch`, or the one block that computed gotos share. Code with an excluded block is no case.

    A case goes to the nearest dispatch that already leads to the code which the case runs into,
    since that makes no new cycle. Layout is only the last resort: gcc mixes up the cases of
    different switches.
    """
    jumps = list(dispatches)
    gotos = {jump: dispatch for jump, dispatch in dispatches.items() if jump != dispatch}
    owners = dict(gotos)  # for each block, the nearest dispatch before it

    def spread(seeds: dict[int, int]) -> None:
        owners.update(seeds)
        queue = list(seeds)
        for block in queue:
            for target in () if block in dispatches else successors[block]:
                if target not in owners:
                    owners[target] = owners[block]
                    queue.append(target)

    def candidates(case: int, blocks: list[int]) -> list[int]:
        shared = [gotos[block] for block in blocks if block in gotos]
        joined = [owners[t] for block in blocks for t in (block, *successors[block]) if t in owners]
        at = bisect_left(jumps, case)
        nearby = jumps[max(at - _NEARBY, 0) : at][::-1] + jumps[at : at + _NEARBY]
        return shared + joined + [dispatches[jump] for jump in nearby]

    cases = _unreached_parts(successors)
    defaults = _defaults(successors, dispatches.keys() - gotos)
    spread({default: jump for jump, default in defaults.items() if default not in gotos})
    for case, blocks in cases.items():
        if not excluded.isdisjoint(blocks):
            continue
        inside = set(blocks)  # A switch that is part of a case doesn't lead to that case.
        owner = next((each for each in candidates(case, blocks) if each not in inside), None)
        if owner is not None:
            successors[owner].append(case)
            spread({case: owners.get(case, owner)})
    # Cases that other jumps lead to as well can't be seen. They come out where `default` does.
    for jump, default in defaults.items():
        if not successors[jump]:
            successors[jump].append(default)


def _defaults(successors: Successors, switches: set[int]) -> dict[int, int]:
    """For each switch with a range check, where that goes if it fails."""
    others: dict[int, set[int]] = {jump: set() for jump in sorted(switches)}
    for targets in successors:
        for target in switches.intersection(targets):
            others[target].update(set(targets) - {target} or targets)
    # On ARM, the jump itself may be conditional.
    defaults = {jump: successors[jump] or list(other) for jump, other in others.items()}
    return {
        jump: found[0] for jump, found in defaults.items() if len(found) == 1 and jump not in found
    }


def _unreached_parts(successors: Successors) -> dict[int, list[int]]:
    """The blocks that the entry doesn't lead to, by the first block of each part."""
    reached = bytearray(len(successors))
    visit(successors, 0, reached)
    unreached = [block for block, is_reached in enumerate(reached) if not is_reached]
    entered = {target for block in unreached for target in successors[block]}
    return {
        block: visit(successors, block, reached)
        for block in sorted(unreached, key=entered.__contains__)
        if not reached[block]
    }
