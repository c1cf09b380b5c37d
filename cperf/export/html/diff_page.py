"""The page for a diff."""

from __future__ import annotations

import os

from cperf._core import HOT_SHARE, label, namesake_numbers
from cperf.base.text import printable
from cperf.comparing.alignment import Line, align, prepare
from cperf.comparing.changes import Change, Diff
from cperf.export.html.code import address_steps, within_budget
from cperf.export.html.document import document
from cperf.export.html.facts import event_data, facts, warnings

_SCRIPTS = ["diff_listing.js", "diff.js"]


def diff_page(
    diff: Diff, changes: list[Change], base_files: list[str], new_files: list[str]
) -> bytes:
    """`changes` are those of `diff` to show, in order."""
    present = {change.event for change in changes}
    events = [event for event in diff.events if event in present] or diff.events
    listed = _worth_listing(diff, changes)
    prepare(listed)
    listings = {change: _listing(diff, change) for change in listed}
    keys = _keys(diff)
    data: dict[str, object] = {
        "events": [_event(diff, event) for event in events],
        "mainEvent": max(range(len(events)), key=lambda n: diff.new[0].samples[events[n]]),
        "facts": [facts(diff.base, base_files), facts(diff.new, new_files)],
        "warnings": warnings(diff.base + diff.new),
        "changes": [
            {
                "key": keys[change],
                "name": printable(change.name),
                "binary": printable(change.binary),
                "event": events.index(change.event),
                "verdict": change.verdict,
                "base": change.base,
                "new": change.new,
                "ratio": change.ratio,
                "text": change.describe(),
                "interval": change.interval
                and [min(max(end, 1e-3), 1e3) for end in change.interval],
                "intervalText": change.describe_interval(),
                "listing": listings.get(change),
            }
            for change in changes
        ],
    }
    return document(f"{_side_name(base_files)} → {_side_name(new_files)}", _SCRIPTS, data)


def _side_name(files: list[str]) -> str:
    more = f" and {len(files) - 1} more" if len(files) > 1 else ""
    return printable(os.path.basename(os.path.normpath(files[0]))) + more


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
    keys = {}
    for event in diff.events:
        changes = [change for change in diff.changes if change.event == event]
        numbers = namesake_numbers([(change.name, change.binary, "", 0) for change in changes])
        for change, number in zip(changes, numbers, strict=True):
            keys[change] = printable(label(change.name, change.binary, number))
    return keys


def _worth_listing(diff: Diff, changes: list[Change]) -> list[Change]:
    """What is hot, then what stands out from noise. A function shown alone counts as hot."""
    is_alone = len({(change.name, change.binary) for change in changes}) == 1
    totals = {event: diff.totals(event) for event in diff.events}
    candidates = []
    for change in changes:
        base, new = totals[change.event]
        is_hot = is_alone or change.base > HOT_SHARE * base or change.new > HOT_SHARE * new
        if is_hot or change.verdict != "noise":
            sides = change.base_functions, change.new_functions
            size = sum(sum({function.size for function in side}) for side in sides)
            candidates.append((change, size, is_hot))
    return within_budget(candidates)


def _listing(diff: Diff, change: Change) -> dict[str, object]:
    rows = align(diff, change)
    return {
        "same": [int(row.same) for row in rows],
        "sides": [_side([row.base for row in rows]), _side([row.new for row in rows])],
    }


def _side(lines: list[Line | None]) -> dict[str, object]:
    """`texts` has an entry for each row, and `addresses` one for each text that isn't None."""
    present = [(row, line) for row, line in enumerate(lines) if line]
    return {
        "texts": [line and line.text for line in lines],
        "addresses": address_steps(line.address for _, line in present),
        "costs": [(row, line.cost) for row, line in present if line.cost],
        "blocks": [(row, line.block_cost) for row, line in present if line.block_cost is not None],
        "headings": [(row, printable(line.heading)) for row, line in present if line.heading],
    }
