"""Control flow, as far as a listing's text shows it: jumps, their arrows, and basic blocks."""

from __future__ import annotations

import re

from cperf.code.architectures import BRANCH, CALL, DATA, JUMP, MAYBE_CALL, PADDING
from cperf.code.instructions import architecture_of, control_rows, jump_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.code.instructions import Texts

MAX_LANES = 8

#: An address that objdump labelled, as in `jne 1234 <main+0x14>`.
LABELLED = re.compile(r"(?<=[\s,(])(?:0x)?([0-9a-f]+) <(.*)>")
# The same, unless a comment starts first. The pattern never has to go back far.
_OPERAND = re.compile(r"(?:[^<#@;/]*#(?=\S))*[^<#@;/]*[\s,(](?:0x)?([0-9a-f]+) <")
_NAMELESS = re.compile(r"\b(?:0x)?([0-9a-f]+) <sub_([0-9a-f]+)(?:\+0x([0-9a-f]+))?>")


class Arrow:
    """A jump between two positions in a listing. Lane 0 is nearest the code; None has no room."""

    __slots__ = ("lane", "source", "target")

    def __init__(self, source: int, target: int) -> None:
        self.source = source
        self.target = target
        self.lane: int | None = None


def target_of(text: str | None) -> int | None:
    """The labelled address in an instruction's operands, if there is one."""
    if text is None or " <" not in text:
        return None
    found = _OPERAND.match(text)
    return int(found[1], 16) if found else None


def leads_to_nameless(text: str) -> bool:
    """Whether its label is of code that has no symbol, and is named after where it starts."""
    found = _NAMELESS.search(text) if "<sub_" in text else None
    return found is not None and int(found[1], 16) == int(found[2], 16) + int(found[3] or "0", 16)


def jumps(addresses: Sequence[int], texts: Texts, family: str | None = None) -> list[Arrow]:
    """The jumps that stay inside the listing."""
    positions = {address: row for row, address in enumerate(addresses)}
    return [
        Arrow(row, positions[target])
        for row, meaning, operands in control_rows(architecture_of(family, texts), texts)
        if meaning in (JUMP, BRANCH) and (target := jump_target(operands)) in positions
    ]


def arrows(addresses: Sequence[int], texts: Texts, family: str | None = None) -> list[Arrow]:
    """The jumps, in lanes. Short ones choose first, and those to one target may share a lane."""
    found = jumps(addresses, texts, family)
    taken = [bytearray(len(texts)) for _ in range(MAX_LANES)]
    reach: dict[tuple[int, int], tuple[int, int]] = {}  # of the arrows to a target in a lane
    for arrow in sorted(found, key=lambda arrow: abs(arrow.target - arrow.source)):
        source, target = arrow.source, arrow.target
        low, high = (source, target + 1) if source < target else (target, source + 1)
        for lane, cells in enumerate(taken):
            if cells[source] and (lane, target) not in reach:
                continue
            start, end = reach.get((lane, target)) or (target, target)
            if cells.find(1, low, start) < 0 and cells.find(1, end, high) < 0:
                cells[low:high] = b"\1" * (high - low)
                reach[lane, target] = min(low, start), max(high, end)
                arrow.lane = lane
                break
    return found


def block_starts(addresses: Sequence[int], texts: Texts, family: str | None = None) -> set[int]:
    """The positions at which a basic block starts. Calls don't end one."""
    positions: dict[int | None, int] = {address: row for row, address in enumerate(addresses)}
    starts = {0}
    for row, meaning, operands in control_rows(architecture_of(family, texts), texts):
        if meaning not in (CALL, MAYBE_CALL, PADDING, DATA):
            starts.add(row + 1)
        if meaning in (JUMP, BRANCH):
            starts.add(positions.get(jump_target(operands), 0))
    return starts - {len(texts)}
