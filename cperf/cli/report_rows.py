"""What the rows of `report`'s tables say besides their figures."""

from __future__ import annotations

from cperf.base.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from cperf.model.tables import Counted

    #: The headings of the columns of text, all that may get a row, and what makes an event's row.
    Layout = tuple[list[str], Sequence[Counted], Callable[[Any, str], "Row"]]


class Row:
    """The cells that follow a row's figures, its source text, and lines to go under it."""

    def __init__(self, cells: list[str], source: str = "", notes: Sequence[str] = ()) -> None:
        self.cells = list(map(printable, cells))
        self.source = source
        self.notes = notes
