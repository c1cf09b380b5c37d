"""Show where the samples are, for each event.

examples:
  cperf report
  cperf report perf.data --by line --top 10
  cperf report --children --event cycles
  perf record -o - ./bench | cperf report -
"""

from __future__ import annotations

from cperf.base.text import plural, printable
from cperf.cli.options import (
    Parser,
    chosen_events,
    count,
    loader_for,
    no_samples,
    source_for,
)
from cperf.cli.terminal import BOLD, DIM, fit, heat, paint, say, show, table
from cperf.model.names import label, numbers_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from cperf.model.profile import Profile
    from cperf.model.tables import Counted

    Rows = dict[Counted, tuple[str, ...]]


def main(arguments: list[str]) -> int:
    parser = Parser("report", "[FILE] [options]", __doc__)
    parser.add_file()
    parser.add_argument(
        "--by",
        choices=list(GROUPINGS),
        default="function",
        help="what a row is (default: function)",
    )
    parser.add_events()
    parser.add_argument(
        "-n",
        "--top",
        type=count,
        default=20,
        metavar="N",
        help="how many rows (default: 20); 0 for all",
    )
    parser.add_argument(
        "--children", action="store_true", help="add inclusive cost, and sort by it"
    )
    parser.add_load_flags()
    options = parser.parse_args(arguments)
    if options.children and options.by not in ("function", "binary"):
        parser.error("--children goes with --by function or --by binary")

    profile = loader_for(options, stacks=options.children).load(source_for(options.file))
    if not profile.samples:
        say(no_samples(profile))
        return 0
    events = chosen_events(profile.events, options.event)
    rows = GROUPINGS[options.by][1](profile)
    for event in events:
        inclusive = (
            profile.inclusive(event, by_binary=options.by == "binary") if options.children else None
        )
        show([""] * (event != events[0]))
        show(_event_lines(profile, event, options.by, rows, inclusive, options.top))
    return 0


def _functions(profile: Profile) -> Rows:
    """Namesakes in one binary are numbered, as annotate takes them."""
    functions = profile.all_functions
    return {
        function: (function.binary.name, label(function.name, None, number))
        for function, number in zip(functions, numbers_of(functions), strict=True)
    }


def _binaries(profile: Profile) -> Rows:
    return {binary: (binary.name, binary.path) for binary in profile.all_binaries}


def _threads(profile: Profile) -> Rows:
    return {each: (f"{each.pid}/{each.tid}", each.comm or "?") for each in profile.threads}


def _lines(profile: Profile) -> Rows:
    """What has no line stays with its function."""
    sources = profile.location_sources()
    if not any(sources):
        say("there are no source lines: build with -g, and save profiles with --source")
    lines = profile.group_locations(
        (function.binary, f"{source.file}:{source.line}", None)
        if source
        else (function.binary, f"{function.name} (no line)", function)
        for function, source in zip(profile.location_functions(), sources, strict=True)
    )
    return {counts: (binary.name, place) for (binary, place, _), counts in lines.items()}


GROUPINGS: dict[str, tuple[tuple[str, str], Callable[[Profile], Rows]]] = {
    "function": (("binary", "function"), _functions),
    "binary": (("binary", "path"), _binaries),
    "thread": (("pid/tid", "thread"), _threads),
    "line": (("binary", "line"), _lines),
}


def _event_lines(
    profile: Profile,
    event: str,
    noun: str,
    rows: Rows,
    inclusive: dict[Counted, int] | None,
    top: int,
) -> Iterator[str]:
    total = profile.period.get(event, 0)
    samples = profile.samples[event]
    cost = inclusive or {part: part.period.get(event, 0) for part in rows if event in part.samples}
    parts = sorted((part for part in rows if part in cost), key=lambda part: -cost[part])
    shown = parts[: top or None]

    def cells(samples: int, period: int) -> list[str]:
        return [f"{period / (total or 1):.2%}", f"{samples:,}", f"{period:,}"]

    grid = [["self" if inclusive else "share", "samples", "period", *GROUPINGS[noun][0]]]
    owns = [(part.samples.get(event, 0), part.period.get(event, 0)) for part in shown]
    grid += ([*cells(*own), *map(printable, rows[p])] for p, own in zip(shown, owns, strict=True))
    if rest := samples - sum(own[0] for own in owns):
        others = f"({plural(len(parts) - len(shown), f'other {noun}')})"
        grid.append([*cells(rest, total - sum(own[1] for own in owns)), "", others])
    if inclusive:
        column = ["total", *(f"{inclusive[part] / total:.2%}" for part in shown), ""]
        grid = [[first, *row] for first, row in zip(column, grid, strict=False)]

    lost = f" ({plural(profile.lost, 'sample')} lost in all)" if profile.lost else ""
    yield paint(f"{printable(event)}: {plural(samples, 'sample')}, period {total:,}{lost}", BOLD)
    styles = [DIM, *(heat(cost[part] / (total or 1) / 2) for part in shown), DIM]
    for line, style in zip(table(grid, ">" * (len(grid[0]) - 2) + "<<"), styles, strict=False):
        yield paint(fit(line), style)
