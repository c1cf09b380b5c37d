"""A diff's stacks, as assets/diff_flame.js reads them."""

from __future__ import annotations

from cperf.base.text import printable
from cperf.export.html.facts import name_data
from cperf.export.html.stacks import tree_data

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.comparing.changes import Diff
    from cperf.comparing.stacks import Path
    from cperf.comparing.units import Unit


def diff_stacks_data(
    diff: Diff, events: list[str], keys: dict[Unit, str]
) -> dict[str, object] | None:
    """Each path has the mean period of a run for each event and side. `keys` are for links."""
    if not diff.stacks:
        return None
    runs = len(diff.base), len(diff.new)
    means: dict[Path, list[float]] = {}
    for hits in diff.stacks.hits.values():
        for path, side, _, counts in hits:
            own = means.setdefault(path, [0.0] * 2 * len(events))
            for number, event in enumerate(events):
                own[2 * number + side] += counts.period.get(event, 0) / runs[side]
    steps = list(dict.fromkeys(step for path in means for step in path))
    periods = [[round(own[n], 2) for own in means.values()] for n in range(2 * len(events))]
    data, _ = tree_data(steps, list(means), periods)
    return data | {
        "steps": [
            name_data(step.name)
            | {
                "binary": step.binary and printable(step.binary),
                "key": step.unit and keys.get(step.unit),
            }
            for step in steps
        ],
        "standIns": [],
        "noise": [_noise(diff, event) for event in events],
    }


def _noise(diff: Diff, event: str) -> dict[str, object]:
    """What one sample adds to each side's mean, and how far off the whole run's ratio may be."""
    sides = diff.base, diff.new
    samples = [sum(run.samples[event] for run in side) for side in sides]
    whole = diff.whole[event]
    return {
        "quanta": [mean / (n or 1) for mean, n in zip(diff.totals(event), samples, strict=True)],
        "doubt": 1 - whole.interval[0] / whole.ratio if whole.interval and whole.ratio else 0,
    }
