"""diff tells a loop that runs more from one that got slower."""

import re

import pytest

import cperf
from support.command import cperf_command


def facts_of(base, new, folder):
    """One run sees too few entries to tell, and four see enough."""
    sides = []
    for name, recording in ("base", base), ("new", new):
        recording.records[1:] *= 3
        sides.append([recording.write(folder / f"{name}.data.{n}") for n in range(4)])
    loop = cperf.diff(*[cperf.load_many(paths, branches=True) for paths in sides]).loops[0]
    assert (loop.function, loop.verdict) == ("lengthy", "regressed")
    output = " ".join(cperf_command("diff", *sides[0], "--vs", *sides[1]).stdout.split())
    assert all(fact in output for fact in loop.facts)
    return loop.facts


def test_diff_tells_a_loop_that_runs_more(traced, tmp_path):
    base, new = (t.by_time(lambda _: 1, 5) for t in (traced(), traced("-O2", "500")))
    facts = " | ".join(facts_of(base, new, tmp_path))
    now, before = re.search(r"makes ~?(\d+) iterations per entry, and made ~?(\d+)", facts).groups()
    assert [int(now), int(before)] == pytest.approx([500, 200], rel=0.05)
    assert re.search(r"an iteration takes \d cycles in both builds, so it runs more", facts)


def test_diff_tells_a_loop_that_got_slower(traced, tmp_path):
    trace = traced()
    hottest = trace.executions.most_common(1)[0][1]
    body = {at for at, count in trace.executions.items() if count == hottest}
    base = trace.by_time(lambda _: 1, 5)
    new = trace.by_time(lambda at: 3 if at in body else 1, 5)
    facts = facts_of(base, new, tmp_path)
    assert f"an iteration takes {3 * len(body)} cycles, and took {len(body)}" in facts
    assert any(re.fullmatch(r"makes ~?\d+ iterations per entry in both builds", f) for f in facts)
    assert "has the same instructions in both builds" in facts
