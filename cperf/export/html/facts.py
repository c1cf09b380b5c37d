"""What both pages say about a recording as a whole."""

from __future__ import annotations

import shlex

from cperf.base.text import is_clock, plural, printable
from cperf.model.profile import Profile


def event_data(event: str) -> dict[str, object]:
    return {"name": printable(event), "isTime": is_clock(event)}


def facts(runs: list[Profile], files: list[str]) -> list[tuple[str, str]]:
    """Labels and values. Where runs differ, a value has a line for each."""
    machines = [run.machine for run in runs]
    values: dict[str, list[str | None]] = {
        "File" if len(files) == 1 else "Files": list(files),
        "Command": [shlex.join(machine.command) for machine in machines],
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
    """Why counts may be too low, and each binary that lacks names, with its cure."""
    found = []
    if any(run.partial for run in runs):
        found.append("A damaged recording was read only in part, so counts are too low.")
    if any(run.throttled for run in runs):
        found.append("The kernel throttled sampling, so counts are too low.")
    if lost := sum(run.lost for run in runs):
        found.append(f"The kernel dropped {plural(lost, 'sample')}, so counts are too low.")
    found += [
        printable(f"{binary.name}: {binary.problem}")
        for run in runs
        for binary in run.binaries
        if binary.problem
    ]
    return list(dict.fromkeys(found))
