"""diff and pool: what is done with the repeat runs of one program, loaded or not."""

from __future__ import annotations

import os

from cperf.benchmarks.files import both_builds, runs_among
from cperf.comparing.changes import Diff, diff_of_repeats
from cperf.model.pooling import pool_of_repeats
from cperf.model.profile import Profile
from cperf.reading.loading import load_many

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from cperf._types import Path

    Runs = Profile | Path | Iterable[Profile] | Iterable[Path]

_PATHS = str, bytes, os.PathLike


def diff(
    base: Runs,
    new: Runs | None = None,
    *,
    remarks: Path | None = None,
    new_remarks: Path | None = None,
) -> Diff:
    """Compare two builds by absolute period.

    Each is a Profile or a path, or several from repeat runs, or a folder of those.
    A folder that `compare` kept has both builds, and needs no `new`.
    `remarks` and `new_remarks` are the optimization records of each build: a file or a folder.
    """
    if new is None:
        folders = [os.fsdecode(base)] if isinstance(base, _PATHS) else []
        base, new = (side.files for side in both_builds(folders, None))
    result = diff_of_repeats(_loaded(base), _loaded(new))
    result.remarks = remarks, new_remarks
    return result


def pool(runs: Runs) -> Profile:
    """One profile with the samples of all these repeat runs: Profiles, paths or a folder."""
    return pool_of_repeats(_loaded(runs))


def _loaded(given: Runs) -> list[Profile]:
    runs = [given] if isinstance(given, (Profile, *_PATHS)) else list(given)
    paths = [os.fsdecode(run) for run in runs if isinstance(run, _PATHS)]
    profiles = [run for run in runs if isinstance(run, Profile)]
    if len(paths) + len(profiles) < len(runs):
        raise TypeError("runs must be Profiles or paths")
    return [*profiles, *load_many(runs_among(paths) if paths else [], branches=True)]
