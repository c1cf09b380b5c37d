"""Reading the code and lines of several runs, with little work for each further run."""

from __future__ import annotations

from cperf.model.listings import CoreListings, look_up_lines

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from cperf.model.parts import Function
    from cperf.model.values import Source


def sources_at(addresses: Mapping[Function, Sequence[int]]) -> dict[Function, list[Source | None]]:
    """It takes no listings, and one pass over each build, whose runs then share their Sources."""
    look_up_lines((function._listings, function._row, own) for function, own in addresses.items())
    return {
        function: list(map(function._listings.lines[function.binary._row].sources.get, own))
        for function, own in addresses.items()
    }


def copy_to_list(copies: Sequence[Function]) -> Function:
    """Of one function in several runs, the one whose listing is best taken.

    Each recording needs an objdump of its own, and a saved profile has code only for what is hot.
    """
    recorded = (each for each in copies if isinstance(each._listings, CoreListings))
    return next(recorded, None) or max(copies, key=lambda each: sum(each.samples.values()))
