"""Show a function's instructions, each with its share of the function.

Without a FUNCTION, show all that have over 0.5% of an event, and code to show.

examples:
  cperf annotate
  cperf annotate main
  cperf annotate perf.data 'Parser::next' --source
"""

from __future__ import annotations

import codecs
import os

from cperf._core import HOT_SHARE
from cperf.base.text import instruction_text, plural, printable
from cperf.cli.options import (
    Parser,
    chosen_events,
    loader_for,
    no_samples,
    source_for,
    source_text_for,
)
from cperf.cli.terminal import BOLD, CYAN, DIM, heat, paint, say, show
from cperf.code import flow
from cperf.code.source_text import SourceText, describe
from cperf.model.parts import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cperf.model.parts import Function, Instruction
    from cperf.model.profile import Profile
    from cperf.model.tables import Counted

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_GOES_UP, _GOES_DOWN, _ARRIVES = 16, 17, 18
_BOX = " │││─┘┐┤─└┌├─┴┬┼↑↓►"  # by the sum of the directions that a cell joins, then those three
_PASSING = "".join("│" if cell & _UP and cell < _GOES_UP else " " for cell in range(len(_BOX)))
_ADD_VERTICAL, _ADD_HORIZONTAL = (
    bytes(cell | added for cell in range(256)) for added in (_UP | _DOWN, _LEFT | _RIGHT)
)


def main(arguments: list[str]) -> int:
    parser = Parser("annotate", "[FILE] [FUNCTION] [options]", __doc__)
    parser.add_file()
    parser.add_argument(
        "function", nargs="?", metavar="FUNCTION", help="its name; parameters may be left off"
    )
    parser.add_events()
    parser.add_argument("-s", "--source", action="store_true", help="show source lines too")
    parser.add_source_dirs()
    parser.add_load_flags()
    options = parser.parse_intermixed_args(arguments)
    options.source |= bool(options.source_dirs)
    if options.function is None and _is_function(options.file):
        options.file, options.function = "perf.data", options.file

    loader = loader_for(options)
    loader.core_options["hot_code"] = options.function is None
    profile = loader.load(source_for(options.file))
    events = chosen_events(profile.events, options.event)
    if options.function is not None:
        functions = [profile.function(options.function)]
    else:
        functions = _hot_with_code(profile, events)
    if not profile.samples:
        say(no_samples(profile))
    prepare_listings(functions, source=options.source)
    sources = source_text_for(options, profile) if options.source else None
    for function in functions:
        show([""] * (function is not functions[0]))
        show(_heading(profile, function, events, sources))
        show(_listing(function, events, sources))
    return 0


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
        or word.endswith((".data", ".json", ".gz"))
    )
    return not looks_like_file and os.path.exists("perf.data")


def _heading(
    profile: Profile, function: Function, events: list[str], sources: SourceText | None
) -> Iterator[str]:
    yield paint(printable(f"{function.name} in {function.binary.name}"), BOLD)
    for event in events:
        samples = plural(function.samples.get(event, 0), "sample")
        yield f"{profile.share(function, event):.2%} of {printable(event)}, {samples}"
    if all(instruction.text is None for instruction in function.instructions):
        reason = function.binary.problem or "only its sampled addresses are known"
        yield paint(f"no code to show: {printable(reason)}", DIM)
    elif sources and not any(instruction.source for instruction in function.instructions):
        yield paint("no source lines: build with -g, and save profiles with --source", DIM)


def _listing(function: Function, events: list[str], sources: SourceText | None) -> list[str]:
    instructions = function.instructions
    cells = _arrow_cells(instructions)
    margins = _draw(cells, _BOX, len(instructions))
    blank = " " * 8 * len(events)
    width = len(f"{function.address + function.size:x}")
    layout = f"{blank} %{width}x %s %s"  # faster than a nested f-string
    lines = [
        layout % (instruction.address, margin, instruction_text(instruction.text))
        for instruction, margin in zip(instructions, margins, strict=True)
    ]
    for row in [row for row, instruction in enumerate(instructions) if instruction.period]:
        shares = [instructions[row].period.get(e, 0) / function.period.get(e, 1) for e in events]
        columns = "".join([f"{share:7.2%} " if share else " " * 8 for share in shares])
        lines[row] = paint(columns + lines[row][len(blank) :], heat(max(shares)))
    if not sources:
        return lines
    last_source = None
    for row, gap in enumerate(_draw(cells, _PASSING, len(instructions))):
        if (source := instructions[row].source) and source is not last_source:
            last_source = source
            note = paint(f"{describe(source)}  {sources.line(source)}".rstrip(), CYAN)
            lines[row] = f"{blank} {'':{width}} {gap} {note}\n{lines[row]}"
    return lines


def _arrow_cells(instructions: list[Instruction]) -> bytearray:
    """Row after row: a cell for each lane, and one for the arrows' tips."""
    arrows = flow.arrows([i.address for i in instructions], [i.text for i in instructions])
    width = max((arrow.lane + 2 for arrow in arrows if arrow.lane is not None), default=1)
    cells = bytearray(width * len(instructions))
    for arrow in arrows:
        tip = (arrow.source + 1) * width - 1
        if arrow.lane is None:
            cells[tip] = _GOES_UP if arrow.target < arrow.source else _GOES_DOWN
            continue
        cells[tip] = _LEFT | _RIGHT
        top, bottom = sorted(
            (row + 1) * width - 2 - arrow.lane for row in (arrow.source, arrow.target)
        )
        between = slice(top + width, bottom, width)
        cells[between] = cells[between].translate(_ADD_VERTICAL)
        for corner, turn in (top, _DOWN), (bottom, _UP):
            cells[corner] |= _RIGHT | turn * (top != bottom)
            inside = slice(corner + 1, corner + 1 + arrow.lane)
            cells[inside] = cells[inside].translate(_ADD_HORIZONTAL)
    for arrow in arrows:
        cells[(arrow.target + 1) * width - 1] = _ARRIVES
    return cells


def _draw(cells: bytearray, characters: str, rows: int) -> list[str]:
    text = codecs.charmap_decode(cells, "strict", characters)[0]
    width = len(text) // max(rows, 1) or 1
    return [text[start : start + width] for start in range(0, len(text), width)]
