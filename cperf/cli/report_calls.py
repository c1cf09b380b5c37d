"""`report --callers`, `--callees` and `--tree`: as text, JSON or CSV."""

from __future__ import annotations

from cperf.base.short_names import short_name
from cperf.base.text import amount, is_clock, plural, printable
from cperf.cli.terminal import BOLD, DIM, fit, heat, paint, say, table, terminal_width
from cperf.errors import FunctionLookupError
from cperf.model.call_paths import StandIn, step_names
from cperf.model.call_tree import CallTree, Node
from cperf.model.name_lookup import look_up, name_entries
from cperf.model.names import parent_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Iterator, Sequence

    from cperf.model.call_paths import CallPaths, Step
    from cperf.model.profile import Profile

_FIELDS = "event", "samples", "period", "share", "self", "depth", "binary", "function", "inlined"
# However deep a tree is, a name on a terminal gets this much.
_LEAST_NAME_WIDTH = 32
_BROKEN_SHARE = 0.1


class CallReport:
    def __init__(self, profile: Profile, options: Namespace) -> None:
        profile.warn_without_callers()
        self._profile, self._options = profile, options
        self._calls = profile.call_paths(inline=options.inline)
        self._steps: list[Step] = []
        if (name := options.callers or options.callees) is not None:
            try:
                self._steps = _named(profile, self._calls, name)
            except FunctionLookupError:  # It may have been inlined everywhere.
                self._calls = profile.call_paths(inline=True)
                self._steps = _named(profile, self._calls, name)
        self._names = step_names(profile, self._calls.stand_ins)
        _warn_of_broken_chains(profile)

    def _nodes(self, event: str) -> list[Node]:
        options = self._options
        tree = CallTree(self._calls, event, self._steps, inverted=bool(options.callers))
        least = options.min_share / 100
        return (tree.whole if options.tree else tree.first_level)(options.top or None, least)

    def data(self, events: list[str]) -> str:
        from cperf.export.tabular import as_csv, as_json

        def values(event: str, node: Node, step: Step) -> tuple[object, ...]:
            share = node.period / (self._profile.period.get(event) or 1)
            own = None if self._options.callers else node.own
            figures = node.samples, node.period, share, own, node.depth
            binary = step.binary and step.binary.name
            return event, *figures, binary, self._names[step], _is_inlined(step)

        rows = [
            dict(zip(_FIELDS, values(event, node, node.step), strict=True))
            for event in events
            for node in self._nodes(event)
            if node.step
        ]
        return as_json(rows) if self._options.format == "json" else as_csv(_FIELDS, rows)

    def lines(self, event: str) -> Iterator[str]:
        nodes, total = self._nodes(event), self._profile.period.get(event) or 1
        columns = {
            "total": [f"{node.period / total:.2%}" for node in nodes],
            "of it": [f"{node.period / (nodes[0].period or 1):.1%}" for node in nodes],
            "self": [f"{node.own / total:.2%}" if node.own else "" for node in nodes],
            "samples": [f"{node.samples:,}" for node in nodes],
            "time" if is_clock(event) else "period": [amount(event, n.period) for n in nodes],
        }
        if not self._steps:
            del columns["of it"]
        if self._options.callers:
            del columns["self"]
        starts = table([list(columns), *zip(*columns.values(), strict=True)], ">" * len(columns))
        heading = "function, and its " + ("callers" if self._options.callers else "callees")
        yield paint(fit(f"{starts[0]}  {heading}"), DIM)
        guides = _guides(nodes, always_branches=not self._options.tree)
        for node, start, guide in zip(nodes, starts[1:], guides, strict=True):
            style = heat(node.period / total / 2) if node.step else DIM
            line = f"{start}  {guide}"
            line += self._label(node, terminal_width() - len(line))
            yield paint(fit(line), BOLD if self._steps and node is nodes[0] else style)

    def _label(self, node: Node, room: int) -> str:
        if not node.step:
            return f"({plural(node.others, 'other')})"
        note = " (inlined)" if _is_inlined(node.step) else ""
        name = printable(self._names[node.step])
        if terminal_width():
            name = short_name(name, max(room - len(note), _LEAST_NAME_WIDTH))
        return name + note


def _warn_of_broken_chains(profile: Profile) -> None:
    """In code without frame pointers, the kernel takes any word for the return address."""
    calls, event = profile.call_paths(), profile.main_event
    broken = sum(
        samples.get(event, 0)
        for path, samples in zip(calls.paths, calls.samples, strict=True)
        if len(path) > 1 and path[-2].binary and path[-2].binary.kind == "unknown"
    )
    if broken > _BROKEN_SHARE * profile.samples.get(event, 0):
        say(
            f"warning: {broken / profile.samples[event]:.0%} of the samples have no real caller, "
            "as the code lacks frame pointers; record with --call-graph dwarf"
        )


def _is_inlined(step: Step) -> bool:
    return isinstance(step, StandIn) and step.binary is not None


def _named(profile: Profile, calls: CallPaths, typed: str) -> list[Step]:
    """The function that a typed name means, and then its inlined copies."""
    entries: dict[Step, tuple[str, Sequence[str]]] = {}
    entries.update(name_entries(profile.all_functions).items())
    compiled = {parent_name(function.name) for function in profile.all_functions}
    others = {step.name: step for step in calls.stand_ins if step.name not in compiled}
    entries.update({step: (name, [name]) for name, step in others.items()})
    found = look_up(typed, entries, search=True)
    copies = [step for step in calls.stand_ins if step.name == parent_name(found.name)]
    return [found, *(step for step in copies if step is not found)]


def _guides(nodes: Sequence[Node], *, always_branches: bool) -> Iterator[str]:
    """What goes before each name. An only child keeps its parent's indent, as stacks are deep."""
    margins = [""]  # for the children of the last node at each depth
    for node in nodes:
        margin = margins[node.depth]
        is_only = node.is_first and node.is_last and node.step
        is_straight = is_only and not (always_branches and node.depth)
        own, below = ("", "") if is_straight else ("└ ", "  ") if node.is_last else ("├ ", "│ ")
        margins[node.depth + 1 :] = [margin + below]
        yield margin + own
