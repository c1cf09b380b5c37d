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
from cperf.code.paths import ForwardPaths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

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
# x86 code at a fixed address names its table, as in `jmp *0x402010(,%rax,8)`. LLVM's is decimal.
_TABLE_ADDRESS = re.compile(r"\b\w{7,}(?=\(,)")
_MAX_INSTRUCTION_SIZE = 16
_MAX_ROUNDS = 5
_LOOK_BACK = 8  # instructions before an indirect jump


class Graph:
    """Block b has the rows from `starts[b]` up to `starts[b + 1]`, and block 0 is the entry.

    Where computed gotos share their targets, a block with no rows stands between them.
    """

    def __init__(self, addresses: Sequence[int], texts: Texts, architecture: Architecture) -> None:
        self._texts = texts
        #: The meaning of each row that a `flow` rule fits.
        self.meanings: dict[int, int] = {}
        self.gotos: set[int] = set()  #: The blocks that computed gotos share.
        self._targets: dict[int, int] = {}  # the row that a row jumps to
        self._calls: list[int] = []
        self._stops: set[int] = set()  # rows after which the next one doesn't run
        ends = self._read_rows(addresses, architecture)
        self._jumped_to: dict[int, list[int]] = {}  # and from where, in order
        for row, target in self._targets.items():
            self._jumped_to.setdefault(target, []).append(row)
        self._stop_at_final_calls(addresses)
        self._split(ends)
        if dispatches := self._dispatches(architecture):
            self._attach_cases(dispatches)
        self._drop_doubtful_returns()

    def rows(self, block: int) -> range:
        return range(self.starts[block], self.starts[block + 1])

    def block_of(self, row: int) -> int:
        return bisect_right(self.starts, row) - 1

    def flow_order(self) -> list[int]:
        """For each row, a number that grows along any path that doesn't go round a loop."""
        ranks = ForwardPaths(self.successors).ranks
        return [-rank for block, rank in enumerate(ranks) for _ in self.rows(block)]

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
        self._fillers = fillers = set[int]()  # padding and data that never run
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
        switches: list[int] = []
        by_table: dict[str, dict[int, str]] = {}  # the other jumps' blocks, with their last lines
        for row in [row for row, m in self.meanings.items() if m in (INDIRECT, MAYBE_INDIRECT)]:
            block = self.block_of(row)
            before = self._texts[max(self.starts[block], row - _LOOK_BACK) : row + 1]
            lines = "\n".join([text.rstrip() for text in before if text])
            if re.search(architecture.switch, lines):
                switches.append(block)
            elif not re.search(architecture.epilogue, lines):
                table = "".join(_TABLE_ADDRESS.findall(lines)[-1:])
                by_table.setdefault(table, {})[block] = lines
        groups = []
        for table, blocks in by_table.items():
            indexed = [b for b, lines in blocks.items() if re.search(architecture.indexed, lines)]
            if (table and len(blocks) == 1) or all(map(self._follows_a_test, indexed or blocks)):
                switches += indexed or blocks
            else:
                groups.append((blocks, indexed))
        dispatches = {block: block for block in switches}
        for blocks, indexed in groups:
            # The cases of a switch may end in tail calls, which need no epilogue in a leaf.
            if indexed or not switches:
                dispatches |= dict.fromkeys(blocks, self._share_targets(blocks))
        return dict(sorted(dispatches.items()))

    def _share_targets(self, blocks: Iterable[int]) -> int:
        shared = len(self.successors)
        self.successors.append([])
        self.starts.append(len(self._texts))
        self.gotos.add(shared)
        for block in blocks:
            self.successors[block].append(shared)
        return shared

    def _follows_a_test(self, block: int) -> bool:
        """Whether only a conditional jump leads there, as the range check of a `switch` does."""
        start = self.starts[block]
        sources = self._jumped_to.get(start, [])
        if self._is_fallen_into(block):
            sources = [*sources[:2], start - 1]
        return len(sources) == 1 and self.meanings.get(sources[0]) == BRANCH

    def _is_fallen_into(self, block: int) -> bool:
        return block == 0 or block in self.successors[block - 1][:1]

    def _attach_cases(self, dispatches: dict[int, int]) -> None:
        fillers = {block for block, start in enumerate(self.starts) if start in self._fillers}
        catches = {self.block_of(row) for row in self._calls if "begin_catch" in self._label(row)}
        attach_cases(self.successors, dispatches, fillers | catches)

    def _drop_doubtful_returns(self) -> None:
        """Compilers put calls that never return out of the way, with unrelated code after them.

        So where a call is placed or named like one, and jumps lead to the code after it, it isn't
        taken to return if that alone would close a loop.
        """
        aside, named = {}, {}  # the block after each such call's
        for row in self._calls:
            if row not in self._stops and (after := self._next_code(row)) in self._jumped_to:
                block = self.block_of(row)
                if not self.successors[block]:  # Data follows.
                    continue
                if _SOUNDS_FINAL.search(self._label(row).lower()):
                    named[block] = self.block_of(after)
                elif self._is_aside(block, after):
                    aside[block] = self.block_of(after)
        for block in *aside, *named:
            self.successors[block] = []
        # A call that returns can complete a loop, which shows that another call returns too.
        for _ in range(_MAX_ROUNDS if aside or named else 0):
            paths = ForwardPaths(self.successors)
            has_changed = self._restore(aside, paths) or self._restore(named, paths)
            if not has_changed or not (aside or named):
                break

    def _restore(self, doubtful: dict[int, int], paths: ForwardPaths) -> bool:
        """Lets those calls return that close no new loop. Returns whether there were any."""
        returning = [
            block
            for block, after in doubtful.items()
            if after in paths.headers or not paths.may_lead(after, block)
        ]
        for block in returning:
            self.successors[block] = [block + 1]
            del doubtful[block]
        return bool(returning)

    def _is_aside(self, block: int, after: int) -> bool:
        """Whether only jumps from above lead to a call, or a test skips it and jumps share it.

        In a rotated loop, by contrast, a plain jump skips the body and one from below leads to it.
        """
        start = self.starts[block]
        sources = self._jumped_to.get(start, [])
        if not self._is_fallen_into(block):
            return not sources or sources[-1] < start
        skip = self._jumped_to[after][0]
        return bool(sources) and skip < start and self.meanings[skip] == BRANCH
