"""Which line of source a loop comes from, by the inline chains of its instructions."""

from __future__ import annotations

from collections import Counter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Protocol

    class Frame(Protocol):
        @property
        def function(self) -> str | None: ...
        @property
        def file(self) -> str | None: ...
        @property
        def line(self) -> int: ...

    Chain = Sequence[Frame]

#: A loop belongs to an inlined function only if that has this much of the body. A few instructions
#: of the caller can end up in it.
_MOST = 0.9
#: With this much of its body above its first test, a loop has no statement at its top.
_ABOVE = 1 / 3
#: So many instructions may have a line from elsewhere, after the compiler has merged code.
_STRAYS = 2
#: Lines that are further than this above the rest of a loop are those of its variables.
_MAX_GAP = 10


def locate(control: Iterable[Chain | None], body: Iterable[Chain | None]) -> Chain | None:
    """The chain of a loop's statement, from those of its repeating and leaving jumps and its body.

    The frame is the innermost that holds the whole loop: an iterator's inlined `next` may have the
    jumps, but not the body. In that frame, the statement comes before any `break` or `continue`.
    """
    inside = _with_lines(body)
    jumps = _with_lines(control) or inside
    if not jumps:
        return None
    depth = 1  # counted from the outermost frame
    while call := _call_at(jumps[0], depth):
        deeper = [chain for chain in inside if _call_at(chain, depth) == call]
        if len(deeper) < _MOST * len(inside) or any(_call_at(c, depth) != call for c in jumps):
            break
        inside = deeper
        depth += 1
    chains = [chain[-depth:] for chain in jumps if chain[-depth].line]
    if not chains:
        return None
    # A function can take lines from another file, through #include or #line.
    file = Counter(chain[0].file for chain in chains).most_common(1)[0][0]
    return min((chain for chain in chains if chain[0].file == file), key=lambda c: c[0].line)


def topmost(statement: Chain, body: Iterable[Chain | None], entry: Iterable[Chain | None]) -> Chain:
    """Where a loop starts that `locate` found at `statement`. `entry` starts each iteration.

    `do` and `for (;;)` have no instruction, so what was found is a test further down. They start
    with their body.
    """
    own, first = _beside(statement, body), _beside(statement, entry)
    top = statement
    if len(first) > _STRAYS and first[len(first) // 2][0].line < top[0].line:
        top = first[len(first) // 4]  # The very first may be a variable's.
    elif sum(chain[0].line < top[0].line for chain in own) < _ABOVE * len(own):
        return top
    for chain in reversed(own):
        if 0 < top[0].line - chain[0].line <= _MAX_GAP:
            top = chain
    return top


def _beside(statement: Chain, chains: Iterable[Chain | None]) -> list[Chain]:
    """Those that pass through the statement's frame, from there outwards, in order of line."""
    depth, file, callers = len(statement), statement[0].file, place(statement[1:])
    own = [
        inner
        for chain in _with_lines(chains)
        if len(inner := chain[-depth:]) == depth
        if inner[0].line and inner[0].file == file and place(inner[1:]) == callers
    ]
    return sorted(own, key=lambda chain: chain[0].line)


def place(chain: Chain) -> tuple[tuple[str | None, int], ...]:
    """A chain as a plain value."""
    return tuple([(frame.file, frame.line) for frame in chain])


def _with_lines(chains: Iterable[Chain | None]) -> list[Chain]:
    return [chain for chain in chains if chain and chain[0].line]


def _call_at(chain: Chain, depth: int) -> tuple[int, str | None] | None:
    """The line and callee of the inlined call that the frame at this depth makes."""
    return (chain[-depth].line, chain[-depth - 1].function) if len(chain) > depth else None
