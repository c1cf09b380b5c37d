"""The page for a diff."""

from __future__ import annotations

import shlex
from pathlib import PurePath

from cperf._core import label, namesake_numbers
from cperf.base.text import printable
from cperf.code import flow
from cperf.code.source_text import SourceText
from cperf.comparing.alignment import Line, Row, align, align_loop, prepare
from cperf.comparing.changes import Change, Diff
from cperf.comparing.loop_changes import LoopChange
from cperf.comparing.loop_text import loop_source, place_of
from cperf.comparing.statistics import Comparison
from cperf.export.html.code import address_steps, within_budget
from cperf.export.html.diff_stacks import diff_stacks_data
from cperf.export.html.document import document
from cperf.export.html.facts import event_data, facts, name_data, warnings
from cperf.model.programs import recorded_command

SCRIPTS = [
    "diff.css",
    "arrows.js",
    "diff_listing.js",
    "flame_tree.js",
    "flame.js",
    "diff_flame.js",
    "diff.js",
]


def diff_page(
    diff: Diff,
    changes: list[Change],
    base_files: list[str],
    new_files: list[str],
    text: SourceText | None = None,
) -> bytes:
    """`changes` are those of `diff` to show, in order. Without `text`, it has no source text."""
    title = printable(" → ".join(_side_names(diff, base_files, new_files)))
    data = diff_data(diff, changes, base_files, new_files, text)
    return document(title, [*SCRIPTS, "diff_start.js"], data)


def diff_data(
    diff: Diff,
    changes: list[Change],
    base_files: list[str],
    new_files: list[str],
    text: SourceText | None = None,
    *,
    listed: list[Change] | None = None,
) -> dict[str, object]:
    """What `showDiff` in assets/diff.js takes.

    With `listed`, only those changes get their code, and there is no flame graph.
    """
    present = {change.event for change in changes}
    events = [event for event in diff.events if event in present] or diff.events
    keys = _keys(diff)
    links = {change.unit: keys[change] for change in changes}
    stacks = diff_stacks_data(diff, events, links) if listed is None else None
    listed = _worth_listing(diff, changes) if listed is None else listed
    prepare(listed)
    diff.find_loops(listed)
    code = {change: _code(change, text) for change in listed}
    return {
        "events": [_event(diff, event) for event in events],
        "mainEvent": max(range(len(events)), key=lambda n: diff.new[0].samples[events[n]]),
        "facts": [facts(diff.base, base_files), facts(diff.new, new_files)],
        "warnings": warnings(diff.base + diff.new),
        "stacks": stacks,
        "changes": [
            {
                "key": keys[change],
                **name_data(change.name),
                "binary": printable(change.binary),
                "event": events.index(change.event),
                **comparison_data(change),
                "facts": list(
                    map(printable, change.facts if change in code else change.unit.facts)
                ),
                **code.get(change, {}),
            }
            for change in changes
        ],
    }


def comparison_data(row: Comparison) -> dict[str, object]:
    return {
        "verdict": row.verdict,
        "base": row.base,
        "new": row.new,
        "ratio": row.ratio,
        "text": row.describe(),
        "interval": row.interval and [min(max(end, 1e-3), 1e3) for end in row.interval],
        "intervalText": row.describe_interval(),
    }


def _side_names(diff: Diff, *sides: list[str]) -> list[str]:
    """Their commands, if those differ, and else their files."""
    words = [recorded_command(runs[0]) for runs in (diff.base, diff.new)]
    if all(words) and words[0] != words[1]:
        count = 1 if words[0][0] != words[1][0] else None
        paths = [PurePath(own[0]) for own in words]
        rests = [shlex.join(own[1:count]) for own in words]
    else:
        paths = [PurePath(files[0]) for files in sides]
        rests = [f"and {len(files) - 1} more" if len(files) > 1 else "" for files in sides]
    depth = 2 if paths[0].name == paths[1].name else 1
    ends = [PurePath(*path.parts[-depth:]) for path in paths]
    return [f"{end} {rest}".rstrip() for end, rest in zip(ends, rests, strict=True)]


def _event(diff: Diff, event: str) -> dict[str, object]:
    base, new = diff.totals(event)
    return {
        **event_data(event),
        "base": base,
        "new": new,
        "text": diff.whole[event].describe(),
        "verdict": diff.whole[event].verdict,
        "intervalText": diff.whole[event].describe_interval(),
        "conclusion": diff.conclusion([event]),
    }


def _keys(diff: Diff) -> dict[Change, str]:
    """A name for links, which no other change of the same event has."""
    binaries: dict[str, set[str]] = {}
    for change in diff.changes:
        binaries.setdefault(change.name, set()).add(change.binary)
    keys = {}
    for event in diff.events:
        changes = [change for change in diff.changes if change.event == event]
        numbers = namesake_numbers([(change.name, change.binary, "", 0) for change in changes])
        for change, number in zip(changes, numbers, strict=True):
            binary = change.binary if len(binaries[change.name]) > 1 else None
            keys[change] = printable(label(change.name, binary, number))
    return keys


def _worth_listing(diff: Diff, changes: list[Change]) -> list[Change]:
    """What is hot, then what stands out from noise. A function shown alone counts as hot."""
    is_alone = len({(change.name, change.binary) for change in changes}) == 1
    candidates = []
    for change in changes:
        is_hot = is_alone or diff.is_hot(change)
        if is_hot or change.stands_out:
            bodies = change.unit.bodies(0) + change.unit.bodies(1)
            candidates.append((change, sum(body.function.size for body in bodies), is_hot))
    return within_budget(candidates)


def _code(change: Change, text: SourceText | None) -> dict[str, object]:
    loops = [
        {
            "title": loop.title(),
            "headline": loop.headline(),
            "base": loop.base,
            "new": loop.new,
            "verdict": loop.verdict,
            "facts": list(map(printable, loop.facts)),
            "source": loop_source(loop, text) if text else [],
            "listing": _listing(change, align_loop(loop), loop, text),
        }
        for loop in change.changed_loops
    ]
    return {
        "listing": _listing(change, align(change), None, text),
        "loops": loops,
        "callers": [caller.headline() for caller in change.callers if caller.stands_out],
    }


def _listing(
    change: Change, rows: list[Row], loop: LoopChange | None, text: SourceText | None
) -> dict[str, object]:
    sides = [row.base for row in rows], [row.new for row in rows]
    new_files = {line.source.file for line in sides[1] if line and line.source}
    data = []
    for side, lines in enumerate(sides):
        arch = next((body.function.binary.arch for body in change.unit.bodies(side)), None)
        places: list[tuple[int, str, str]] = []
        for row, line in enumerate(lines if text else ()):
            if line and (place := place_of(line, loop, side)) != (places[-1][1] if places else ""):
                # After an edit and a rebuild, the file is no longer the base's.
                source = line.source
                has_text = source and not loop and (side or source.file not in new_files)
                places.append(
                    (row, place, text.line(source) if text and source and has_text else "")
                )
        data.append(_side(lines, arch) | {"places": places})
    return {"same": [int(row.same) for row in rows], "sides": data}


def _side(lines: list[Line | None], arch: str | None) -> dict[str, object]:
    """`texts` has an entry for each row, and `addresses` one for each text that isn't None."""
    present = [(row, line) for row, line in enumerate(lines) if line]
    texts = [line.text if line else None for line in lines]
    arrows = flow.arrows([line.address if line else -1 for line in lines], texts, arch)
    return {
        "texts": texts,
        "addresses": address_steps(line.address for _, line in present),
        "costs": [(row, line.cost) for row, line in present if line.cost],
        "blocks": [(row, line.block_cost) for row, line in present if line.block_cost is not None],
        "headings": [(row, printable(line.heading)) for row, line in present if line.heading],
        "arrows": [(arrow.source, arrow.target, arrow.lane) for arrow in arrows],
    }
