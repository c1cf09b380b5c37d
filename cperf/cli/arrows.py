"""Drawing the arrows of a listing's jumps."""

from __future__ import annotations

import codecs

from cperf.code import flow

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_GOES_UP, _GOES_DOWN, _ARRIVES = 16, 17, 18
_BOX = " │││─┘┐┤─└┌├─┴┬┼↑↓►"  # by the sum of the directions that a cell joins, then those three
_PASSING = "".join("│" if cell & _UP and cell < _GOES_UP else " " for cell in range(len(_BOX)))
_ADD_VERTICAL, _ADD_HORIZONTAL = (
    bytes(cell | added for cell in range(256)) for added in (_UP | _DOWN, _LEFT | _RIGHT)
)


class Margin:
    def __init__(
        self, addresses: Sequence[int], texts: Sequence[str | None], arch: str | None
    ) -> None:
        self._rows = len(texts)
        self._cells = _arrow_cells(flow.arrows(addresses, texts, arch), self._rows)

    def beside(self) -> list[str]:
        """What goes before each instruction."""
        return _draw(self._cells, _BOX, self._rows)

    def above(self) -> list[str]:
        """What goes before a line that is put in above each: only the arrows that pass it."""
        return _draw(self._cells, _PASSING, self._rows)


def _arrow_cells(arrows: list[flow.Arrow], rows: int) -> bytearray:
    """Row after row: a cell for each lane, and one for the arrows' tips."""
    width = max((arrow.lane + 2 for arrow in arrows if arrow.lane is not None), default=1)
    cells = bytearray(width * rows)
    for arrow in arrows:
        tip = (arrow.source + 1) * width - 1
        if arrow.lane is None:
            cells[tip] = _GOES_UP if arrow.target < arrow.source else _GOES_DOWN
            continue
        cells[tip] = _LEFT | _RIGHT
        top, bottom = sorted(
            (row + 1) * width - 2 - arrow.lane for row in (arrow.source, arrow.target)
        )
        between = slice(top + width, bottom, width)
        cells[between] = cells[between].translate(_ADD_VERTICAL)
        for corner, turn in (top, _DOWN), (bottom, _UP):
            cells[corner] |= _RIGHT if top == bottom else _RIGHT | turn
            inside = slice(corner + 1, corner + 1 + arrow.lane)
            cells[inside] = cells[inside].translate(_ADD_HORIZONTAL)
    for arrow in arrows:
        cells[(arrow.target + 1) * width - 1] = _ARRIVES
    return cells


def _draw(cells: bytearray, characters: str, rows: int) -> list[str]:
    text = codecs.charmap_decode(cells, "strict", characters)[0]
    width = len(text) // max(rows, 1) or 1
    return [text[start : start + width] for start in range(0, len(text), width)]
