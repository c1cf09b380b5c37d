"""Two builds' listings of one function, side by side, with like instructions on one row."""

from __future__ import annotations

from itertools import zip_longest

from cperf.base.short_names import short_name
from cperf.base.text import instruction_text
from cperf.code.flow import block_starts
from cperf.code.graph import Graph
from cperf.code.instructions import architecture_of
from cperf.comparing.shapes import mnemonic, shape
from cperf.comparing.unrolled import line_shift
from cperf.model.excerpts import MAX_WHOLE, near_samples
from cperf.model.names import parent_name
from cperf.model.parts import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

    from cperf.code.loops import MachineLoop
    from cperf.comparing.changes import Change
    from cperf.comparing.code_facts import Code
    from cperf.comparing.loop_changes import LoopChange
    from cperf.comparing.units import Body
    from cperf.model.listings import Listing
    from cperf.model.values import Source

    _Key = Callable[[int, "Line"], Hashable]  # of a side's line

_MAX_PAIRS = 1 << 30  # of lines to compare at once, at a bit of memory each
#: Jumps within a function leave out a longer name.
_LABEL_WIDTH = 20
#: A version of a loop is shown if it has this part of the loop's samples.
_WORTH_SHOWING = 1 / 20


class Line:
    """An instruction with its mean cost in a run."""

    __slots__ = (
        "address",
        "block_cost",
        "block_line",
        "cost",
        "heading",
        "is_cold",
        "source",
        "text",
    )

    def __init__(self, address: int, text: str, source: Source | None) -> None:
        self.address = address
        self.text = text
        self.source = source
        self.cost = 0.0
        self.block_cost: float | None = None  #: Set where a basic block starts.
        self.block_line = 0  #: Its block's line in the compiled function, if it is sorted by that.
        self.heading: str | None = None  #: Set where one of several pieces of code starts.
        self.is_cold = False  #: Whether it is in a long piece of code, and far from any sample.


class Row:
    __slots__ = ("base", "new", "same")

    def __init__(self, base: Line | None, new: Line | None, same: bool) -> None:
        self.base = base
        self.new = new
        self.same = same  #: Whether the two differ in nothing but addresses.


def prepare(changes: Iterable[Change]) -> None:
    """Disassemble for all of these at once."""
    bodies = [body for change in changes for side in (0, 1) for body in change.unit.bodies(side)]
    prepare_listings([body.function for body in bodies], source=True)


def align(change: Change) -> list[Row]:
    """All of a function's code, and of its hosts' code the part that was inlined from it."""
    sides: list[list[Line]] = [[], []]
    bodies = [change.unit.bodies(side) for side in (0, 1)]
    functions = [body.function for own in bodies for body in own if not body.is_host]
    by_source = _has_interpreter(loop.code for each in functions for loop in each.loops)
    for lines, own_bodies in zip(sides, bodies, strict=True):
        for body in own_bodies:
            own = _lines(body, None, change.event, by_source)
            name = body.function.name
            if own and body.is_host:
                own[0].heading = f"inlined into {short_name(name)}"
            elif own and (len(own_bodies) > 1 or name != parent_name(name)):
                own[0].heading = short_name(name)
            lines += own
    return _side_by_side(sides[0], sides[1], by_source)


def align_loop(change: LoopChange) -> list[Row]:
    """The versions of a loop that ran, the hottest of each build first."""
    by_source = _has_interpreter(loop.versions[0].code for loop in change.pair.sides if loop)
    base, new = (_loop_lines(codes, change.event, by_source) for codes in change.pair.codes)
    pieces = zip_longest(base, new)
    return [row for a, b in pieces for row in _side_by_side(a or [], b or [], by_source)]


def _has_interpreter(loops: Iterable[MachineLoop]) -> bool:
    """Each build puts an interpreter's handlers in another order, and they all look alike."""
    return any(len(loop.rows) > MAX_WHOLE and loop.dispatches and loop.source for loop in loops)


def _loop_lines(codes: list[Code], event: str, by_source: bool) -> list[list[Line]]:
    least = _WORTH_SHOWING * sum(code.samples for code in codes)
    shown = [*codes[:1], *(code for code in codes[1:] if code.samples > least)]
    pieces = [_lines(code.body, code.rows, event, by_source) for code in shown]
    for lines in pieces[1:]:
        lines[0].heading = "another version"
    return pieces


def _side_by_side(base: list[Line], new: list[Line], by_source: bool) -> list[Row]:
    """`by_source`, an instruction goes with one on its own line before any other."""
    keys: list[_Key] = [lambda _, line: shape(line.text), lambda _, line: mnemonic(line.text)]
    if by_source:
        for lines in filter(None, (base, new)):
            lines[0].heading = ", ".join(filter(None, (lines[0].heading, "in the source's order")))
        numbers = ({line.block_line for line in lines} for lines in (base, new))
        if (shift := line_shift(*numbers)) is not None:
            keys = [_on_line(key, shift) for key in keys] + keys
    return [
        Row(old, fresh, bool(old and fresh and shape(old.text) == shape(fresh.text)))
        for old, fresh in _aligned(base, new, keys)
    ]


def _on_line(key: _Key, shift: int) -> _Key:
    return lambda side, line: (line.block_line - side * shift, key(side, line))


def _aligned(
    base: list[Line], new: list[Line], keys: list[_Key]
) -> Iterator[tuple[Line | None, Line | None]]:
    """Lines that agree in the first key share a row. Between those, the next key decides."""
    if not (keys and base and new):
        yield from zip_longest(base, new)
        return
    old_at = new_at = 0
    values = ([keys[0](side, line) for line in lines] for side, lines in enumerate((base, new)))
    for old, fresh in _common(*values):
        yield from _aligned(base[old_at:old], new[new_at:fresh], keys[1:])
        yield base[old], new[fresh]
        old_at, new_at = old + 1, fresh + 1
    yield from _aligned(base[old_at:], new[new_at:], keys[1:])


def _lines(body: Body, rows: Sequence[int] | None, event: str, by_source: bool) -> list[Line]:
    """These rows of a compiled function's listing. Only the unit's own have a cost."""
    addresses, texts, sources = body.rows
    if rows is None:
        rows = [row for row in range(len(texts)) if not body.is_host or body.owns_row(row)]
    label = f"<{body.function.name}+"
    short = label if len(label) < _LABEL_WIDTH else "<…+"
    starts = block_starts(addresses, texts, body.function.listing.arch)
    is_long = len(rows) > MAX_WHOLE and body.function.listing.has_code
    near = set(near_samples(body.function, rows, body.hits.keys() & rows) if is_long else rows)
    blocks: dict[int, list[Line]] = {}  # by their first rows
    for position, row in enumerate(rows):
        line = Line(
            addresses[row], instruction_text(texts[row]).replace(label, short), sources[row]
        )
        line.is_cold = row not in near
        periods = [counts.period.get(event, 0) for _, counts in body.hits.get(row, ())]
        line.cost = sum(periods) / body.runs
        if not blocks or row in starts or rows[position - 1] != row - 1:
            block = blocks[row] = []
        block.append(line)
    for block in blocks.values():
        block[0].block_cost = sum([line.cost for line in block])
    order = _by_source(blocks, body.function.listing) if by_source else list(blocks)
    return [line for row in order for line in blocks[row]]


def _by_source(blocks: dict[int, list[Line]], listing: Listing) -> list[int]:
    """Their rows, by their middle lines, as a block has some instructions from far away.

    Those on one line, as from a macro, are in the order in which they run.
    """
    if not listing.has_code:
        return list(blocks)
    architecture = architecture_of(listing.arch, listing.texts)
    flow = Graph(listing.addresses, listing.texts, architecture).flow_order()
    keys = {}
    place = [0]
    for row, block in blocks.items():
        chains = [line.source.inline_chain for line in block if line.source and line.source.line]
        own = sorted([frame.line for frame in reversed(chain)] for chain in chains)
        place = own[len(own) // 2] if own else place
        keys[row] = place, flow[row]
        for line in block:
            line.block_line = place[0]
    return sorted(blocks, key=keys.__getitem__)


def _common(old: list[Hashable], new: list[Hashable]) -> list[tuple[int, int]]:
    """The positions of a longest common subsequence.

    It keeps each row of the usual table as one integer, in which a bit is 0 where the length grows.
    So the time doesn't depend on how repetitive the code is, and unrolled loops are.
    """
    if old == new:
        return [(position, position) for position in range(len(old))]
    if len(old) * len(new) > _MAX_PAIRS:
        i, j = len(old) // 2, len(new) // 2
        return _common(old[:i], new[:j]) + [(i + a, j + b) for a, b in _common(old[i:], new[j:])]
    places: dict[Hashable, int] = {}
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
