"""Which runs are repeats of one program."""

from __future__ import annotations

from cperf.errors import UsageError, warn
from cperf.model.profile import Profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def repeat_runs(side: Profile | Iterable[Profile], what: str) -> list[Profile]:
    """One side of a diff, checked. `what` names the side."""
    runs = [side] if isinstance(side, Profile) else list(side)
    if not all(isinstance(run, Profile) for run in runs):
        raise TypeError(f"{what} must be a Profile or several; cperf.load reads one from a file")
    if not runs:
        raise UsageError(f"{what} has no runs")
    if len(set(map(id, runs))) < len(runs):
        raise UsageError(f"{what} has one run twice, which would hide the spread between runs")
    builds: dict[str, set[str]] = {}
    for run in runs:
        for binary in run.binaries:
            if binary.build_id and run.share(binary) > 0.05:
                builds.setdefault(binary.path, set()).add(binary.build_id)
    mixed = [path for path, ids in builds.items() if len(ids) > 1]
    warn(
        [
            f"the {what} runs are of several builds of {path}; leave out the stale ones"
            for path in mixed
        ]
    )
    return runs
