"""--remarks: how a compiler's remarks are shown."""

from __future__ import annotations

import os

from cperf.base.text import plural, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.code.remarks import Remark

_MAX_SHOWN = 5


def remark_lines(remarks: Sequence[Remark]) -> list[str]:
    lines = [printable(_worded(remark)) for remark in remarks]
    if len(lines) > _MAX_SHOWN + 1:
        more = plural(len(lines) - _MAX_SHOWN, "more remark")
        lines[_MAX_SHOWN:] = [f"({more}, which `report --format json` has)"]
    return lines


def _worded(remark: Remark) -> str:
    if remark.kind == "not inlined":
        return f"{remark.kind} at {os.path.basename(remark.file)}:{remark.line}: {remark.text}"
    return remark.text if remark.kind in remark.text else f"{remark.kind}: {remark.text}"
