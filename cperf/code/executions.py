"""How often each instruction of a listing ran, from the straight runs between recorded branches.

A run counts only if the code allows it: it starts and ends at instructions, passes none that always
branches, and ends in one that can go where the recording says it went.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from cperf.code.architectures import (
    BRANCH,
    CALL,
    DATA,
    INDIRECT,
    JUMP,
    MAYBE_CALL,
    MAYBE_INDIRECT,
    MAYBE_RETURN,
    PADDING,
    RETURN,
)
from cperf.code.instructions import architecture_of, control_rows, jump_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from cperf.code.instructions import Texts

# Where a branch's other end is.
SAME_FUNCTION, OTHER_FUNCTION, OTHER_MODE = range(3)
#: In place of a row: the function's caller.
CALLER = -1

_SYSTEM_CALL = r"\s*(?:syscall|sysenter|int|svc|ecall|scv?)\b"
_LAST_ENTRY_ROW = 2  # On ppc64le, calls skip two instructions.


class Run(NamedTuple):
    """The code from `start` to `end` ran between a branch from `source` and one to `target`."""

    source: tuple[int, int]  #: Where it is, and its address.
    start: int
    end: int
    target: tuple[int, int]
    # The rest is as in cperf_run_counts.
    times: int
    timed: int
    cycles: int
    older: int
    repeats: int
    gaps: int


class Executions:
    """What the recorded windows saw of one function. All goes by the rows of its listing."""

    def __init__(
        self, addresses: Sequence[int], texts: Texts, family: str | None, runs: Iterable[Run]
    ) -> None:
        self._texts = texts
        self._rows = rows = {address: row for row, address in enumerate(addresses)}
        control = list(control_rows(architecture_of(family, texts), texts))
        self._meanings = {row: meaning for row, meaning, _ in control}
        self._targets = {
            row: jump_target(operands)
            for row, meaning, operands in control
            if meaning in (JUMP, BRANCH) or (meaning in (CALL, MAYBE_CALL) and "<" in operands)
        }
        stops = [row for row in self._meanings if self._always_branches(row)]

        self.runs: list[tuple[int, int, Run]] = []  #: Each with its first and last row.
        self.ended: Counter[int] = Counter()  #: How many runs end at a row.
        misfits = 0
        for run in runs:
            first, last = rows.get(run.start), rows.get(run.end)
            if first is None or last is None or first > last:
                misfits += run.times
            elif self._is_interrupted(run, first, last):
                continue
            elif bisect_left(stops, first) < bisect_left(stops, last) or not self._fits(run, last):
                misfits += run.times
            else:
                self.runs.append((first, last, run))
                self.ended[last] += run.times
        #: If most runs don't fit, this isn't the code that ran, or branches were left out.
        self.is_sound = misfits <= self.ended.total()
        steps = [0] * (len(texts) + 1)
        for first, last, run in self.runs:
            steps[first] += run.times
            steps[last + 1] -= run.times
        self.counts = list(accumulate(steps[:-1]))

    def taken(self, row: int) -> float | None:
        """For a jump that ran, the share of times that it was taken."""
        is_jump = self.is_conditional(row) or self._meanings.get(row) in (JUMP, INDIRECT)
        return self.ended[row] / self.counts[row] if is_jump and self.counts[row] else None

    def describe_taken(self, row: int) -> str:
        """For a conditional jump, the same as text. Only never and always are 0% and 100%."""
        share = self.taken(row) if self.is_conditional(row) else None
        if share is None:
            return ""
        return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"

    def is_conditional(self, row: int) -> bool:
        return self._meanings.get(row) in (BRANCH, MAYBE_CALL, MAYBE_INDIRECT, MAYBE_RETURN)

    def edges(self, targets: Sequence[int]) -> Iterator[tuple[int, int, Run]]:
        """Each jump, and each step to one of these sorted rows: from where, to where, in which run.

        The function's caller is at CALLER.
        """
        for first, last, run in self.runs:
            if (source := self._came_from(run, first)) is not None:
                yield source, first, run
            for row in targets[bisect_right(targets, first) : bisect_right(targets, last)]:
                yield row - 1, row, run

    def _always_branches(self, row: int) -> bool:
        if self._meanings[row] != CALL:
            return self._meanings[row] in (JUMP, INDIRECT, RETURN, DATA)
        # Processors may not record a call that only reads the program counter. The kernel turns
        # its calls for tracing into no-ops.
        is_to_next = self._rows.get(self._targets.get(row) or -1) == row + 1
        return not is_to_next and "<__fentry__>" not in (self._texts[row] or "")

    def _is_system_call(self, row: int) -> bool:
        return row >= 0 and re.match(_SYSTEM_CALL, self._texts[row] or "") is not None

    def _is_interrupted(self, run: Run, first: int, last: int) -> bool:
        return (run.source[0] == OTHER_MODE and not self._is_system_call(first - 1)) or (
            run.target[0] == OTHER_MODE and not self._is_system_call(last)
        )

    def _fits(self, run: Run, last: int) -> bool:
        where, address = run.target
        # Where a jump leaves the function, the code may have been patched or moved since.
        if (target := self._targets.get(last)) in self._rows:
            return where == SAME_FUNCTION and address == target
        if target is not None:
            return where != SAME_FUNCTION
        return where == OTHER_MODE or self._meanings.get(last) not in (None, PADDING, DATA)

    def _came_from(self, run: Run, first: int) -> int | None:
        where, address = run.source
        row = self._rows.get(address) if where == SAME_FUNCTION else None
        if row is not None and self._meanings.get(row) in (JUMP, BRANCH, INDIRECT, MAYBE_INDIRECT):
            return row
        if where == OTHER_MODE or self._meanings.get(first - 1) in (CALL, MAYBE_CALL):
            return first - 1  # For the function's own flow, a call just goes on.
        return CALLER if first <= _LAST_ENTRY_ROW else None
