"""Control flow, as far as a listing's text shows it: jumps, their arrows, and basic blocks."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.model.parts import Instruction

MAX_LANES = 8

#: An address that objdump labelled, as in `jne 1234 <main+0x14>`.
LABELLED = re.compile(r"(?<=[\s,(])(?:0x)?([0-9a-f]+) <(.*)>")
# The same, unless a comment starts first. The pattern never has to go back far.
_OPERAND = re.compile(r"(?:[^<#@;/]*#(?=\S))*[^<#@;/]*[\s,(](?:0x)?([0-9a-f]+) <")
# What may name an address in its own function without jumping there, on any architecture.
_NOT_A_JUMP = re.compile(
    r"\s*(?:(?:bnd|notrack|addr32)\s+)?"
    r"(?:call|blx?\s|bcl\s|jal\s|brasl?\s|adr|v?ldr|prfm|mov|lea|push|\w+rl\s)"
)
# Returns and indirect jumps. PowerPC's blr returns, and AArch64's, which has an operand, calls.
_LEAVES = re.compile(
    r"\s*(?:(?:bnd|notrack|repz?)\s+)?"
    r"(?:ret|jmp|ud2|b\s|j\s|jg\s|br\s|bx\s|jr\s|tb[bh]\s|blr\s*$|bctr\s*$|(?:pop|ldm).*\bpc\})"
)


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


def jumps(instructions: Sequence[Instruction]) -> list[Arrow]:
    """The jumps that stay inside the listing."""
    positions = {instruction.address: index for index, instruction in enumerate(instructions)}
    return [
        Arrow(index, positions[target])
        for index, instruction in enumerate(instructions)
        if (text := instruction.text)
        and " <" in text
        and (target := target_of(text)) in positions
        and not _NOT_A_JUMP.match(text)
    ]


def arrows(instructions: Sequence[Instruction]) -> list[Arrow]:
    """The jumps, in lanes. Short ones choose first, and those to one target may share a lane."""
    found = jumps(instructions)
    taken = [bytearray(len(instructions)) for _ in range(MAX_LANES)]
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


def block_starts(instructions: Sequence[Instruction]) -> set[int]:
    """The positions at which a basic block starts. Calls don't end one."""
    starts = {0}
    for arrow in jumps(instructions):
        starts.update((arrow.target, arrow.source + 1))
    for index, instruction in enumerate(instructions):
        text = instruction.text or ""
        if _LEAVES.match(text) or (target_of(text) and not _NOT_A_JUMP.match(text)):
            starts.add(index + 1)
    return {start for start in starts if start < len(instructions)}
