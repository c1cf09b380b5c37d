"""The source lines of chosen addresses, in functions of any profiles."""

from __future__ import annotations

from cperf.model.listings import look_up_lines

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
