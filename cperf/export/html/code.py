"""Which functions' code a page has room for, and how it stores addresses."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise
from typing import TypeVar

#: Bytes of machine code in a page: some 75,000 x86-64 instructions, which take about 1 MB.
CODE_BUDGET = 320_000

_T = TypeVar("_T")


def within_budget(candidates: Iterable[tuple[_T, int, bool]]) -> list[_T]:
    """Of (item, size, is_hot), all that are hot, and then the others in turn where they fit."""
    chosen = []
    room = CODE_BUDGET
    for item, size, is_hot in sorted(candidates, key=lambda candidate: not candidate[2]):
        if is_hot or size <= room:
            chosen.append(item)
            room -= size
    return chosen


def address_steps(addresses: Iterable[int]) -> str:
    """Each one's distance from the last, modulo 2**64. In hex, as JSON's numbers have 53 bits."""
    return " ".join([f"{(b - a) % 2**64:x}" for a, b in pairwise([0, *addresses])])
