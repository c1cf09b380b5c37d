"""A function's loops: where they are, where they came from, and what is in them."""

from __future__ import annotations

from collections import Counter

from cperf.base.lazy import lazy
from cperf.code.architectures import (
    BRANCH,
    CALL,
    COPY,
    DIVISION,
    INDIRECT,
    JUMP,
    MAYBE_CALL,
    MAYBE_INDIRECT,
    MAYBE_RETURN,
    PADDING,
    STACK_LOAD,
    STACK_STORE,
    UNKNOWN,
    VECTOR_MOVE,
    VECTOR_WORK,
)
from cperf.code.graph import Graph
from cperf.code.instructions import WIDTH_SHIFT, Traits, architecture_of, callee
from cperf.code.loop_source import locate, place, topmost
from cperf.code.paths import nest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from cperf.code.architectures import Architecture
    from cperf.code.instructions import Texts
    from cperf.code.loop_source import Chain

    Chains = Iterable[Chain | None]

#: The least part of a loop that must be vector instructions. Less is a stray pair of fields.
_MIN_VECTOR_SHARE = 1 / 10
#: The same for a loop with calls or a jump table, which compilers seldom vectorize.
_MIN_VECTOR_SHARE_WITH_CALLS = 1 / 4


def find_loops(
    addresses: Sequence[int], texts: Texts, family: str | None = None, chains: Chains | None = None
) -> list[MachineLoop]:
    """A listing's loops, each before those inside it, and otherwise in the listing's order.

    `chains` has each row's inline chain. It is read only when a loop's source is asked for.
    """
    architecture = architecture_of(family, texts)
    if architecture is UNKNOWN or not texts:
        return []
    function = _Function(addresses, texts, architecture, chains)
    members, latches = nest(function.graph.successors)
    _join_interpreter_loops(members, function.graph.gotos.copy())
    loops: dict[int, MachineLoop] = {}
    for header, blocks in members.items():
        own = [header, *[block for block in blocks if block not in loops]]
        children = [loops[block] for block in blocks if block in loops]
        loops[header] = loop = MachineLoop(function, own, latches[header], children)
        function.loop_of.update(dict.fromkeys(own, loop))
    ordered = function.loops
    waiting = _in_order(loop for loop in loops.values() if loop.parent is None)[::-1]
    while waiting:
        loop = waiting.pop()
        loop.index = len(ordered)
        ordered.append(loop)
        waiting += loop.children[::-1]
    return ordered


def _join_interpreter_loops(members: dict[int, list[int]], dispatching: set[int]) -> None:
    """Makes one loop of all those around computed gotos.

    Each piece of code that handlers share on their way to the next goto heads a cycle of its own,
    and which of these lies inside which means nothing.
    """
    for header in list(members) if dispatching else ():
        blocks = members[header]
        for inner in [block for block in blocks if block in dispatching]:
            dispatching.add(header)
            more = members.pop(inner, [])
            blocks, more = sorted((blocks, more), key=len, reverse=True)
            blocks += more
        members[header] = blocks


def _in_order(loops: Iterable[MachineLoop]) -> list[MachineLoop]:
    return sorted(loops, key=lambda loop: loop.header)


class _Function:
    """What the loops of one listing share."""

    def __init__(
        self,
        addresses: Sequence[int],
        texts: Texts,
        architecture: Architecture,
        chains: Chains | None,
    ) -> None:
        self.addresses = addresses
        self.texts = texts
        self._chains = chains
        self.graph = Graph(addresses, texts, architecture)
        self._architecture = architecture
        self.loop_of: dict[int, MachineLoop] = {}  # the innermost, by block
        self.loops: list[MachineLoop] = []

    @lazy
    def chains(self) -> Sequence[Chain | None]:
        return [None] * len(self.texts) if self._chains is None else list(self._chains)

    @lazy
    def traits(self) -> Traits:
        return Traits(self._architecture, self.texts)

    @lazy
    def keys(self) -> set[object]:
        return {loop.key for loop in self.loops}

    @lazy
    def scalar_loops(self) -> dict[object, MachineLoop]:
        """The innermost loops that are scalar code, by each place in the source that they have."""
        return {
            place(chain[-depth:]): loop
            for loop in self.loops
            if not loop.children and not loop.vector_bits and loop.source
            for chain in filter(None, map(loop.chain, loop.rows))
            for depth in range(len(loop.source), len(chain) + 1)
        }


class MachineLoop:
    """A cycle in the code. All that it says of its body leaves out the loops inside it."""

    def __init__(
        self,
        function: _Function,
        blocks: list[int],
        latches: list[int],
        children: list[MachineLoop],
    ) -> None:
        self._function = function
        self._blocks = sorted(blocks)
        self._latches = latches
        self.index = 0  #: Its position in what `find_loops` returned.
        self.parent: MachineLoop | None = None
        self.children = _in_order(children)
        for child in children:
            child.parent = self
        graph = function.graph
        #: The row at which an iteration starts. A loop of computed gotos has its first row here.
        self.header: int = graph.starts[blocks[0] if graph.rows(blocks[0]) else self._blocks[0]]
        if self.header == len(function.texts):
            self.header = self.children[0].header
        #: How many loops are inside it, at any depth. They follow it in `find_loops`' list.
        self.descendants: int = sum(child.descendants + 1 for child in children)

    def __repr__(self) -> str:
        return f"<MachineLoop at {self._function.addresses[self.header]:#x}>"

    @lazy
    def rows(self) -> list[int]:
        """The positions of its instructions in the listing, in order."""
        return [row for block in self.blocks for row in block]

    @property
    def blocks(self) -> list[range]:
        """The same, by basic block."""
        starts = self._function.graph.starts
        return [range(starts[block], starts[block + 1]) for block in self._blocks]

    @property
    def instructions(self) -> int:
        """How many there are, without no-ops."""
        return len(self.rows) - self._meanings.count(PADDING)

    @lazy
    def calls(self) -> dict[int, str | None]:
        """The callee's name by the row of each call; None for an indirect or nameless one."""
        return {
            row: callee(self._function.texts[row] or "")
            for row, meaning in zip(self.rows, self._meanings, strict=True)
            if meaning in (CALL, MAYBE_CALL)
        }

    @property
    def stack_loads(self) -> int:
        return self._count(STACK_LOAD)

    @property
    def stack_stores(self) -> int:
        return self._count(STACK_STORE)

    @property
    def divisions(self) -> int:
        return self._count(DIVISION)

    @lazy
    def vector_bits(self) -> int:
        """The width of its widest vector instruction, or 0 if it is scalar code."""
        least = _MIN_VECTOR_SHARE_WITH_CALLS if self.calls or self.dispatches else _MIN_VECTOR_SHARE
        if self._count(VECTOR_WORK | VECTOR_MOVE) < self.instructions * least:
            return 0
        # Scalar code copies structures through vector registers. A loop that copies or fills does
        # no more than that either, but it has no calls or decisions.
        if not self._count(VECTOR_WORK) and (self.calls or self._meanings.count(BRANCH) > 1):
            return 0
        return max(self._traits, default=0) >> WIDTH_SHIFT

    @lazy
    def source(self) -> Chain | None:
        """The inline chain of its `for`, `while` or first test. None without line numbers."""
        function = self._function
        source = locate(map(self.chain, self._control_rows()), self._chains_of(self.rows))
        # A vectorizer makes a new counter, which may get a line of the body. The scalar remainder
        # keeps the original.
        if source and self.vector_bits and (remainder := function.scalar_loops.get(place(source))):
            return remainder.source
        return source

    @lazy
    def start(self) -> Chain | None:
        """Where a reader would look for it: its `source` or, if that is below, its first line."""
        if not self.source:
            return None
        graph = self._function.graph
        body = [*self._chains_of(self.rows), *(child.source for child in self.children)]
        top = topmost(self.source, body, self._chains_of(graph.rows(graph.block_of(self.header))))
        return self.source if self.is_another_loop(top[0].file or "", top[0].line) else top

    @property
    def key(self) -> tuple[str | None, int]:
        """The same for all loops made from one source loop: its file and line.

        Without those it is None and the header's address, which no other loop has.
        """
        if self.source:
            return self.source[0].file or "", self.source[0].line
        return None, self._function.addresses[self.header]

    @property
    def counting_rows(self) -> list[int]:
        """Each pass through it runs one of these: its header, or one of its computed gotos."""
        graph = self._function.graph
        if self._blocks[-1] in graph.gotos:
            return [row for row in self.rows if graph.meanings.get(row) == INDIRECT]
        return [self.header]

    @property
    def dispatches(self) -> bool:
        """Whether it jumps through a table, as an interpreter's does."""
        return INDIRECT in self._meanings or MAYBE_INDIRECT in self._meanings

    @property
    def tests_first(self) -> bool:
        """Whether its last pass is only the test that ends it, as in code that isn't optimized.

        An optimized loop may leave before its end too, but after most of its work.
        """
        graph = self._function.graph
        if self._blocks[-1] in graph.gotos or any(map(self._can_leave, self._latches)):
            return False
        block, size = graph.block_of(self.header), 0
        while self._function.loop_of.get(block) is self and size < len(self.rows):
            size += len(graph.rows(block))
            if self._can_leave(block):
                return bool(self.children) or 2 * size <= len(self.rows)
            if len(graph.successors[block]) != 1:
                break
            block = graph.successors[block][0]
        return False

    def contains(self, other: MachineLoop | None) -> bool:
        """Whether that is this loop, or inside it."""
        return other is not None and 0 <= other.index - self.index <= self.descendants

    def is_another_loop(self, file: str, line: int) -> bool:
        """Whether some other source loop of the function is on that line."""
        return (file, line) != self.key and (file, line) in self._function.keys

    def chain(self, row: int) -> Chain | None:
        return self._function.chains[row]

    def _chains_of(self, rows: Iterable[int]) -> list[Chain | None]:
        """Copies and spills are left out, as they get the line of whatever is near."""
        function = self._function
        chains, texts, traits = function.chains, function.texts, function.traits
        return [
            chains[row]
            for row in rows
            if chains[row] and function.graph.meanings.get(row) != PADDING
            if not traits[texts[row]] & (COPY | STACK_LOAD | STACK_STORE)
        ]

    @lazy
    def _meanings(self) -> list[int | None]:
        return list(map(self._function.graph.meanings.get, self.rows))

    @lazy
    def _traits(self) -> Counter[int]:
        texts = map(self._function.texts.__getitem__, self.rows)
        return Counter(map(self._function.traits.__getitem__, texts))

    def _count(self, bits: int) -> int:
        return sum(count for traits, count in self._traits.items() if traits & bits)

    def _holds(self, block: int) -> bool:
        return self.contains(self._function.loop_of.get(block))

    def _can_leave(self, block: int) -> bool:
        """Whether a block ends in a test that may leave the loop."""
        graph = self._function.graph
        targets = graph.successors[block]
        meaning = graph.meanings.get(graph.starts[block + 1] - 1) if graph.rows(block) else None
        return meaning in (BRANCH, MAYBE_RETURN) and (
            len(targets) < 2 or not all(map(self._holds, targets))
        )

    def _control_rows(self) -> list[int]:
        """The jumps that repeat the loop or leave it. Among computed gotos, any may."""
        graph, latches = self._function.graph, set(self._latches)
        if self._blocks[-1] in graph.gotos:
            return [row for row in self.rows if graph.meanings.get(row) in (BRANCH, INDIRECT)]
        rows = []
        for block in self._blocks:
            last = graph.starts[block + 1] - 1
            meaning = graph.meanings.get(last) if graph.rows(block) else None
            repeats = block in latches and meaning in (BRANCH, MAYBE_RETURN, JUMP, INDIRECT)
            if repeats or self._can_leave(block):
                rows.append(last)
        return rows
