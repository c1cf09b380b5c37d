"""A function's name without its types, which is all that debug information gives for some."""

from __future__ import annotations

import re
from functools import lru_cache

from cperf.base.short_names import without_types
from cperf.comparing.keys import match_key


@lru_cache(maxsize=1 << 16)
def stem(name: str) -> str:
    """`ns::List::add` for `void ns::List<int>::add(int) const`."""
    return without_types(re.sub(r"\{lambda at line \d+\}", "{lambda}", match_key(name)))


def has_parameters(name: str) -> bool:
    return bool(re.search(r"(?<!\boperator\()\)[ a-z&]*$", match_key(name)))
