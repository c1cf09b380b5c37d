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

from cperf._core import HOT_SHARE
from cperf.base.text import plural
from cperf.cli.annotate_text import Excerpt, heading_lines, listing_lines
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
from cperf.cli.terminal import say, show
from cperf.code.source_text import describe
from cperf.model.parts import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.model.loops import Loop
    from cperf.model.parts import Function
    from cperf.model.profile import Profile
    from cperf.model.tables import Counted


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
    excerpts = [Excerpt(f, inlined, events, options.hot) for f, inlined in chosen.items()]
    if any(chosen.values()):
        excerpts.sort(key=lambda each: [-each.period[event] for event in events])
    if shows_loops:
        _note_loops(profile, excerpts, options.remarks)
    for excerpt in excerpts:
        if excerpt is not excerpts[0]:
            show([""])
        show(heading_lines(profile, excerpt, sources))
        show(listing_lines(excerpt, sources))
    return 0


def _note_loops(profile: Profile, excerpts: list[Excerpt], remarks: str | None) -> None:
    """Head each hot loop with what it is. The first copy of a source loop gets its remarks."""
    hot: dict[tuple[Excerpt, object], tuple[list[str], list[Loop]]] = {}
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
    inner = " outside its inner loops" if loop.code.children else ""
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
