"""Show a function's instructions, each with its share of the function.

FUNCTION may also be the name of an inlined function, or a regular expression.
Without one, show all that have over 0.5% of an event, and code to show.
A recording from `perf record -b` adds how often each ran, and each loop's iterations.

examples:
  cperf annotate
  cperf annotate main
  cperf annotate perf.data 'Parser::next' --source
  cperf annotate '^lua[HV]_' --hot --remarks build/
"""

from __future__ import annotations

import os
import re
from collections import Counter

from cperf._core import HOT_SHARE
from cperf.base.short_names import short_name
from cperf.base.text import instruction_text, plural, printable, with_flags
from cperf.cli.arrows import Margin
from cperf.cli.inputs import (
    chosen_events,
    is_input,
    load_pooled,
    loader_for,
    no_samples,
    run_files,
    source_text_for,
)
from cperf.cli.options import Parser
from cperf.cli.terminal import BOLD, CYAN, DIM, heat, paint, say, show
from cperf.code.source_text import SourceText, describe
from cperf.model.parts import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cperf.code.executions import Executions
    from cperf.model.loops import Loop
    from cperf.model.parts import Function
    from cperf.model.profile import Profile
    from cperf.model.tables import Counted

_LABEL = re.compile(r"([^<]* <)(.*?)((?:\+0x[0-9a-f]+|@[\w@.]+)*>)")
_LABEL_WIDTH = 60


def main(arguments: list[str]) -> int:
    parser = Parser("annotate", "[FILE...] [FUNCTION] [options]", __doc__)
    parser.add_runs()
    parser.add_argument(
        "function", nargs="?", metavar="FUNCTION", help="its name; parameters may be left off"
    )
    parser.add_events()
    parser.add_argument("-s", "--source", action="store_true", help="show source lines too")
    parser.add_argument("--hot", action="store_true", help="only the sampled loops and blocks")
    parser.add_remarks()
    parser.add_source_dirs()
    parser.add_perf_flags("--stdio", "--stdio2", "--no-source")
    parser.add_load_flags()
    options = parser.parse_intermixed_args(arguments)
    options.source |= bool(options.source_dirs)
    files = [options.input, *options.files] if options.input else options.files
    if options.input and len(files) > 2:
        parser.error("give the file once, with -i or without")
    # The parser takes the function for one more file.
    is_alone = len(files) == 1 and not options.input
    if (len(files) > 1 and not is_input(files[-1])) or (is_alone and _is_function(files[0])):
        options.function = files.pop()

    files = run_files(files or ["perf.data"])
    # What is hot in a sum of runs may be cold in some of them.
    hot_code = options.function is None and len(files) == 1
    profile = load_pooled(loader_for(options, branches=True, hot_code=hot_code), files)
    events = chosen_events(profile.events, options.event)
    if options.function is not None:
        from cperf.cli.selection import select

        chosen = select(profile, options.function)
    else:
        chosen = {function: [] for function in _hot_with_code(profile, events)}
    if not profile.samples:
        say(no_samples(profile))
    shows_loops = options.hot or options.remarks or profile.has_executions()
    prepare_listings(chosen, source=bool(options.source or shows_loops or any(chosen.values())))
    sources = source_text_for(options, profile) if options.source else None
    excerpts = [_Excerpt(f, inlined, events, options.hot) for f, inlined in chosen.items()]
    if any(chosen.values()):
        excerpts.sort(key=lambda each: [-each.period[event] for event in events])
    if shows_loops:
        _note_loops(profile, excerpts, options.remarks)
    for excerpt in excerpts:
        show([""] * (excerpt is not excerpts[0]))
        show(_heading(profile, excerpt, sources))
        show(_listing(excerpt, sources))
    return 0


class _Excerpt:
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


def _note_loops(profile: Profile, excerpts: list[_Excerpt], remarks: str | None) -> None:
    """Head each hot loop with what it is. The first copy of a source loop gets its remarks."""
    hot: dict[tuple[_Excerpt, object], tuple[list[str], list[Loop]]] = {}
    for excerpt in excerpts:
        shown = set(excerpt.rows)
        for loop in excerpt.function.loops:
            share = max([excerpt.share(loop.code.rows, e) for e in excerpt.events], default=0)
            if share > HOT_SHARE:
                first = next(row for row in loop.code.rows if row in shown)
                notes = excerpt.notes.setdefault(first, [])
                notes.append(_loop_note(loop, share))
                hot.setdefault((excerpt, loop.code.key), (notes, []))
        for loop in excerpt.function.loops if remarks else ():
            hot.get((excerpt, loop.code.key), ([], []))[1].append(loop)
    if remarks:
        from cperf.cli.remarks import remark_lines
        from cperf.model.remarks import remarks_for

        wanted = [(excerpt.function, loops) for (excerpt, _), (_, loops) in hot.items()]
        for (notes, _), own in zip(
            hot.values(), remarks_for(profile, remarks, wanted), strict=True
        ):
            notes += (f"  {line}" for line in remark_lines(own))


def _loop_note(loop: Loop, share: float) -> str:
    place = describe(loop.source) if loop.source else f"{loop.address:x}"
    kind = f"{loop.vector_bits}-bit vectors" if loop.vector_bits else "scalar"
    inner = " outside its inner loops" * bool(loop.code.children)
    size = plural(loop.code.instructions, "instruction")
    trips = "".join([f"; {fact}" for fact in loop.trips.facts()]) if loop.trips else ""
    return f"loop at {place}: {kind}, {share:.2%} in {size}{inner}{trips}"


def _hot_with_code(profile: Profile, events: list[str]) -> list[Function]:
    def is_hot(part: Counted) -> bool:
        return any(profile.share(part, event) > HOT_SHARE for event in events)

    functions = [f for f in profile.hot_functions() if is_hot(f) and f.listing.has_code]
    shown = {function.binary for function in functions}
    others = {b.name: None for b in profile.binaries if b not in shown and profile.share(b) > 0.05}
    if others:
        say(f"no hot code to show in {', '.join(others)}; `cperf report` has the functions there")
    return functions


def _is_function(word: str) -> bool:
    """A lone argument is a function, unless it is or looks like a file. ./main may be both."""
    if os.path.isfile(word):
        with open(word, "rb") as stream:
            return stream.read(4) == b"\x7fELF" and os.path.exists("perf.data") and "/" not in word
    is_plain_folder = os.path.isdir(word) and not os.path.isfile(os.path.join(word, "data"))
    looks_like_file = (
        word == "-"
        or (os.path.exists(word) and not is_plain_folder)
        or word.endswith((".data", ".json", ".gz", "/"))
    )
    return not looks_like_file and os.path.exists("perf.data")


def _heading(profile: Profile, excerpt: _Excerpt, sources: SourceText | None) -> Iterator[str]:
    function = excerpt.function
    title = function.name
    if names := excerpt.inlined:
        more = f" and {plural(len(names) - 1, 'other')}" * (len(names) > 1)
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


def _why_no_text(excerpt: _Excerpt, sources: SourceText) -> str | None:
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
    more = f" and {plural(len(samples) - 1, 'other file')}" * (len(samples) > 1)
    return f"no source text for {path} ({problem}){more}; see --source-dirs"


def _listing(excerpt: _Excerpt, sources: SourceText | None) -> list[str]:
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


def _lines_above(excerpt: _Excerpt, sources: SourceText | None) -> Iterator[list[str]]:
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
