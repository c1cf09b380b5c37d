"""Finding the same event in different runs, which perf may have spelled differently."""

from __future__ import annotations

from copy import copy

from cperf.base.event_names import event_key
from cperf.errors import UsageError, warn
from cperf.model.profile import Profile


def with_common_events(runs: list[Profile]) -> tuple[list[str], list[Profile]]:
    """The events that all runs have samples of, and the runs, with one name for each event."""
    if not all(run.samples for run in runs):
        raise UsageError("some runs have no samples; check the filters, or record for longer")
    names = {event_key(event): event for run in reversed(runs) for event in run.events}
    runs = [
        _renamed(run, [names.get(event_key(e), e) for e in run.tables["events"]]) for run in runs
    ]
    events = list(dict.fromkeys(event for run in runs for event in run.events))
    common = [event for event in events if all(event in run.events for run in runs)]
    if not common:
        kinds = " and ".join(dict.fromkeys(", ".join(run.events) for run in runs))
        raise UsageError(f"the runs have no event in common ({kinds}); record all with the same -e")
    if others := [event for event in events if event not in common]:
        warn([f"not comparing {', '.join(others)}, of which some runs have no samples"])
    return common, runs


def _renamed(run: Profile, events: list[str]) -> Profile:
    """A run that has two spellings of one event keeps them apart."""
    if events == list(run.tables["events"]) or len(set(events)) < len(events):
        return run
    listings = copy(run._listings)
    listings.tables = run.tables | {"events": events}
    return Profile(listings)
