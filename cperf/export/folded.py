"""Folded stacks, as flame graph tools read them: `outer;inner;innermost weight`."""

from __future__ import annotations

from io import BytesIO

from cperf.base.text import printable
from cperf.errors import UsageError
from cperf.model.call_paths import CallPaths, count_threads, is_by_thread, step_names, thread_names
from cperf.model.profile import Profile


def folded(profile: Profile, event: str, *, inline: bool = False, by_thread: bool = False) -> bytes:
    """`by_thread` starts each stack with its thread's name. It takes `stacks_by_thread`."""
    calls = CallPaths(profile, inline=inline)
    names = {step: _frame(name) for step, name in step_names(profile, calls).items()}
    paths = [b";".join(map(names.__getitem__, path)) for path in calls.paths]
    stacks = [paths[calls.rows[row]] for row in calls.counts["row"]]
    if by_thread:
        if len(profile.threads) > 1 and not is_by_thread(profile):
            raise UsageError("a saved profile's stacks have no threads; give the recording")
        starts = {ids: _frame(name or "[unknown]") for ids, name in thread_names(profile).items()}
        threads = zip(count_threads(profile), stacks, strict=False)
        stacks = [b"%s;%s" % (starts[ids], stack) for ids, stack in threads]
    totals: dict[bytes, int] = {}
    counts = zip(stacks, calls.counts["event"], calls.counts["period"], strict=True)
    for stack, number, period in counts:
        if period and calls.events[number] == event:
            totals[stack] = totals.get(stack, 0) + period
    output = BytesIO()  # A deep C++ program's stacks are large, so they are copied only once.
    output.writelines(b"%s %d\n" % (stack, totals[stack]) for stack in sorted(totals))
    return output.getvalue()


def _frame(name: str) -> bytes:
    return printable(name).replace(";", ":").encode()
