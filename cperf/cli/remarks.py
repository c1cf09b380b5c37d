"""--remarks: how a compiler's remarks are shown."""

from __future__ import annotations

from cperf.base.text import plural
from cperf.model.remarks import sentences

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.code.remarks import Remark

_MAX_SHOWN = 5


def remark_lines(remarks: Sequence[Remark]) -> list[str]:
    lines = sentences(remarks)
    if len(lines) > _MAX_SHOWN + 1:
        more = plural(len(lines) - _MAX_SHOWN, "more remark")
        lines[_MAX_SHOWN:] = [f"({more}, which `report --format json` has)"]
    return lines
