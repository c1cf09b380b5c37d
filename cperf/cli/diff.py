"""Compare two builds by absolute period: which functions changed, and is it more than noise?

Folders, or runs of several programs, are a suite: each benchmark gets a row.

examples:
  cperf diff old.data new.data
  cperf record -r 5 -o base.data -- ./old && cperf record -r 5 -o new.data -- ./new
  cperf diff base.data.* --vs new.data.* --fail-over 5
  cperf diff base.data.* --vs new.data.* --function saxpy
  cperf diff baseline.json.gz perf.data -o diff.html
  cperf diff base/ --vs new/ --fail-over 5 -o suite.md
  cperf diff base/ --vs new/ --benchmark sort --function merge
"""

from __future__ import annotations

from cperf.benchmarks.grouping import Side, load_sides
from cperf.cli.diff_output import add_output_flags, settle_output, show
from cperf.cli.options import Parser, loader_for, source_for
from cperf.cli.output import check_output
from cperf.cli.terminal import PROGRESS
from cperf.comparing.changes import diff
from cperf.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from cperf.model.profile import Profile


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    base, new = sides = Side(options.base), Side(options.vs)
    check_output(options.output, base.files + new.files)
    if options.fail_over is not None and min(len(base.files), len(new.files)) < 2:
        raise UsageError(
            "--fail-over needs at least two runs of each build; use `cperf record -r 5`"
        )
    loader = loader_for(options, branches=True)
    # Callers are shown if they were recorded, but not for a whole suite.
    loader.core_options["stacks"] |= not (base.has_folders or new.has_folders)

    def load(file: str) -> Profile:
        run = loader.load(source_for(file))
        return run if options.format == "text" else run.for_sharing()

    load_sides(base, new, load, loader, PROGRESS)
    if any(side.has_folders or len(side.groups) > 1 for side in sides):
        from cperf.cli.suite import show_suite

        return show_suite(base, new, loader, options)
    for error in *base.errors.values(), *new.errors.values():
        raise error
    if options.benchmark:
        raise UsageError("these are runs of one program, so leave out --benchmark")
    return show(diff(base.runs.values(), new.runs.values()), (base.files, new.files), options)


def _parse(arguments: list[str]) -> Namespace:
    parser = Parser("diff", "BASE... --vs NEW... [options]", __doc__)
    add = parser.add_argument
    add(
        "base", nargs="+", metavar="BASE",
        help="recordings, saved profiles or folders of them; just two need no --vs",
    )  # fmt: skip
    add("--vs", nargs="+", metavar="NEW", help="the runs of the new build")
    add("--benchmark", metavar="NAME", help="of a suite, show only this one, in full")
    parser.add_events()
    add_output_flags(parser)
    parser.add_load_flags()
    options = parser.parse_intermixed_args(arguments)
    if not options.vs:
        if len(options.base) != 2:
            parser.error("give two files, or put --vs between the two builds' runs")
        options.vs = [options.base.pop()]
    settle_output(options, options.base + options.vs)
    return options
