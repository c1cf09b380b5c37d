"""Compare two builds by absolute period: which functions changed, and is it more than noise?

Runs of several programs, or folders of them, are a suite: each benchmark gets a row.

examples:
  cperf compare ./old ./new --keep runs/ && cperf diff runs/ -o diff.html
  cperf diff old.data new.data
  cperf record -r 5 -o base.data -- ./old && cperf record -r 5 -o new.data -- ./new
  cperf diff base.data.* --vs new.data.* --fail-over 5
  cperf diff base.data.* --vs new.data.* --function saxpy
  cperf diff baseline.json.gz perf.data -o diff.html
  cperf diff base/ --vs new/ --fail-over 5 -o suite.md
  cperf diff base/ --vs new/ --benchmark sort --function merge
"""

from __future__ import annotations

from cperf.benchmarks.files import both_builds, is_folder_of_runs
from cperf.benchmarks.grouping import load_sides
from cperf.cli.diff_output import add_output_flags, settle_output, show
from cperf.cli.inputs import loader_for, source_for
from cperf.cli.options import Parser
from cperf.cli.output import check_output
from cperf.cli.terminal import PROGRESS
from cperf.comparing.changes import diff_of_repeats
from cperf.errors import UsageError, describe, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from cperf.model.profile import Profile


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    old_files, new_files = both_builds(options.base, options.vs)
    check_output(options.output, old_files.files + new_files.files)
    if options.fail_over is not None and min(len(old_files.files), len(new_files.files)) < 2:
        raise UsageError(
            "--fail-over needs at least two runs of each build; use `cperf record -r 5`"
        )
    # Callers are shown if they were recorded, but not for a whole suite.
    may_be_suite = old_files.may_be_suite() or new_files.may_be_suite()
    loader = loader_for(options, branches=True, stacks=not may_be_suite)

    def load(file: str) -> Profile:
        run = loader.load(source_for(file))
        return run if options.format == "text" else run.for_sharing()

    base, new = load_sides(old_files, new_files, load, loader, PROGRESS)
    if len(base.groups) > 1 or len(new.groups) > 1:
        from cperf.cli.suite import show_suite

        return show_suite(base, new, loader, options)
    for side in base, new:
        for error in side.errors:
            if not (side.is_named and side.groups):
                raise error
            warn([f"left out {describe(error)}"])
    (old,), (fresh,) = base.groups, new.groups
    if options.benchmark and options.benchmark not in (old.name, fresh.name):
        raise UsageError("these are runs of one program, so leave out --benchmark")
    return show(diff_of_repeats(old.runs, fresh.runs), (old.files, fresh.files), options)


def _parse(arguments: list[str]) -> Namespace:
    parser = Parser("diff", "BASE... --vs NEW... [options]", __doc__)
    add = parser.add_argument
    add(
        "base", nargs="+", metavar="BASE",
        help="recordings, saved profiles or folders of them; just two need no --vs, nor does "
        "a folder from `cperf compare --keep`",
    )  # fmt: skip
    add("--vs", nargs="+", metavar="NEW", help="the runs of the new build")
    add("--benchmark", metavar="NAME", help="of a suite, show only this one, in full")
    parser.add_events()
    add_output_flags(parser)
    parser.add_load_flags()
    options = parser.parse_intermixed_args(arguments)
    if not options.vs and len(options.base) == 2:
        options.vs = [options.base.pop()]
    elif not options.vs and (len(options.base) > 1 or not is_folder_of_runs(options.base[0])):
        parser.error("give two files, or put --vs between the two builds' runs")
    settle_output(options, options.base + (options.vs or []))
    return options
