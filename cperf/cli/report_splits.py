"""The rows of `report` whose keys need single samples, such as `comm,function`, `cpu` or `time`."""

from __future__ import annotations

from cperf.base.text import duration
from cperf.cli.inputs import source_for
from cperf.cli.report_groups import code_layout
from cperf.cli.report_table import Row
from cperf.errors import UsageError
from cperf.model.groups import CODE_KEYS, groups
from cperf.model.names import unique_names
from cperf.model.rows import RowReader
from cperf.model.splits import Split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from typing import Any

    from cperf.cli.report_table import Layout
    from cperf.model.groups import Group
    from cperf.model.profile import Profile
    from cperf.reading.loading import Loader

_BAR_WIDTH = 40


def load_split(loader: Loader, files: list[str], options: Namespace) -> tuple[Profile, Split]:
    if len(files) > 1:
        raise UsageError(
            f"--by {','.join(options.by)} takes one recording; to query several, make one table "
            "of them with `cperf export -o all.parquet`"
        )
    profile = loader.load(source_for(files[0]))
    place = None if CODE_KEYS.keys().isdisjoint(options.by) else "location"
    return profile, Split(RowReader(profile, files[0]), options.by, options.interval, place=place)


def layout(profile: Profile, options: Namespace, split: Split) -> Layout:
    """The keys of samples come first, since the names of functions can be long."""
    if {"inlined", "line", "loop"}.isdisjoint(options.by):
        headings, found, describe = _plain_layout(profile, options.by, split)
    else:
        headings, found, describe = code_layout(profile, options, split)
    threads = profile.threads[::-1] if "comm" not in options.by else []
    names = {
        "thread": {t.tid: t.comm for t in threads},
        "process": {t.pid: t.comm for t in threads},
    }
    decimals = len(f"{split.interval % 10**9:09}".rstrip("0"))
    width = len(f"{split.length / 1e9:.{decimals}f}")

    def cell(key: str, value: Any) -> str:
        if value is None:
            return "?"
        if key == "time":
            return f"{value:{width}.{decimals}f} s"
        return f"{value} {names.get(key, {}).get(value) or ''}".rstrip()

    def describe_all(group: Group, event: str) -> Row:
        row = describe(group, event)
        cells = [cell(key, group.fields[key]) for key in split.keys]
        return Row(cells + row.cells, row.source, row.notes)

    own = [f"{duration(split.interval)} interval" if key == "time" else key for key in split.keys]
    return own + headings, found, describe_all


def _plain_layout(profile: Profile, keys: list[str], split: Split) -> Layout:
    found = groups(profile, keys, split)
    if "function" in keys:
        names = unique_names(profile.all_functions, beside_binary=True)
        return (
            ["binary", "function"],
            found,
            lambda g, _: Row([g.function.binary.name, names[g.function]]),
        )
    if "binary" in keys:
        return ["binary"], found, lambda g, _: Row([g.fields["binary"]])
    if "time" not in keys:
        return [], found, lambda g, _: Row([])
    peaks = {e: max(g.period.get(e, 0) for g in found) or 1 for e in profile.events}
    return [""], found, lambda g, e: Row(["#" * round(_BAR_WIDTH * g.period.get(e, 0) / peaks[e])])
