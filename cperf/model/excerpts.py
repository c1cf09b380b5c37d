"""The part of a long listing that is worth reading."""

from __future__ import annotations

from cperf.code.flow import block_starts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.model.parts import Function

_CONTEXT = 2  # instructions
MAX_WHOLE = 100  #: A longer loop, such as an interpreter's, or block is shown only in parts.


def near_samples(function: Function, rows: Sequence[int], sampled: set[int]) -> list[int]:
    """Of these rows, those in or next to the loops and basic blocks that have a sampled row."""
    listing = function.listing
    starts = sorted(block_starts(listing.addresses, listing.texts, listing.arch))
    blocks = map(range, starts, [*starts[1:], listing.size])
    kept = set(sampled)
    for part in *blocks, *(loop.code.rows for loop in function.loops):
        if len(part) <= MAX_WHOLE and not sampled.isdisjoint(part):
            kept.update(part)
    kept = {row + step for row in kept for step in range(-_CONTEXT, _CONTEXT + 1)}
    # A gap of one row would take a line too.
    return [row for row in rows if row in kept or {row - 1, row + 1} <= kept]
