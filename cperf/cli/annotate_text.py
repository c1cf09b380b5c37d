"""A part of a listing as text, with shares, arrows, source lines and notes."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import cache

from cperf.base.short_names import short_name
from cperf.base.text import instruction_text, plural, printable, with_flags
from cperf.cli.arrows import Margin
from cperf.cli.terminal import BOLD, CYAN, DIM, heat, paint
from cperf.code.source_text import SourceText, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cperf.code.executions import Executions
    from cperf.model.parts import Function
    from cperf.model.profile import Profile

_LABEL_WIDTH = 60


class Excerpt:
    """The rows to show of a function's listing, and the counts that their shares are of."""

    def __init__(
        self, function: Function, inlined: list[str], events: list[str], hot: bool
    ) -> None:
        self.function = function
        self.inlined = inlined
        self.events = events
        self.notes: dict[int, list[str]] = {}  # lines to go above rows
        listing = function.listing
        self.rows: Sequence[int] = range(listing.size)
        counted: Sequence[int] | set[int] = self.rows
        if inlined or hot:
            from cperf.cli.selection import hot_rows, inlined_rows

            self.rows = inlined_rows(function, inlined) if inlined else self.rows
            counted = set(self.rows)
            self.rows = hot_rows(function, self.rows, events) if hot else self.rows
        self.sampled = {row for row in listing.location_rows.values() if row in counted}
        self.samples = {e: sum(listing.samples[n].get(e, 0) for n in self.sampled) for e in events}
        self.period = {e: sum(listing.period[n].get(e, 0) for n in self.sampled) for e in events}

    def share(self, rows: Sequence[int], event: str) -> float:
        period = self.function.listing.period
        own = sum([period[row].get(event, 0) for row in rows if row in self.sampled])
        return own / (self.period[event] or 1)


def heading_lines(profile: Profile, excerpt: Excerpt, sources: SourceText | None) -> Iterator[str]:
    function = excerpt.function
    title = function.name
    if names := excerpt.inlined:
        more = f" and {plural(len(names) - 1, 'other')}" if len(names) > 1 else ""
        title = f"{short_name(names[0])}{more}, inlined into {short_name(title)}"
    yield paint(printable(f"{title} in {function.binary.name}"), BOLD)
    for event in excerpt.events:
        share = excerpt.period[event] / profile.period.get(event, 1)
        yield f"{share:.2%} of {printable(event)}, {plural(excerpt.samples[event], 'sample')}"
    if not function.listing.has_code:
        reason = function.binary.problem or "only its sampled addresses are known"
        yield paint(f"no code to show: {printable(with_flags(reason))}", DIM)
    elif sources and not any(function.listing.sources):
        yield paint("no source lines: build with -g", DIM)
    elif sources and (lack := _why_no_text(excerpt, sources)):
        yield paint(printable(lack), DIM)
    if function.listing.executions:
        yield paint("beside the shares: executions in the branch stacks, and how often taken", DIM)
    elif function.listing.has_code and profile.has_executions():
        yield paint("no executions to show: the recorded branches don't fit this code", DIM)


def _why_no_text(excerpt: Excerpt, sources: SourceText) -> str | None:
    """What is wrong with the file that has most of its samples, of those that have no text."""
    listing = excerpt.function.listing
    samples: Counter[tuple[str, str | None]] = Counter()
    for row in sorted(excerpt.sampled):
        if (source := listing.sources[row]) and source.line and source.file:
            file = sources.file(source.file, source.checksum, source.built)
            if not len(file):
                samples[source.file, file.problem] += sum(listing.samples[row].values())
    if not samples:
        return None
    (path, problem), _ = samples.most_common(1)[0]
    more = f" and {plural(len(samples) - 1, 'other file')}" if len(samples) > 1 else ""
    return f"no source text for {path} ({problem}){more}; see --source-dirs"


def listing_lines(excerpt: Excerpt, sources: SourceText | None) -> list[str]:
    function, rows, events = excerpt.function, excerpt.rows, excerpt.events
    listing = function.listing
    addresses = list(map(listing.addresses.__getitem__, rows))
    texts = list(map(listing.texts.__getitem__, rows))
    margin = Margin(addresses, texts, listing.arch)
    blank = " " * 8 * len(events)
    width = len(f"{function.address + function.size:x}")
    layout = f"{blank}%s %{width}x %s %s"  # faster than a nested f-string
    counts = _execution_cells(listing.executions, rows)
    cells = zip(counts, addresses, margin.beside(), _short_texts(texts), strict=True)
    lines = [layout % n for n in cells]
    for n in [n for n, row in enumerate(rows) if row in excerpt.sampled]:
        shares = [excerpt.share([rows[n]], event) for event in events]
        columns = "".join([f"{share:7.2%} " if share else " " * 8 for share in shares])
        lines[n] = paint(columns + lines[n][len(blank) :], heat(max(shares)))
    if sources or excerpt.notes or len(rows) < listing.size:
        margins = margin.above()
        blank += " " * len("".join(counts[:1]))
        for n, notes in _lines_above(excerpt, sources).items():
            start = f"{blank} {'':{width}} {margins[n]} "
            lines[n] = "".join([f"{start}{note}\n" for note in notes]) + lines[n]
        if rows and (rest := listing.size - rows[-1] - 1):
            lines.append(f"{blank} {'':{width}} {' ' * len(margins[0])} {_gap(rest)}")
    return lines


def _execution_cells(seen: Executions | None, rows: Sequence[int]) -> list[str]:
    if not seen:
        return [""] * len(rows)
    width = len(f"{max(seen.counts):,}")
    return [f" {seen.counts[row]:{width},} {seen.describe_taken(row):>5} " for row in rows]


def _short_texts(texts: list[str | None]) -> list[str]:
    """A C++ function's name, which can fill a screen, is in the label of each of its jumps."""
    shown = list(map(instruction_text, texts))
    for row in [row for row, text in enumerate(shown) if len(text) > _LABEL_WIDTH]:
        before, _, label = shown[row].partition("<")
        if before.endswith(" ") and label.endswith(">"):
            name, plus, offset = label[:-1].rpartition("+0x")
            label = _short_label(name) + plus + offset if plus else _short_label(offset)
            shown[row] = f"{before}<{label}>"
    return shown


@cache
def _short_label(label: str) -> str:
    name, at, tag = label.partition("@")  # as in @plt
    return short_name(name, _LABEL_WIDTH) + at + tag


def _lines_above(excerpt: Excerpt, sources: SourceText | None) -> dict[int, list[str]]:
    """By position: a mark if rows were left out, notes on a loop, and the source if it is new."""
    above: dict[int, list[str]] = defaultdict(list)
    texts: dict[int, str] = {}  # by a source's id, which is quicker than its value
    last_row, last_text = -1, ""
    for n, row in enumerate(excerpt.rows):
        if row > last_row + 1:
            above[n].append(_gap(row - last_row - 1))
            last_text = ""
        last_row = row
        if row in excerpt.notes:
            above[n] += [paint(note, BOLD) for note in excerpt.notes[row]]
        if sources and (source := excerpt.function.listing.sources[row]):
            if id(source) not in texts:
                texts[id(source)] = f"{describe(source)}  {sources.line(source)}".rstrip()
            if texts[id(source)] != last_text:
                last_text = texts[id(source)]
                above[n].append(paint(last_text, CYAN))
    return above


def _gap(rows: int) -> str:
    return paint(f"⋮ {plural(rows, 'instruction')}", DIM)
