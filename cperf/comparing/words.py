"""Words that the sentences of diffs and suites share."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

#: The two builds. A `side` is an index into this, and into any other pair.
SIDES = "base", "new"


def listed(names: Sequence[str], most: int = 3) -> str:
    """`a, b and c`, or `a, b, c and 5 more`."""
    words = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else names
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)
