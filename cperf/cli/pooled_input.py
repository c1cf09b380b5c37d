"""The one profile that `report`, `annotate` and `export` show: a file's, or repeat runs' pooled."""

from __future__ import annotations

import os

from cperf.cli.options import source_for
from cperf.cli.terminal import PROGRESS, say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.model.profile import Profile
    from cperf.reading.loading import Loader


def load_pooled(loader: Loader, paths: list[str]) -> Profile:
    """A folder stands for the runs in it."""
    if len(paths) == 1 and not os.path.isdir(paths[0]):
        return loader.load(source_for(paths[0]))
    from cperf.benchmarks.files import runs_among
    from cperf.model.pooling import pool_of_repeats
    from cperf.reading.workers import map_on_all_cores

    if len(files := runs_among(paths)) == 1:
        return loader.load(files[0])
    loader.core_options["hot_code"] = False  # What is hot in the sum may be cold in some runs.
    runs = map_on_all_cores(
        lambda file: loader.load(source_for(file)),
        files,
        loader,
        lambda done: PROGRESS("loading", done, len(files)),
    )
    profile = pool_of_repeats(runs)
    profile.filter_hint = runs[0].filter_hint
    say(f"pooled {len(runs):,} runs; counts and times are their sums")
    return profile


def is_input(word: str) -> bool:
    """Whether an argument names a run, and not a function that a file happens to be named after."""
    if not os.path.exists(word):
        return False
    from cperf.benchmarks.files import is_folder_of_runs, is_run

    return word.endswith("/") if is_folder_of_runs(word) else os.path.isdir(word) or is_run(word)
