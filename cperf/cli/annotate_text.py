"""A part of a listing as text, with shares, arrows, source lines and notes."""

from __future__ import annotations

import re
from collections import Counter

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

_LABEL = re.compile(r"([^<]* <)(.*?)((?:\+0x[0-9a-f]+|@[\w@.]+)*>)")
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
        for n, notes in enumerate(_lines_above(excerpt, sources)):
            if notes:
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
    names: dict[str, str] = {}
    for row in [row for row, text in enumerate(shown) if len(text) > _LABEL_WIDTH]:
        if found := _LABEL.fullmatch(shown[row]):
            name = names[found[2]] = names.get(found[2]) or short_name(found[2], _LABEL_WIDTH)
            shown[row] = found[1] + name + found[3]
    return shown


def _lines_above(excerpt: Excerpt, sources: SourceText | None) -> Iterator[list[str]]:
    """For each row: a mark if rows were left out, notes on its loop, and its source if new."""
    listing = excerpt.function.listing
    last_row, last_source = -1, None
    for row in excerpt.rows:
        lines = []
        if row > last_row + 1:
            lines.append(_gap(row - last_row - 1))
            last_source = None
        lines += [paint(note, BOLD) for note in excerpt.notes.get(row, ())]
        if sources and (source := listing.sources[row]) and source is not last_source:
            if not last_source or source.line != last_source.line or source != last_source:
                lines.append(paint(f"{describe(source)}  {sources.line(source)}".rstrip(), CYAN))
            last_source = source
        last_row = row
        yield lines


def _gap(rows: int) -> str:
    return paint(f"⋮ {plural(rows, 'instruction')}", DIM)
