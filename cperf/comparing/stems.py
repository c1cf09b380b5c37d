"""A function's name without its types, which is all that debug information gives for some."""

from __future__ import annotations

import re
from functools import lru_cache

from cperf.comparing.keys import match_key

_ANONYMOUS = "(anonymous namespace)::"
_TOKEN = re.compile(r"\boperator ?(?:\(\)|[<>=-]+\*?)|->|[<>()]|(?:(?!\boperator|->)[^<>()])+|\w+")


@lru_cache(maxsize=1 << 16)
def stem(name: str) -> str:
    """`ns::List::add` for `void ns::List<int>::add(int) const`."""
    if name.isidentifier():
        return name
    name = re.sub(r"\{lambda at line \d+\}", "{lambda}", match_key(name).replace(_ANONYMOUS, ""))
    kept, depth = "", 0
    for token in _TOKEN.findall(name):
        depth += token in ("<", "(")
        kept += "" if depth else token
        depth = max(depth - (token in (">", ")")), 0)
    kept = re.sub(r"(?: const| volatile| &&?)+(?=::|$)", "", kept)
    kept = kept.replace("::::", "::").removesuffix("::")
    # Rust's <Type as Trait>::method is nothing without its types.
    return name if name.startswith("<") else re.split(r"(?<!operator) ", kept.strip())[-1]


def has_parameters(name: str) -> bool:
    return bool(re.search(r"(?<!\boperator\()\)[ a-z&]*$", match_key(name)))
