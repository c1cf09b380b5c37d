"""Show a function's instructions, each with its share of the function.

Without a FUNCTION, show all that have over 0.5% of an event.

examples:
  cperf annotate
  cperf annotate main
  cperf annotate perf.data 'Parser::next' --source
"""

from __future__ import annotations

import os

from cperf import flow
from cperf.cli.options import Parser, chosen_events, loader_for, no_samples, source_for
from cperf.cli.terminal import BOLD, CYAN, DIM, heat, paint, say, show
from cperf.profile import HOT_SHARE, prepare_listings
from cperf.source_text import SourceText, describe
from cperf.text import instruction_text, plural, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from cperf.model import Function, Instruction
    from cperf.profile import Profile

_UP, _DOWN, _LEFT, _RIGHT = 1, 2, 4, 8
_BOX = " │││─┘┐┤─└┌├─┴┬┼"  # by the sum of the directions that a cell joins


def main(arguments: list[str]) -> int:
    parser = Parser("annotate", "[FILE] [FUNCTION] [options]", __doc__)
    parser.add_file()
    parser.add_argument(
        "function", nargs="?", metavar="FUNCTION", help="its name; parameters may be left off"
    )
    parser.add_argument("-e", "--event", action="append", help="only this event; may be repeated")
    parser.add_argument("-s", "--source", action="store_true", help="show source lines too")
    parser.add_load_flags()
    options = parser.parse_intermixed_args(arguments)
    if options.function is None and _is_function(options.file):
        options.file, options.function = "perf.data", options.file

    profile = loader_for(options).load(source_for(options.file))
    events = chosen_events(profile.events, options.event)
    if options.function is not None:
        functions = [profile.function(options.function)]
    else:
        functions = [
            function
            for function in profile.functions
            if any(profile.share(function, event) > HOT_SHARE for event in events)
        ]
    if not functions:
        say("no function has over 0.5%; name one" if profile.samples else no_samples(options))
    prepare_listings(functions, source=options.source)
    sources = SourceText(options.root) if options.source else None
    for function in functions:
        show([""] * (function is not functions[0]))
        show(_heading(profile, function, events, sources))
        show(_listing(function, events, sources))
    return 0


def _is_function(word: str) -> bool:
    """A lone argument is a function, unless it is or looks like a file. ./main may be both."""
    if os.path.isfile(word):
        with open(word, "rb") as stream:
            return stream.read(4) == b"\x7fELF" and os.path.exists("perf.data") and "/" not in word
    looks_like_file = (
        word == "-" or os.path.exists(word) or word.endswith((".data", ".json", ".gz"))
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


def _listing(function: Function, events: list[str], sources: SourceText | None) -> Iterator[str]:
    instructions = function.instructions
    margins, gaps = _margins(instructions)
    blank = " " * 8 * len(events)
    width = len(f"{function.address + function.size:x}")
    last_source = None
    for instruction, margin, gap in zip(instructions, margins, gaps, strict=True):
        if sources and (source := instruction.source) and source != last_source:
            last_source = source
            note = paint(f"{describe(source)}  {sources.line(source)}".rstrip(), CYAN)
            yield f"{blank} {'':{width}} {gap} {note}"
        line = f" {instruction.address:{width}x} {margin} {instruction_text(instruction.text)}"
        if not instruction.period:
            yield blank + line
            continue
        shares = [instruction.period.get(e, 0) / function.period.get(e, 1) for e in events]
        cells = "".join(f"{share:7.2%} " if share else " " * 8 for share in shares)
        yield paint(cells + line, heat(max(shares)))


def _margins(instructions: list[Instruction]) -> tuple[list[str], list[str]]:
    """The arrows beside each instruction, and the lines that pass just above it."""
    arrows = flow.arrows(instructions)
    lanes = max((arrow.lane + 1 for arrow in arrows if arrow.lane is not None), default=0)
    cells = [bytearray(lanes) for _ in instructions]
    tips = [" "] * len(instructions)
    for arrow in arrows:
        if arrow.lane is None:
            tips[arrow.source] = "↑" if arrow.target < arrow.source else "↓"
            continue
        column = lanes - 1 - arrow.lane
        for row in range(min(arrow.source, arrow.target), max(arrow.source, arrow.target)):
            cells[row][column] |= _DOWN
            cells[row + 1][column] |= _UP
        for row in arrow.source, arrow.target:
            cells[row][column] |= _RIGHT
            for inner in range(column + 1, lanes):
                cells[row][inner] |= _LEFT | _RIGHT
        tips[arrow.source] = "─"
    for arrow in arrows:
        tips[arrow.target] = "►"
    passing = "".join("│" if cell & _UP else " " for cell in range(len(_BOX)))
    rows = [row.decode() for row in cells]
    return (
        [row.translate(_BOX) + tip for row, tip in zip(rows, tips, strict=True)],
        [row.translate(passing) + " " for row in rows],
    )
