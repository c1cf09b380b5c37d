"""What the compiler said about some loops: what it vectorized, and what it didn't inline."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from cperf.base.short_names import own_name, short_name
from cperf.code.remark_files import NAME_WIDTH, Filter, files_at, read_records

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf._types import Path
    from cperf.code.loop_source import Chain
    from cperf.code.loops import MachineLoop
    from cperf.code.remark_files import Record

    #: Records by their source file's name and line, each with the file of remarks that it is from.
    Index = dict[tuple[str, int], list[tuple[str, Record]]]


#: How far above its first instruction's line the `do` or `for (;;)` of a loop is looked for.
_LINES_ABOVE = 4


@dataclass(frozen=True)
class Remark:
    kind: str  #: "vectorized", "not vectorized" or "not inlined".
    file: str  #: As debug information has it.
    line: int  #: Of the loop or the call.
    text: str  #: The compiler's own words, with long names shortened.


def find_remarks(
    path: Path, wanted: Sequence[tuple[str | None, str, Sequence[MachineLoop]]]
) -> list[list[Remark]]:
    """The remarks for each source loop, given as its compiler, its symbol and its machine loops.

    A compiler is "clang" or "gcc", and what the other says of the same line is left out. None
    takes both.
    `path` is a file of remarks, or a folder that has some. It is read once, so ask for all at once.
    """
    groups = [[_Loop(symbol, loop) for loop in loops if loop.source] for _, symbol, loops in wanted]
    lines = Filter()
    for loop in (loop for group in groups for loop in group):
        for site in (*loop.own, *loop.above, *loop.calls):
            for function in _original(site.symbol), *site.inlined:
                lines.add(os.path.basename(site.file), site.line, function)
    indexes: dict[str | None, Index] = {"clang": {}, "gcc": {}, None: {}}
    for file in files_at(os.fsdecode(path)):
        compiler, records = read_records(file, lines)
        for record in records:
            place = os.path.basename(record.file), record.line
            for index in indexes[compiler], indexes[None]:
                index.setdefault(place, []).append((file, record))
    return [
        sorted(
            dict.fromkeys(remark for loop in group for remark in loop.remarks(indexes[compiler])),
            key=lambda remark: (remark.kind == "not inlined", remark.line),
        )
        for (compiler, _, _), group in zip(wanted, groups, strict=True)
    ]


class _Loop:
    """The places at which a compiler may speak of a loop."""

    def __init__(self, symbol: str, loop: MachineLoop) -> None:
        source = loop.source or ()
        file, depth = source[0].file or "", len(source)
        lines = _lines(loop, file, depth)
        # Code from the body of an inner loop is often moved out of it, but a verdict there is its.
        for inner in loop.children:
            if inner.key[0] == file and inner.key[1] > source[0].line:
                lines -= {line for line in _lines(inner, file, depth) if line >= inner.key[1]}
        lines.add(source[0].line)
        self.own = [
            _Site(symbol, source, line) for line in lines if not loop.is_another_loop(file, line)
        ]
        self.above = []
        for line in () if loop.children else range(min(lines) - 1, 0, -1)[:_LINES_ABOVE]:
            if loop.is_another_loop(file, line):
                break
            self.above.append(_Site(symbol, source, line))
        self.calls = [
            _Site(symbol, chain, chain[0].line, name)
            for row, name in loop.calls.items()
            if name and (chain := loop.chain(row))
        ]

    def remarks(self, index: Index) -> list[Remark]:
        verdicts = [remark for site in self.own for remark in site.remarks(index)]
        for site in self.above:
            verdicts = verdicts or site.remarks(index)
        return verdicts + [remark for site in self.calls for remark in site.remarks(index)]


def _lines(loop: MachineLoop, file: str, depth: int) -> set[int]:
    """Those of its instructions, in the frame that is this far from the outermost."""
    frames = [c[-depth] for c in map(loop.chain, loop.rows) if c and len(c) >= depth]
    return {frame.line for frame in frames if frame.line and (frame.file or "") == file}


class _Site:
    """A line on which there may be a verdict on a loop or, if there is a callee, on a call."""

    def __init__(self, symbol: str, chain: Chain, line: int, callee: str | None = None) -> None:
        self.symbol = symbol.removesuffix(".cold")
        self.file = chain[0].file or ""
        self.line = line
        self._call_lines = [frame.line for frame in chain[1:]]
        self._callee = callee
        self._callers = [frame.function or "" for frame in chain]
        #: An inliner may have settled a call before the function that makes it was inlined itself.
        self.inlined = [own_name(f.function or "") for f in chain[:-1]] if callee else []

    def remarks(self, index: Index) -> list[Remark]:
        ranked = [
            (self._rank(record, file), record)
            for file, record in index.get((os.path.basename(self.file), self.line), ())
            if self._fits(record)
        ]
        best = max((rank for rank, _ in ranked), default=None)
        records = [record for rank, record in ranked if rank == best]
        if self._callee:
            # A call is looked at several times. gcc's main inliner decides, or else the last look.
            records = [record for record in records if not record.symbol] or records[-1:]
        return [
            Remark(record.kind, self.file, self.line, self._demangled(text, record))
            for record in records
            for text in record.texts
        ]

    def _demangled(self, text: str, record: Record) -> str:
        """clang quotes a call's two symbols. The listing and the inline chain have their names."""
        for symbol, names in (record.callee, [self._callee or ""]), (record.symbol, self._callers):
            fitting = [name for name in names if (own := own_name(name)) and _mentions(symbol, own)]
            if self._callee and symbol.startswith("_Z") and len(fitting) == 1:
                name = short_name(fitting[0].removesuffix("@plt"), NAME_WIDTH)
                text = text.replace(f"'{symbol}'", f"'{name}'")
        return text

    def _fits(self, record: Record) -> bool:
        given, full = [part for part in _parts(record.file) if part != ".."], _parts(self.file)
        return (
            (record.kind == "not inlined") == bool(self._callee)
            and _shared_parts(given, full) == min(len(given), len(full))
            and record.call_lines == self._call_lines[: len(record.call_lines)]
            and (not self._callee or _mentions(record.callee, own_name(self._callee)))
            and (self._is_host(record) or any(_mentions(record.symbol, n) for n in self.inlined))
        )

    def _is_host(self, record: Record) -> bool:
        return not record.symbol or _original(record.symbol) == _original(self.symbol)

    def _rank(self, record: Record, remarks_file: str) -> tuple[bool, int, bool]:
        """How likely a record is to be of this very function, file and clone, not of a namesake.

        A bare name says nothing of its folder, but a build usually has folders like the source's.
        """
        beside = os.path.join(os.path.dirname(os.path.abspath(remarks_file)), record.file)
        shared = _shared_parts(_parts(beside), _parts(self.file))
        return self._is_host(record), shared, record.symbol in (self.symbol, "")


def _parts(path: str) -> list[str]:
    return os.path.normpath(path).split("/")


def _shared_parts(one: list[str], other: list[str]) -> int:
    """How many names two paths share at their ends."""
    pairs = zip(reversed(one), reversed(other), strict=False)
    return next((n for n, (a, b) in enumerate(pairs) if a != b), min(len(one), len(other)))


def _original(symbol: str) -> str:
    """The symbol that a clone such as `f.constprop.0` was made from. Rust's have `..` inside."""
    return symbol[: found.start()] if (found := re.search(r"(?<!\.)\.(?!\.)", symbol)) else symbol


def _mentions(function: str, name: str) -> bool:
    """Whether a function, as a remark spells it, may have this name."""
    if function.startswith(("_Z", "_R")):
        return not name or name == function or f"{len(name)}{name}" in function
    own = own_name(function)
    return own == name or (name.startswith("_Z") and f"{len(own)}{own}" in name)
