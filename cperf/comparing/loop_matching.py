"""Finding a unit's source loops, and each one's counterpart in the other build."""

from __future__ import annotations

import os
from collections import Counter

from cperf.base.lazy import lazy
from cperf.code.architectures import VECTOR_MOVE, VECTOR_WORK
from cperf.comparing.code_facts import Code
from cperf.comparing.keys import stem
from cperf.comparing.replaced_loops import join_replaced
from cperf.comparing.shapes import mnemonic, operation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Hashable, Iterator, Sequence

    from cperf.code.loop_source import Frame
    from cperf.comparing.units import Body
    from cperf.model.loops import Loop

    Pair = tuple["SourceLoop | None", "SourceLoop | None"]

#: Only so many of a unit's loops are matched, the hottest first. Each is compared with all.
_MAX_LOOPS = 300
_MAX_VERSIONS = 6
_PLACES = 3  # that a loop with a line has
#: How alike two loops' code must be, from 0 to 1, if their places don't agree.
_ALIKE, _NEARLY_EQUAL = 0.5, 0.8
#: Without lines, a loop with less of its function's samples may be another's remainder.
_WARM = 1 / 20
#: With less than this part of a loop's cost, its counterpart is idle.
_IDLE = 1 / 20


class Version(Code):
    """A machine loop, without its inner loops."""

    def __init__(self, body: Body, loop: Loop) -> None:
        super().__init__(body, loop.code.rows)
        self.loop = loop
        self.code = loop.code

    @property
    def blocks(self) -> list[range]:
        return self.code.blocks

    @property
    def vector_bits(self) -> int:
        """0 too if it has samples, but none in a block that has a vector instruction."""
        bits = self.code.vector_bits
        return (
            0 if bits and self.samples and not self.count(VECTOR_WORK | VECTOR_MOVE).seen else bits
        )

    @property
    def is_only_entered(self) -> bool:
        """Whether the test at its top has all its samples, and so seems to end it at once."""
        ran = [block[0] for block in self.blocks if any(row in self.body.hits for row in block)]
        return ran == [self.code.header] and not self.code.children and self.code.tests_first

    @lazy
    def operations(self) -> set[tuple[str, int]]:
        """Each with a number that counts its repeats."""
        counts = Counter(map(operation, self.work))
        for each, count in list(counts.items()):
            counts[mnemonic(each)] += count
        return {(each, n) for each, count in counts.items() for n in range(count)}


class SourceLoop:
    """All the machine loops that one build made of one loop in the source."""

    def __init__(self, versions: list[Version], use_lines: bool) -> None:
        #: The hottest first.
        self.versions = sorted(versions, key=lambda each: (-each.samples, -each.code.vector_bits))
        self.samples = sum(version.samples for version in versions)
        chain = self.versions[0].code.source if use_lines else None
        self.frame = chain[0] if chain else None  #: Of its `for`, `while` or first test.
        #: The one that it is written in or, without lines, compiled in.
        self.function = stem((self.frame and self.frame.function) or self.versions[0].body.name)
        self.parent: SourceLoop | None = None
        self.matters = self.samples > 0  #: Whether it or a loop inside it has samples.
        #: Ways to say where it is in its function, which edits elsewhere may leave as they are.
        self.places: set[Hashable] = set()
        #: Loops with no counterpart that count as part of it.
        self.inner: list[SourceLoop] = []
        #: Loops beside it that count as part of it, as work moved between them.
        self.beside: list[SourceLoop] = []
        self.replaces_another = False  #: Whether it is compared with another loop of the source.

    @property
    def all_versions(self) -> list[Version]:
        """With those of the loops that count as part of it, the hottest first."""
        others = [version for each in self.inner + self.beside for version in each.all_versions]
        return sorted(self.versions + others, key=lambda version: -version.samples)

    @property
    def cost(self) -> float:
        """The mean period of a run."""
        return sum(version.cost for version in self.all_versions)

    def outer(self, among: Container[SourceLoop]) -> SourceLoop | None:
        """The nearest of those that is around it."""
        outer, seen = self.parent, {self}
        while outer and outer not in among and outer not in seen:
            seen.add(outer)
            outer = outer.parent
        return outer if outer in among else None

    def dwarfs(self, other: SourceLoop | None) -> bool:
        """Whether a loop of the other build is missing, or hardly ran compared with this one."""
        return not other or other.cost < _IDLE * self.cost

    @property
    def line(self) -> int | None:
        """The one that it starts on."""
        start = self.versions[0].code.start if self.frame else None
        return start[0].line if start else None

    @property
    def place(self) -> str:
        """`k.c:13`, or else its address."""
        if self.frame and self.frame.file:
            return f"{os.path.basename(self.frame.file)}:{self.line}"
        return f"{self.versions[0].loop.address:#x}"

    def lines(self, origin: Frame) -> set[tuple[str, int]]:
        """The lines of its instructions: relative ones in the function of `origin`, and else 0."""
        found = set()
        for version in self.versions:
            depth = len(version.code.source or ())
            chains = {id(chain): chain for chain in map(version.code.chain, version.code.rows)}
            for chain in filter(None, chains.values()):
                for frame in chain[: max(len(chain) - depth + 1, 0)]:
                    is_own = frame.function == origin.function
                    if frame.line:
                        offset = frame.line - origin.line if is_own else 0
                        found.add((stem(frame.function or ""), offset))
        return found

    @lazy
    def own_lines(self) -> set[tuple[str, int]]:
        return self.lines(self.frame) if self.frame else set()


def match_loops(bodies: list[list[Body]]) -> list[Pair]:
    """A unit's sampled loops, from each build's bodies. One of a pair may be missing."""
    if not all(_is_listed(own) for own in bodies):
        return []
    versions = [
        [Version(b, loop) for b in own for loop in b.function.loops if b.owns(loop.code.source)]
        for own in bodies
    ]
    use_lines = all(any(v.code.source for v in own) for own in versions if own)
    base, new = (_source_loops(own, use_lines) for own in versions)
    partners = _pair(base[:_MAX_LOOPS], new[:_MAX_LOOPS])
    partners |= {b: a for a, b in partners.items()}
    alone = {loop for loop in base + new if loop not in partners}
    for own in base, new:
        alone -= {loop for loop in own if loop in alone and _fold(loop, own, partners)}
    pairs: list[Pair] = [
        *((loop, partners.get(loop)) for loop in base if loop in partners or loop in alone),
        *((None, loop) for loop in new if loop in alone),
    ]
    pairs = [pair for pair in pairs if any(loop and loop.samples for loop in pair)]
    pairs = [(a, b) for a, b in pairs if not (_is_first_test(a, b) or _is_first_test(b, a))]
    return join_replaced(pairs, partners, bodies)


def _is_first_test(loop: SourceLoop | None, other: SourceLoop | None) -> bool:
    """Whether all that it costs is a test that the other build may make before its loop.

    -Os keeps a loop's first test inside it. If the loop ends there, it seems to be new.
    """
    if not loop or not loop.dwarfs(other):
        return False
    return all(version.is_only_entered for version in loop.all_versions if version.samples)


def _is_listed(bodies: list[Body]) -> bool:
    """A saved profile has no code for a cold function, whose loops would then seem to be gone."""
    hottest = max(bodies, key=lambda body: body.samples, default=None)
    return hottest is None or hottest.function.listing.has_code


def _source_loops(versions: list[Version], use_lines: bool) -> list[SourceLoop]:
    """The hottest first."""
    groups: dict[Hashable, list[Version]] = {}
    for version in versions:
        key = version.code.key if use_lines and version.code.source else version
        groups.setdefault(key, []).append(version)
    loops = [SourceLoop(group, use_lines) for group in groups.values()]
    loop_of = {version.code: loop for loop in loops for version in loop.versions}
    by_function: dict[str, list[tuple[int, SourceLoop]]] = {}
    for loop in loops:
        outer = loop.versions[0].code.parent
        while outer and loop_of.get(outer) is loop:
            outer = outer.parent
        loop.parent = loop_of.get(outer) if outer else None
        if loop.frame:
            by_function.setdefault(loop.function, []).append((loop.frame.line, loop))

    for loop in loops:
        while loop.matters and loop.parent and not loop.parent.matters:
            loop = loop.parent
            loop.matters = True

    lines: dict[tuple[str | None, str | None], set[int]] = {}
    for body in {version.body for version in versions} if by_function else ():
        for frame in body.frames():
            lines.setdefault((frame.function, frame.file), set()).add(frame.line)
    for own in by_function.values():
        for rank, (line, loop) in enumerate(sorted(own, key=lambda pair: pair[0])):
            assert loop.frame
            known = lines[loop.frame.function, loop.frame.file] - {0}
            loop.places = {
                ("first", line - min(known)),
                ("last", max(known) - line),
                (rank, len(own)),
            }
    return sorted(loops, key=lambda loop: -loop.samples)


def _is_same_line(one: Frame | None, other: Frame | None) -> bool:
    """Each build may have its own folder."""
    if not one or not other or one.line != other.line:
        return False
    return os.path.basename(one.file or "") == os.path.basename(other.file or "")


def _likeness(one: set[tuple[str, int]], other: set[tuple[str, int]]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared or 1)


def _scores(
    base: Sequence[SourceLoop], new: Sequence[SourceLoop]
) -> Iterator[tuple[float, SourceLoop, SourceLoop]]:
    """Each pair that may be one loop. Line numbers alone would mislead when lines have shifted."""
    shared = {loop.function for loop in base} & {loop.function for loop in new}
    for a in base:
        for b in new:
            if not (a.matters or b.matters):
                continue
            if a.function != b.function and a.function in shared and b.function in shared:
                continue
            code = max(
                _likeness(old.operations, fresh.operations)
                for old in a.versions[:_MAX_VERSIONS]
                for fresh in b.versions[:_MAX_VERSIONS]
            )
            places = len(a.places & b.places) if a.function == b.function else 0
            same_line = a.function == b.function and _is_same_line(a.frame, b.frame)
            least = _NEARLY_EQUAL if a.frame and a.function != b.function else _ALIKE
            if places or same_line or code >= least:
                lines = _likeness(a.own_lines, b.own_lines)
                score = code + (code == 1) + lines / 2 + places / 5 + (a.function == b.function)
                # Unrolled by hand, one loop at half the width has the very code of the next.
                is_in_place = places == _PLACES or (same_line and places > 0)
                both_ran = a.samples > 0 and not (a.dwarfs(b) or b.dwarfs(a))
                yield score + 1.5 * is_in_place + both_ran, a, b


def _pair(base: list[SourceLoop], new: list[SourceLoop]) -> dict[SourceLoop, SourceLoop]:
    pairs: dict[SourceLoop, SourceLoop] = {}

    def take(old: list[SourceLoop], fresh: list[SourceLoop]) -> list[list[SourceLoop]]:
        """Pair what fits, the best first, and return the rest."""
        taken = {*pairs, *pairs.values()}
        old, fresh = ([loop for loop in own if loop not in taken] for own in (old, fresh))
        for _, a, b in sorted(_scores(old, fresh), key=lambda each: -each[0]):
            if a not in taken and b not in taken:
                pairs[a] = b
                taken |= {a, b}
        return [[loop for loop in own if loop not in taken] for own in (old, fresh)]

    # Without lines, a scalar loop is more like a vector loop's remainder than like its body.
    old, fresh = take(_warm_without_lines(base), _warm_without_lines(new))
    for function in None, *{loop.function for loop in old}:
        left = [[x for x in own if function in (None, x.function)] for own in (old, fresh)]
        if len(left[0]) == len(left[1]) == 1:
            pairs[left[0][0]] = left[1][0]
    take(base, new)
    return pairs


def _warm_without_lines(loops: list[SourceLoop]) -> list[SourceLoop]:
    totals: Counter[str] = Counter()
    for loop in loops:
        totals[loop.function] += loop.samples
    return [x for x in loops if not x.frame and x.samples > _WARM * totals[x.function]]


def _fold(loop: SourceLoop, side: list[SourceLoop], partners: dict[SourceLoop, SourceLoop]) -> bool:
    """Make a loop that only one build has part of the loop that does its work in the other."""
    if loop.frame:  # A compiler may give a vector body another of the loop's lines.
        for other in side:
            if other in partners and other.frame and other.parent is loop.parent:
                distance = loop.frame.line - other.frame.line
                if other.function == loop.function and (loop.function, distance) in other.own_lines:
                    other.versions = sorted(
                        other.versions + loop.versions, key=lambda v: -v.samples
                    )
                    other.samples += loop.samples
                    return True
    if not (outer := loop.outer(partners)):
        return False
    # The other build unrolled it, if its lines are in the outer loop there.
    if outer.frame and not loop.lines(outer.frame) & partners[outer].own_lines:
        return False
    outer.inner.append(loop)
    outer.samples += loop.samples
    return True
