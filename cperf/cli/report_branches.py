"""`report --branches`: the recorded branches, the most frequent first."""

from __future__ import annotations

from cperf.base.short_names import short_name
from cperf.base.text import plural, printable
from cperf.cli.terminal import BOLD, DIM, fit, heat, paint, table
from cperf.errors import UsageError
from cperf.model.names import unique_names
from cperf.model.sharing import HIDDEN_ADDRESSES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Iterator

    from cperf.model.branches import Branch
    from cperf.model.parts import Function
    from cperf.model.profile import Profile

_FIELDS = [
    "count", "mispredicted", "cycles", "from_binary", "from_function", "from_address", "to_binary",
    "to_function", "to_address",
]  # fmt: skip
_NAME_WIDTH = 48


def branch_lines(profile: Profile, options: Namespace) -> Iterator[str]:
    profile = profile.for_sharing()
    if not profile.branches:
        raise UsageError("there are no branch stacks; record with `perf record -b`")
    shown = profile.branches[: options.top or None]
    names = unique_names(profile.all_functions, beside_binary=options.format != "text")
    if options.format == "text":
        yield from _text(profile.branches, shown, names)
        return
    from cperf.export.tabular import as_csv, as_json

    rows = [dict(zip(_FIELDS, _values(branch, names), strict=True)) for branch in shown]
    yield (as_json(rows) if options.format == "json" else as_csv(_FIELDS, rows)).removesuffix("\n")


def _values(branch: Branch, names: dict[Function, str]) -> Iterator[object]:
    yield from (branch.count, branch.mispredicted, branch.cycles)
    yield from (branch.from_function.binary.name, names[branch.from_function], branch.from_address)
    yield from (branch.to_function.binary.name, names[branch.to_function], branch.to_address)


def _text(every: list[Branch], shown: list[Branch], names: dict[Function, str]) -> Iterator[str]:
    def place(function: Function, address: int) -> str:
        if function.binary.kind == "unknown":
            return "[unknown]" if address in HIDDEN_ADDRESSES else f"{address:#x}"
        if not function.size:
            return printable(f"{function.binary.name}+{address:#x}")
        name = printable(short_name(names[function], _NAME_WIDTH))
        return f"{name}+{address - function.address:#x}"

    total = sum([branch.count for branch in every])
    yield paint(f"{total:,} recorded branches, {len(every):,} distinct", BOLD)
    columns = {
        "share": [f"{branch.count / total:.2%}" for branch in shown],
        "count": [f"{branch.count:,}" for branch in shown],
    }
    # Processors differ in what they record.
    if any(branch.mispredicted for branch in every):
        columns["mispredicted"] = [f"{branch.mispredicted / branch.count:.1%}" for branch in shown]
    if any(branch.cycles for branch in every):
        columns["cycles"] = [f"{branch.cycles / branch.count:,.1f}" for branch in shown]
    columns["from"] = [place(branch.from_function, branch.from_address) for branch in shown]
    columns["to"] = [place(branch.to_function, branch.to_address) for branch in shown]
    grid = [tuple(columns), *zip(*columns.values(), strict=True)]
    styles = [DIM, *(heat(branch.count / total / 2) for branch in shown)]
    for line, style in zip(table(grid, ">" * (len(grid[0]) - 2) + "<<"), styles, strict=True):
        yield paint(fit(line), style)
    if rest := len(every) - len(shown):
        yield paint(f"({plural(rest, 'other')})", DIM)
