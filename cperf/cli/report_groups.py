"""The rows of `report` that come from `Profile.table`: as text, JSON or CSV."""

from __future__ import annotations

import os

from cperf.base.text import plural
from cperf.cli.inputs import source_text_for
from cperf.cli.report_table import Row
from cperf.cli.terminal import INLINED_IN, say
from cperf.model.groups import (
    FIGURES,
    THREAD_KEYS,
    fields_of,
    groups,
    has_iterations,
    in_order,
    leading_functions,
    ranked,
    row,
)
from cperf.model.names import unique_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable, Iterable, Sequence

    from cperf.cli.report_table import Layout
    from cperf.code.remarks import Remark
    from cperf.code.source_text import SourceText
    from cperf.model.groups import Group
    from cperf.model.parts import Function
    from cperf.model.profile import Profile
    from cperf.model.splits import Split


def layout(profile: Profile, options: Namespace) -> Layout:
    keys = options.by
    return _threads(profile, keys) if keys[0] in THREAD_KEYS else code_layout(profile, options)


def _threads(profile: Profile, keys: list[str]) -> Layout:
    """A process goes by the name of its hottest thread."""
    if "thread" in keys:
        found = groups(profile, [*THREAD_KEYS])
        return (
            ["pid/tid", keys[-1]],
            found,
            lambda g, _: _thread_row(g, f"{g.thread.pid}/{g.thread.tid}"),
        )
    found = groups(profile, keys)
    if "process" in keys:
        return ["pid", keys[-1]], found, lambda g, _: _thread_row(g, str(g.thread.pid))
    return ["comm"], found, lambda g, _: _thread_row(g)


def _thread_row(group: Group, *ids: str) -> Row:
    return Row([*ids, group.thread.comm or "?"])


def code_layout(profile: Profile, options: Namespace, split: Split | None = None) -> Layout:
    keys, fields = options.by, fields_of(options.by)
    within = leading_functions(profile, keys, options.top)
    found = groups(profile, keys, split, within=within)
    # A row may have code from several lines and calls. It shows the hottest.
    finer: dict[tuple[object, ...], list[Group]] = {}
    parts = groups(
        profile, keys if "file" in fields else [*keys, "line"], split, by_call=True, within=within
    )
    for part in parts:
        finer.setdefault(tuple(part.fields[field] for field in fields), []).append(part)
    frames = [frame for part in parts if part.source for frame in part.source.inline_chain]
    if not frames and keys != ["loop"]:
        say("there are no source lines: build with -g")
    file_name = _file_names({frame.file or "?" for frame in frames})
    names = unique_names(profile.all_functions, beside_binary=True)
    text = source_text_for(options, profile)
    remarks = _remarks(profile, found, options.remarks)

    columns: dict[str, Callable[[Group], str]] = {}  # those before the place and the function
    if "loop" in keys:
        columns["kind"] = _loop_kind
    if has_iterations(profile, keys):
        columns["iterations"] = _iterations
    if "binary" in keys:
        columns["binary"] = lambda group: group.fields["binary"]

    def describe(group: Group, event: str) -> Row:
        parts = finer[tuple(group.fields[field] for field in fields)]
        line = _hottest_line(parts, event)
        cells = [cell(group) for cell in columns.values()]
        cells += _place(line, keys, file_name), _name(ranked(parts, event), names)
        return Row(cells, _line_text(line[0], text), remarks.get(group, ()))

    place = "line" if "line" in keys else "loop" if "loop" in keys else "hottest line"
    return [*columns, place, "function"], found, describe


def _line_text(part: Group, text: SourceText) -> str:
    if part.fields["line"] == 0:
        return "(the compiler gave this code no line)"
    return text.line(part.source) if part.source and part.fields["line"] else ""


def _hottest_line(parts: list[Group], event: str) -> list[Group]:
    """The parts with that line, hottest first. Line 0 and no line come after any real one."""
    lines: dict[tuple[str | None, int | None], list[Group]] = {}
    for part in ranked(parts, event):
        lines.setdefault((part.fields["file"], part.fields["line"]), []).append(part)
    return lines[
        max(lines, key=lambda at: (bool(at[1]), sum(p.period.get(event, 0) for p in lines[at])))
    ]


def _loop_kind(group: Group) -> str:
    bits = group.fields["vector_bits"]
    if not group.loops:
        return "unknown" if bits is None else "no loop"
    return f"{bits}-bit" if bits else "scalar"


def _iterations(group: Group) -> str:
    trips = group.loops[0].trips if group.loops else None
    return f"{trips.describe() if trips else '':>{len('iterations')}}"


def _place(parts: Sequence[Group], keys: list[str], file_name: Callable[[str], str]) -> str:
    """Their line, and the compiled function's that it was inlined at; else their binary, once."""
    first = parts[0]
    if first.fields["line"] is None or not first.source:
        binary = "" if "binary" in keys else first.function.binary.name
        return f"{binary}+{first.loops[0].address:#x}" if first.loops else binary
    own, *callers = first.source.inline_chain
    places = [f"{file_name(f.file or '?')}:{f.line}" for f in (own, *callers[-1:])]
    copies = [loop for loop in first.loops if loop.samples and "line" not in keys]
    sources = [p.source for p in parts] + [loop.source for loop in copies]
    calls = {source.inline_chain[-1] for source in sources if source}
    return " at ".join(places) + (" etc." if callers and len(calls) > 1 else "")


def _name(parts: Sequence[Group], names: dict[Function, str]) -> str:
    """The source function, and the compiled ones that it is in."""
    inlined: str = parts[0].fields["inlined"]
    hosts = list(dict.fromkeys(part.function for part in parts))
    host = names[hosts[0]] if len(hosts) == 1 else plural(len(hosts), "function")
    if any(part.source and len(part.source.inline_chain) > 1 for part in parts):
        return inlined + INLINED_IN + host
    return host if len(hosts) == 1 else inlined


def _file_names(paths: Iterable[str]) -> Callable[[str], str]:
    """For each of these paths, as little of its end as tells it from the others."""
    by_name: dict[str, set[str]] = {}
    for path in paths:
        by_name.setdefault(os.path.basename(path), set()).add(os.path.normpath(path))

    def file_name(path: str) -> str:
        others = by_name[os.path.basename(path)] - {os.path.normpath(path)}
        parts = os.path.normpath(path).split("/")
        ends = ("/".join(parts[-count:]) for count in range(1, len(parts) + 1))
        return next((e for e in ends if not any(f"/{o}".endswith(f"/{e}") for o in others)), path)

    return file_name


def _hot_remarks(profile: Profile, found: list[Group], path: str) -> dict[Group, list[Remark]]:
    from cperf.model.remarks import hot_remarks

    answers = hot_remarks(profile, path, [(group.function, group.loops) for group in found])
    return dict(zip(found, answers, strict=True))


def _remarks(profile: Profile, found: list[Group], path: str | None) -> dict[Group, list[str]]:
    if not path:
        return {}
    from cperf.cli.remarks import remark_lines

    return {group: remark_lines(own) for group, own in _hot_remarks(profile, found, path).items()}


def as_data(profile: Profile, options: Namespace, events: list[str], split: Split | None) -> str:
    from cperf.export.tabular import as_csv, as_json

    within = leading_functions(profile, options.by, options.top)
    found = groups(profile, options.by, split, within=within)
    fields = [*FIGURES, *fields_of(options.by)]
    if has_iterations(profile, options.by):
        fields.append("iterations")
    if options.remarks:
        fields.append("remarks")
        remarks = _hot_remarks(profile, found, options.remarks)
        for group in found:
            own = remarks.get(group, ())
            group.fields["remarks"] = (
                [vars(remark) for remark in own]
                if options.format == "json"
                else " | ".join(f"{remark.kind}: {remark.text}" for remark in own)
            )
    rows = [
        row(profile, g, e)
        for e in events
        for g in in_order(ranked(found, e), options.by, options.top)
    ]
    return as_json(rows) if options.format == "json" else as_csv(fields, rows)
