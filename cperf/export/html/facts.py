"""What pages say about events, names, counts, and a recording as a whole."""

from __future__ import annotations

import shlex

from cperf._core import HOT_SHARE
from cperf.base.perf_words import without_scratch
from cperf.base.short_names import short_name
from cperf.base.text import is_clock, plural, printable, with_flags
from cperf.model.profile import Profile
from cperf.model.tables import Counted

#: How many characters of a name fit in a table beside a listing.
_BRIEF_WIDTH = 36


def event_data(event: str) -> dict[str, object]:
    return {"name": printable(event), "isTime": is_clock(event)}


def name_data(name: str, *, shortens: bool = True) -> dict[str, object]:
    """A function's name, and its shorter forms if it is long."""
    name = printable(name)
    if len(name) <= _BRIEF_WIDTH or not shortens:
        return {"name": name}
    short = short_name(name)
    return {"name": name, "short": short, "brief": short_name(short, _BRIEF_WIDTH)}


def counts_data(events: list[str], *parts: Counted) -> dict[str, object]:
    """The sums of some parts, for each event."""
    return {
        "samples": [sum([part.samples.get(event, 0) for part in parts]) for event in events],
        "period": [sum([part.period.get(event, 0) for part in parts]) for event in events],
    }


def facts(runs: list[Profile], files: list[str]) -> list[tuple[str, str]]:
    """Labels and values. Where runs differ, a value has a line for each."""
    machines = [run.machine for run in runs]
    values: dict[str, list[str | None]] = {
        "File" if len(files) == 1 else "Files": list(files),
        "Command": [shlex.join(without_scratch(machine.command)) for machine in machines],
        "Host": [machine.hostname for machine in machines],
        "Processor": [machine.cpu for machine in machines],
        "Architecture": [machine.arch for machine in machines],
        "Linux": [machine.os_release for machine in machines],
        "Lost samples": [f"{sum(run.lost for run in runs):,}"],
    }
    return [
        (label, "\n".join(printable(line) for line in dict.fromkeys(lines) if line))
        for label, lines in values.items()
        if any(lines)
    ]


def warnings(runs: list[Profile]) -> list[str]:
    """Why counts may be too low, and each hot binary that lacks names, with its cure."""
    found = []
    if any(run.partial for run in runs):
        found.append("A damaged recording was read only in part, so counts are too low.")
    if any(run.throttled for run in runs):
        found.append("The kernel throttled sampling, so counts are too low.")
    if lost := sum(run.lost for run in runs):
        found.append(f"The kernel dropped {plural(lost, 'sample')}, so counts are too low.")
    found += [f"{note}." for run in runs if (note := run.truncation_note())]
    found += [
        printable(f"{binary.name}: {with_flags(binary.problem)}")
        for run in runs
        for binary in run.binaries
        if binary.problem and run.share(binary) > HOT_SHARE
    ]
    return list(dict.fromkeys(found))
