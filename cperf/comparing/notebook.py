"""A Diff as Jupyter shows it."""

from __future__ import annotations

from cperf.base.text import amount, plural
from cperf.model.notebook import TOP, html_table, paragraph

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.comparing.statistics import Comparison

_HEADINGS = "base", "new", "change", "interval", "verdict", "binary", "function"


def changes_table(headline: str, event: str, changes: Sequence[tuple[Comparison, str, str]]) -> str:
    """Each change comes with the names of its binary and its function, the largest real first."""
    judged = [row for row in changes if not row[0].is_pooled]
    shown = judged[: max(TOP, sum(row[0].stands_out for row in judged))]
    rows = [
        [
            *(amount(event, mean) for mean in (change.base, change.new)),
            change.describe(), change.describe_interval(), change.verdict, binary, name,
        ]
        for change, binary, name in shown
    ]  # fmt: skip
    rest = len(changes) - len(shown)
    note = paragraph(f"Not shown: {plural(rest, 'function')} with no change that stands out.")
    return html_table(headline, _HEADINGS, rows, 4) + (note if rest else "")
