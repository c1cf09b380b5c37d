"""Two builds' listings of one function, side by side, with like instructions on one row."""

from __future__ import annotations

from itertools import zip_longest

from cperf.base.short_names import short_name
from cperf.base.text import instruction_text
from cperf.code.flow import block_starts
from cperf.comparing.shapes import mnemonic, shape
from cperf.model.excerpts import MAX_WHOLE, near_samples
from cperf.model.names import parent_name
from cperf.model.parts import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from cperf.comparing.changes import Change
    from cperf.comparing.code_facts import Code
    from cperf.comparing.loop_changes import LoopChange
    from cperf.comparing.units import Body
    from cperf.model.values import Source

_MAX_PAIRS = 1 << 30  # of lines to compare at once, at a bit of memory each
#: Jumps within a function leave out a longer name.
_LABEL_WIDTH = 20
#: A version of a loop is shown if it has this part of the loop's samples.
_WORTH_SHOWING = 1 / 20


class Line:
    """An instruction with its mean cost in a run."""

    __slots__ = ("address", "block_cost", "cost", "heading", "is_cold", "source", "text")

    def __init__(self, address: int, text: str, source: Source | None) -> None:
        self.address = address
        self.text = text
        self.source = source
        self.cost = 0.0
        self.block_cost: float | None = None  #: Set where a basic block starts.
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
    for side, lines in enumerate(sides):
        bodies = change.unit.bodies(side)
        for body in bodies:
            own = _lines(body, None, change.event, len(change.periods[side]))
            name = body.function.name
            if own and body.is_host:
                own[0].heading = f"inlined into {short_name(name)}"
            elif own and (len(bodies) > 1 or name != parent_name(name)):
                own[0].heading = short_name(name)
            lines += own
    return _side_by_side(*sides)


def align_loop(change: LoopChange) -> list[Row]:
    """The versions of a loop that ran, the hottest of each build first."""
    base, new = (
        _loop_lines(codes, change.event, len(periods))
        for codes, periods in zip(change.pair.codes, change.periods, strict=True)
    )
    return [row for a, b in zip_longest(base, new) for row in _side_by_side(a or [], b or [])]


def _loop_lines(codes: list[Code], event: str, runs: int) -> list[list[Line]]:
    least = _WORTH_SHOWING * sum(code.samples for code in codes)
    shown = [*codes[:1], *(code for code in codes[1:] if code.samples > least)]
    pieces = [_lines(code.body, code.rows, event, runs) for code in shown]
    for lines in pieces[1:]:
        lines[0].heading = "another version"
    return pieces


def _side_by_side(base: list[Line], new: list[Line]) -> list[Row]:
    rows = []
    for old_part, new_part, old, fresh in _pieces(base, new, shape):
        for old_rest, new_rest, *alike in _pieces(old_part, new_part, mnemonic):
            rows += [Row(a, b, False) for a, b in zip_longest(old_rest, new_rest)]
            rows += [Row(alike[0], alike[1], False)] if alike[0] else []
        rows += [Row(old, fresh, True)] if old else []
    return rows


def _lines(body: Body, rows: Sequence[int] | None, event: str, runs: int) -> list[Line]:
    """These rows of a compiled function's listing. Only the unit's own have a cost."""
    addresses, texts, sources = body.rows
    if rows is None:
        rows = [row for row in range(len(texts)) if not body.is_host or body.owns_row(row)]
    label = f"<{body.function.name}+"
    short = label if len(label) < _LABEL_WIDTH else "<…+"
    lines = {
        row: Line(addresses[row], instruction_text(texts[row]).replace(label, short), sources[row])
        for row in rows
    }
    starts = block_starts(addresses, texts, body.function.listing.arch)
    is_long = len(rows) > MAX_WHOLE and body.function.listing.has_code
    near = set(near_samples(body.function, rows, body.hits.keys() & rows) if is_long else rows)
    for row, line in lines.items():
        line.is_cold = row not in near
        line.cost = (
            sum([counts.period.get(event, 0) for _, counts in body.hits.get(row, ())]) / runs
        )
        if row in starts or row - 1 not in lines:
            block, cost = line, 0.0
        block.block_cost = cost = cost + line.cost
    return list(lines.values())


def _pieces(
    base: list[Line], new: list[Line], key: Callable[[str], str]
) -> Iterator[tuple[list[Line], list[Line], Line | None, Line | None]]:
    """Each pair of matching lines, after the lines before it that have no match. Last, the rest."""
    old_at = new_at = 0
    keys = ([key(line.text) for line in lines] for lines in (base, new))
    for old, fresh in _common(*keys) if base and new else ():
        yield base[old_at:old], new[new_at:fresh], base[old], new[fresh]
        old_at, new_at = old + 1, fresh + 1
    yield base[old_at:], new[new_at:], None, None


def _common(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The positions of a longest common subsequence.

    It keeps each row of the usual table as one integer, in which a bit is 0 where the length grows.
    So the time doesn't depend on how repetitive the code is, and unrolled loops are.
    """
    if old == new:
        return [(position, position) for position in range(len(old))]
    if len(old) * len(new) > _MAX_PAIRS:
        i, j = len(old) // 2, len(new) // 2
        return _common(old[:i], new[:j]) + [(i + a, j + b) for a, b in _common(old[i:], new[j:])]
    places: dict[str, int] = {}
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
