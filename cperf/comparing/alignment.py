"""Two builds' listings of one function, side by side, with like instructions on one row."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import zip_longest

from cperf.base.text import instruction_text
from cperf.code.flow import LABELLED, block_starts
from cperf.model.names import parent_name
from cperf.model.parts import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from cperf.comparing.changes import Change, Diff
    from cperf.model.parts import Function

# Distances to data, which change whenever anything moves.
_DISTANCE = re.compile(r"-?(?:0x)?[0-9a-f]+(?=\(%rip\))|(?<=\[rip[+-])0x[0-9a-f]+")
_LABEL_OFFSET = re.compile(r"\+0x[0-9a-f]+$")
_MAX_PAIRS = 1 << 30  # of lines to compare at once, at a bit of memory each


class Line:
    """An instruction with its mean cost in a run."""

    __slots__ = ("address", "block_cost", "cost", "heading", "text")

    def __init__(self, address: int, text: str) -> None:
        self.address = address
        self.text = text
        self.cost = 0.0
        self.block_cost: float | None = None  #: Set where a basic block starts.
        self.heading: str | None = None  #: Set where one of several clones starts.


class Row:
    __slots__ = ("base", "new", "same")

    def __init__(self, base: Line | None, new: Line | None, same: bool) -> None:
        self.base = base
        self.new = new
        self.same = same  #: Whether the two differ in nothing but addresses.


def prepare(changes: list[Change]) -> None:
    """Disassemble for all of these at once."""
    prepare_listings(
        copies[0]
        for change in changes
        for side in (change.base_functions, change.new_functions)
        for copies in _clones(side)
    )


def align(diff: Diff, change: Change) -> list[Row]:
    base = _lines(change.base_functions, change.event, len(diff.base))
    new = _lines(change.new_functions, change.event, len(diff.new))
    rows = []
    for old_part, new_part, old, fresh in _pieces(base, new, _shape):
        for old_rest, new_rest, *alike in _pieces(old_part, new_part, _mnemonic):
            rows += [Row(a, b, False) for a, b in zip_longest(old_rest, new_rest)]
            rows += [Row(alike[0], alike[1], False)] if alike[0] else []
        rows += [Row(old, fresh, True)] if old else []
    return rows


def _clones(functions: list[Function]) -> list[list[Function]]:
    """Each clone's copies from all runs, the one with the most samples first."""
    clones: dict[tuple[bool, str, int], list[Function]] = {}
    for function in sorted(functions, key=lambda each: -sum(each.samples.values())):
        key = ".cold" in function.name, function.name, function.size
        clones.setdefault(key, []).append(function)
    return [clones[key] for key in sorted(clones)]


def _lines(functions: list[Function], event: str, runs: int) -> list[Line]:
    clones = _clones(functions)
    lines = []
    for copies in clones:
        shown = copies[0]
        hits = [
            (shown.address + address - copy.address, period.get(event, 0))
            for copy in copies
            for sampled in [copy.sampled]
            for address, period in zip(sampled.addresses, sampled.period, strict=True)
        ]
        instructions = shown.instructions
        if instructions[0].text is None:
            own = [Line(address, instruction_text(None)) for address in sorted(dict(hits))]
            starts = [0]
        else:
            own = [Line(each.address, instruction_text(each.text)) for each in instructions]
            starts = sorted(block_starts([i.address for i in own], [i.text for i in own]))
        addresses = [line.address for line in own]
        for address, period in hits:
            own[max(bisect_right(addresses, address) - 1, 0)].cost += period / runs
        for start, end in zip(starts, [*starts[1:], len(own)], strict=True):
            own[start].block_cost = sum(line.cost for line in own[start:end])
        if len(clones) > 1 or shown.name != parent_name(shown.name):
            own[0].heading = shown.name
        lines += own
    return lines


def _shape(line: Line) -> str:
    """The text without what moves: addresses, and offsets from labels."""
    if " <" not in line.text:
        return " ".join(line.text.split())
    text = LABELLED.sub(lambda found: _label(found[2]), _DISTANCE.sub("", line.text))
    return " ".join(text.split())


def _label(label: str) -> str:
    name = parent_name(_LABEL_OFFSET.sub("", label))
    return "sub_" if name.startswith("sub_") else name


def _mnemonic(line: Line) -> str:
    return line.text.partition(" ")[0]


def _pieces(
    base: list[Line], new: list[Line], key: Callable[[Line], str]
) -> Iterator[tuple[list[Line], list[Line], Line | None, Line | None]]:
    """Each pair of matching lines, after the lines before it that have no match. Last, the rest."""
    old_at = new_at = 0
    for old, fresh in _common(list(map(key, base)), list(map(key, new))) if base and new else ():
        yield base[old_at:old], new[new_at:fresh], base[old], new[fresh]
        old_at, new_at = old + 1, fresh + 1
    yield base[old_at:], new[new_at:], None, None


def _common(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The positions of a longest common subsequence.

    It keeps each row of the usual table as one integer, in which a bit is 0 where the length grows.
    So the time doesn't depend on how repetitive the code is, and unrolled loops are.
    """
    if old == new:
        return [(position, position) for position in range(len(old))]
    if len(old) * len(new) > _MAX_PAIRS:
        i, j = len(old) // 2, len(new) // 2
        return _common(old[:i], new[:j]) + [(i + a, j + b) for a, b in _common(old[i:], new[j:])]
    places: dict[str, int] = {}
    for position, key in enumerate(new):
        places[key] = places.get(key, 0) | 1 << position
    rows = [(1 << len(new)) - 1]
    for key in old:
        matched = rows[-1] & places.get(key, 0)
        rows.append(((rows[-1] + matched) | (rows[-1] - matched)) & rows[0])
    pairs = []
    i, j = len(old), len(new)
    while i and j:
        if old[i - 1] == new[j - 1]:
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif rows[i] >> (j - 1) & 1:
            j -= 1
        else:
            i -= 1
    return pairs[::-1]
