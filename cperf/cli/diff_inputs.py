"""What the files that `cperf diff` is given are, and comparing them."""

from __future__ import annotations

import os

from cperf.cli.options import loader_for, source_for
from cperf.cli.terminal import PROGRESS
from cperf.comparing.changes import diff
from cperf.errors import UsageError
from cperf.reading.workers import map_on_all_cores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable

    from cperf.comparing.changes import Diff


def diff_files(options: Namespace, show: Callable[[Diff, Namespace], int]) -> int:
    """Compare `options.base` with `options.vs`, and return the exit status."""
    if options.fail_over is not None and min(len(options.base), len(options.vs)) < 2:
        raise UsageError(
            "--fail-over needs at least two runs of each build; use `cperf record -r 5`"
        )
    for side in options.base, options.vs:
        _check_side(side)
    if options.base != options.vs and (both := set(options.base) & set(options.vs)):
        raise UsageError(f"{min(both)} is on both sides of --vs")
    files = options.base + options.vs
    loader = loader_for(options)
    runs = map_on_all_cores(
        lambda file: loader.load(source_for(file)),
        files,
        loader,
        lambda done: PROGRESS("loading", done, len(files)),
    )
    if options.format != "text":
        runs = [run.for_sharing() for run in runs]
    return show(diff(runs[: len(options.base)], runs[len(options.base) :]), options)


def _check_side(files: list[str]) -> None:
    """A pattern such as base.data.* easily takes in what isn't a run of this build."""
    paths = [os.path.realpath(file) for file in files]
    for file, path in zip(files, paths, strict=True):
        if paths.count(path) > 1:
            raise UsageError(f"{file} is given twice, which would hide the spread between runs")
        if file.endswith((".failed", ".old")) and len(files) > 1:
            raise UsageError(f"{file} is left from a failed or earlier recording; leave it out")
