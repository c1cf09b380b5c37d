"""A function's control-flow graph, from its listing.

A listing doesn't say where an indirect jump goes, or whether a call returns. Both are inferred so
that a wrong guess is unlikely to make a cycle that the code doesn't have.
"""

from __future__ import annotations

import re
from bisect import bisect_right

from cperf.code.architectures import (
    BRANCH,
    CALL,
    DATA,
    INDIRECT,
    JUMP,
    MAYBE_CALL,
    MAYBE_INDIRECT,
    PADDING,
    RETURN,
)
from cperf.code.cases import attach_cases
from cperf.code.instructions import callee, control_rows, jump_target
from cperf.code.paths import may_lead, postorder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.code.architectures import Architecture
    from cperf.code.instructions import Texts

_NEVER_RETURNS = re.compile(
    r"(?:abort|_?exit|_Exit|quick_exit|pthread_exit|_*(?:sig)?longjmp(?:_chk)?"
    r"|__assert\w*|__\w*_fail(?:_local)?|_Unwind_Resume|__cxa_(?:re)?throw\w*|__cxa_bad_\w+"
    r"|__clang_call_terminate|__[au]b?san_\w+_abort)$|std::(?:\w+::)?(?:__throw_|terminate\b)"
    r"|core::panicking::|(?:core|alloc)::[\w:]*(?:_fail|_failed|handle_\w*error)\b"
    r"|runtime\.(?:panic|goPanic|gopanic|throw|fatal|morestack)"
)
_SOUNDS_FINAL = re.compile(r"err\b|error|panic|abort|fail|fatal|throw|raise|die\b|exit|unreachable")
_MAX_INSTRUCTION_SIZE = 16
_LOOK_BACK = 8  # instructions before an indirect jump


class Graph:
    """Block b has the rows from `starts[b]` up to `starts[b + 1]`, and block 0 is the entry.

    Where computed gotos share their targets, a block with no rows stands between them.
    """

    def __init__(self, addresses: Sequence[int], texts: Texts, architecture: Architecture) -> None:
        self._texts = texts
        #: The meaning of each row that a `flow` rule fits.
        self.meanings: dict[int, int] = {}
        #: The rows of the computed gotos that lead to each block without rows.
        self.gotos: dict[int, list[int]] = {}
        self._targets: dict[int, int] = {}  # the row that a row jumps to
        self._calls: list[int] = []
        self._stops: set[int] = set()  # rows after which the next one doesn't run
        ends = self._read_rows(addresses, architecture)
        self._jumped_to = set(self._targets.values())
        self._stop_at_final_calls(addresses)
        self._split(ends)
        if dispatches := self._dispatches(architecture):
            self._attach_cases(dispatches)
        self._drop_doubtful_returns()

    def rows(self, block: int) -> range:
        return range(self.starts[block], self.starts[block + 1])

    def _block_of(self, row: int) -> int:
        return bisect_right(self.starts, row) - 1

    def _read_rows(self, addresses: Sequence[int], architecture: Architecture) -> list[int]:
        """Returns the rows that end a block."""
        positions: dict[int | None, int] = dict(zip(addresses, range(len(addresses)), strict=True))
        meanings, targets, ends = self.meanings, self._targets, []
        for row, meaning, operands in control_rows(architecture, self._texts):
            meanings[row] = meaning
            if meaning in (BRANCH, JUMP):
                if (target := positions.get(jump_target(operands))) is not None:
                    targets[row] = target
            elif meaning == CALL:
                if positions.get(jump_target(operands)) == row + 1:
                    del meanings[row]  # It only reads the program counter.
                else:
                    self._calls.append(row)
                continue
            elif meaning in (PADDING, MAYBE_CALL):
                continue
            ends.append(row)
            if meaning in (JUMP, RETURN, INDIRECT, DATA):
                self._stops.add(row)
        return ends

    def _next_code(self, row: int) -> int:
        """The first row after this one that is jumped to, or is neither padding nor data."""
        row += 1
        while self.meanings.get(row) in (PADDING, DATA) and row not in self._jumped_to:
            row += 1
        return row

    def _label(self, row: int) -> str:
        return (self._texts[row] or "").partition(" <")[2]

    def _callee(self, row: int) -> str:
        return callee(self._texts[row] or "") or ""

    def _stop_at_final_calls(self, addresses: Sequence[int]) -> None:
        """A callee is known not to return by its name, or because a call to it ends the code."""
        calls: dict[str, list[int]] = {}
        for row in self._calls:
            calls.setdefault(self._label(row), []).append(row)
        end = len(addresses)
        for label, rows in calls.items():
            last = [
                row
                for row in rows
                if self._next_code(row) == end
                or not 0 < addresses[row + 1] - addresses[row] <= _MAX_INSTRUCTION_SIZE
            ]
            is_final = label and (last or _NEVER_RETURNS.match(self._callee(rows[0])))
            self._stops.update(rows if is_final else last)

    def _split(self, ends: list[int]) -> None:
        size, stops, targets, meanings = len(self._texts), self._stops, self._targets, self.meanings
        starts = {0, size, *self._jumped_to, *[row + 1 for row in (*ends, *stops)]}
        self._fillers = fillers = set[int]()  # the first rows of blocks that never run
        for row in sorted(stops):
            if row not in fillers and meanings.get(row + 1) in (PADDING, DATA):
                code = self._next_code(row)
                starts.add(code)
                fillers.update(range(row + 1, code))
        self.starts = sorted(starts)
        blocks = {start: block for block, start in enumerate(self.starts)}
        self.successors: list[list[int]] = []
        for following, end in enumerate(self.starts[1:], 1):
            last = end - 1
            found = [] if last in stops or last in fillers or end == size else [following]
            if last in targets:
                found.append(blocks[targets[last]])
            self.successors.append(found)

    def _dispatches(self, architecture: Architecture) -> dict[int, int]:
        """For each block that ends in a jump through a table, the block that gets its targets."""
        dispatches = {}
        by_table: dict[str, list[int]] = {}
        for row in [row for row, m in self.meanings.items() if m in (INDIRECT, MAYBE_INDIRECT)]:
            block = self._block_of(row)
            before = self._texts[max(self.starts[block], row - _LOOK_BACK) : row + 1]
            lines = "\n".join([text.rstrip() for text in before if text])
            if re.search(architecture.switch, lines):
                dispatches[block] = block
            elif not re.search(architecture.epilogue, lines):
                dispatches[block] = block
                # Code at a fixed address names its table, as in `jmp *0x402010(,%rax,8)`.
                table = "".join(re.findall(r"0x\w{5,}(?=\(,)|\b\d{6,}(?=\(,)", lines)[-1:])
                by_table.setdefault(table, []).append(block)
        for blocks in by_table.values():
            if len(blocks) > 1:
                shared = len(self.successors)
                self.successors.append([])
                self.starts.append(len(self._texts))
                self.gotos[shared] = [self.starts[block + 1] - 1 for block in blocks]
                for block in blocks:
                    dispatches[block] = shared
                    self.successors[block].append(shared)
        return dispatches

    def _attach_cases(self, dispatches: dict[int, int]) -> None:
        fillers = {block for block, start in enumerate(self.starts) if start in self._fillers}
        catches = {self._block_of(row) for row in self._calls if "begin_catch" in self._label(row)}
        attach_cases(self.successors, dispatches, fillers | catches)

    def _drop_doubtful_returns(self) -> None:
        """Compilers put calls that never return out of the way, with unrelated code after them.

        So where a call is placed or named like one, and jumps lead to the code after it, it isn't
        taken to return if that alone would close a loop.
        """
        successors, starts = self.successors, self.starts
        jumped_back_to = {target for row, target in self._targets.items() if target <= row}
        doubtful = []
        for row in self._calls:
            if row in self._stops or (after := self._next_code(row)) not in self._jumped_to:
                continue
            block = self._block_of(row)
            is_fallen_into = block == 0 or block in successors[block - 1][:1]
            is_aside = not is_fallen_into and starts[block] not in jumped_back_to
            if is_aside or _SOUNDS_FINAL.search(self._label(row).lower()):
                doubtful.append((block, self._block_of(after)))
                successors[block] = []
        if not doubtful:
            return
        ranks, headers = postorder(successors)
        for block, after in doubtful:
            if after in headers or not may_lead(successors, ranks, after, block):
                successors[block] = [block + 1]
