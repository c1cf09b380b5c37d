"""What `cperf diff` does with the runs of several programs."""

from __future__ import annotations

from cperf.benchmarks.suite import SuiteDiff, worst_change, worst_loop
from cperf.cli import suite_text
from cperf.cli.diff_output import deliver, show, text_of, writer_for
from cperf.cli.inputs import chosen_events, source_text_for
from cperf.cli.terminal import PROGRESS
from cperf.errors import UsageError
from cperf.reading.workers import map_on_all_cores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Callable
    from typing import TypeVar

    from cperf.benchmarks.grouping import Side
    from cperf.comparing.changes import Diff
    from cperf.reading.loading import Loader

    _Result = TypeVar("_Result")


def show_suite(base: Side, new: Side, loader: Loader, options: Namespace) -> int:
    """Write the suite's diff as the options ask, and return the exit status."""
    suite = SuiteDiff(base, new, loader, PROGRESS)
    if options.benchmark or options.function:
        name = _chosen(suite, options.benchmark)
        return show(suite.benchmarks[name], suite.files[name], options)
    events = chosen_events(suite.events, options.event)
    failures = [] if options.fail_over is None else suite.failures(options.fail_over, events)

    def for_each(stage: str, work: Callable[[Diff], _Result]) -> list[_Result]:
        diffs = list(suite.benchmarks.values())
        return map_on_all_cores(work, diffs, loader, lambda n: PROGRESS(stage, n, len(diffs)))

    def find_loops(diff: Diff) -> None:
        """It is done for many at once, as each waits for objdump."""
        diff.remarks = options.remarks, options.new_remarks
        for event in diff.whole.keys() & events:
            if change := worst_change(diff, event):
                worst_loop(change)

    for_each("finding loops", find_loops)
    if options.format == "html":
        from cperf.export.html.suite_page import SuitePage

        page = SuitePage(suite, events)

        def add(diff: Diff) -> None:
            has_text = page.has_code(diff) and not options.no_source
            text = source_text_for(options, diff.new[0], for_sharing=True) if has_text else None
            page.add(diff, text)

        for_each("listing", add)
        data = page.document(options.base, options.vs or options.base)
    elif options.format == "json":
        data = suite_text.as_json(suite, events, options.top)
    else:
        data = text_of(suite_text.summary(writer_for(options), suite, events, options.top))
    return deliver(data, options.output, failures)


def _chosen(suite: SuiteDiff, typed: str | None) -> str:
    """The end of a benchmark's path will do, if that leaves no doubt."""
    names = list(suite.benchmarks)
    if typed in names:
        return typed
    near = [name for name in names if typed is None or name.endswith(f"/{typed}")]
    if len(near) == 1:
        return near[0]
    from difflib import get_close_matches

    if typed is None:
        raise UsageError(f"--function needs --benchmark to choose one, such as {names[0]}")
    problem = "several benchmarks are" if near else "no benchmark that both builds have is"
    others = near or get_close_matches(typed, names, cutoff=0)
    raise UsageError(f"{problem} called {typed!r}; try {', '.join(others[:5])}")
