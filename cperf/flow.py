"""Control flow, as far as a listing's text shows it: jumps, their arrows, and basic blocks."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.model import Instruction

MAX_LANES = 8

#: An address that objdump labelled, as in `jne 1234 <main+0x14>`.
LABELLED = re.compile(r"(?<=[\s,(])(?:0x)?([0-9a-f]+) <(.*)>")
_COMMENT = re.compile(r"\s(?:[#@;]\s|//)")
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
    found = LABELLED.search(text)
    return int(found[1], 16) if found and not _COMMENT.search(text, 1, found.start()) else None


def jumps(instructions: Sequence[Instruction]) -> list[Arrow]:
    """The jumps that stay inside the listing."""
    positions = {instruction.address: index for index, instruction in enumerate(instructions)}
    found = []
    for index, instruction in enumerate(instructions):
        target = target_of(instruction.text)
        if target in positions and not _NOT_A_JUMP.match(instruction.text or ""):
            found.append(Arrow(index, positions[target]))
    return found


def arrows(instructions: Sequence[Instruction]) -> list[Arrow]:
    """The jumps, in lanes. Short ones choose first, and those to one target may share a lane."""
    found = jumps(instructions)
    taken = [0] * MAX_LANES  # a bit for each position
    taken_for: dict[tuple[int, int], int] = {}
    for arrow in sorted(found, key=lambda arrow: abs(arrow.target - arrow.source)):
        low, high = sorted((arrow.source, arrow.target))
        span = (2 << high) - (1 << low)
        for lane in range(MAX_LANES):
            shared = taken_for.get((lane, arrow.target), 0)
            if span & taken[lane] == span & shared:
                taken[lane] |= span
                taken_for[lane, arrow.target] = shared | span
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
