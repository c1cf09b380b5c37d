"""With stacks, a diff says through which callers a function's cost changed."""

import json
import re

import pytest

import cperf
from support.command import cperf_command
from support.rebuilt import CALLED, INLINED, diff_of, stack_runs
from support.tools import run

DIRECT = {"main parse copy": 1000, "main emit copy": 2000, "main emit": 500}


def callers(diff, name):
    return [(c.path, c.base, c.new, c.verdict) for c in diff.function(name)[0].callers]


def compared(folder, base, new, flags=(CALLED, CALLED)):
    return diff_of(
        stack_runs(folder / "a", base, flags[0]),
        stack_runs(folder / "b", new, flags[1]),
        stacks=True,
    )


def test_the_caller_that_changed_comes_first_in_every_format(tmp_path):
    base = stack_runs(tmp_path / "a", DIRECT, CALLED)
    new = stack_runs(tmp_path / "b", DIRECT | {"main parse copy": 4000}, CALLED)
    diff = diff_of(base, new, stacks=True)
    expected = [(["parse"], 1000, 4000, "regressed"), (["emit"], 2000, 2000, "noise")]
    assert callers(diff, "copy") == expected
    command = "diff", *base, "--vs", *new, "--stacks"
    text = cperf_command(*command).stdout
    assert "\n  called from parse: 1.00 µs to 4.00 µs, 4.0x, regressed\n" in text
    assert "called from emit" not in text
    assert "called from emit" in cperf_command(*command, "--function", "copy").stdout
    assert re.search("- called from `parse`: ", cperf_command(*command, "-f", "markdown").stdout)
    first = json.loads(cperf_command(*command, "-f", "json").stdout)["changes"][0]
    assert [(c["path"], c["base"], c["new"], c["verdict"]) for c in first["callers"]] == expected

    saved = [[tmp_path / f"{side}.{n}.json" for n in range(3)] for side in "ab"]
    for profile, path in zip(diff.base + diff.new, saved[0] + saved[1], strict=True):
        profile.save(path)
    assert callers(diff_of(*saved), "copy") == expected


@pytest.mark.parametrize("flags", [(CALLED, CALLED), (CALLED, INLINED), (INLINED, CALLED)])
def test_a_wrapper_is_looked_through_whether_or_not_it_is_inlined(tmp_path, flags):
    stacks = {"main parse wrapper copy": 1000, "main emit wrapper copy": 2000}
    diff = compared(tmp_path, stacks, stacks | {"main emit wrapper copy": 6000}, flags)
    assert callers(diff, "copy") == [
        (["emit", "wrapper"], 2000, 6000, "regressed"),
        (["parse", "wrapper"], 1000, 1000, "noise"),
    ]
    assert diff.changes[0].callers[0].name == "called from emit, through wrapper"


def test_a_function_that_one_build_inlines_has_its_hosts_for_callers(tmp_path):
    stacks = {"main parse wrapper": 1000, "main emit wrapper": 2000}
    diff = compared(tmp_path, stacks, stacks | {"main parse wrapper": 3000}, (CALLED, INLINED))
    assert callers(diff, "wrapper") == [
        (["parse"], 1000, 3000, "regressed"),
        (["emit"], 2000, 2000, "noise"),
    ]


def test_a_frame_that_one_build_skips_is_no_new_caller(tmp_path):
    """As when wrapper ends in a tail call."""
    diff = compared(
        tmp_path,
        {"main parse wrapper copy": 1000, "main emit copy": 2000},
        {"main parse copy": 3000, "main emit copy": 2000},
    )
    assert callers(diff, "copy") == [
        (["parse"], 1000, 3000, "regressed"),
        (["emit"], 2000, 2000, "noise"),
    ]


def test_callers_that_are_summed_keep_their_own_names(tmp_path):
    """Without lines, parse and emit are one row, since each may have some of wrapper."""
    own = {"main parse": 900, "main emit": 900, "main parse copy": 1000, "main emit copy": 2000}
    base = stack_runs(tmp_path / "a", own | {"main parse wrapper": 500}, CALLED)
    new = stack_runs(tmp_path / "b", own | {"main parse": 1400, "main emit copy": 6000}, INLINED)
    for side in "ab":
        run("strip", "--strip-debug", tmp_path / side / "app")
    diff = diff_of(base, new, stacks=True)
    assert diff.function("parse") == diff.function("emit")
    assert callers(diff, "copy") == [
        (["emit"], 2000, 6000, "regressed"),
        (["parse"], 1000, 1000, "noise"),
    ]


SPREAD = {"main parse": 300, "main parse wrapper": 300, "main parse copy": 300, "main emit": 4000}


def test_a_caller_is_named_if_its_callees_share_the_change(tmp_path):
    base = stack_runs(tmp_path / "a", SPREAD, CALLED)
    more = {stack: 1300 for stack in SPREAD if "parse" in stack}
    new = stack_runs(tmp_path / "b", SPREAD | more, CALLED)
    command = "diff", *base, "--vs", *new, "--stacks"
    assert cperf_command(*command).stdout.splitlines()[1] == (
        "parse, with its callees: 900 ns to 3.90 µs, 4.3x, regressed"
    )
    (found,) = json.loads(cperf_command(*command, "-f", "json").stdout)["subtrees"].values()
    assert (found["function"], found["base"], found["new"]) == ("parse", 900, 3900)


@pytest.mark.parametrize(
    "changed",
    [{}, {"main parse copy": 3300}, {stack: 2 * samples for stack, samples in SPREAD.items()}],
    ids=["nothing", "one function", "everything"],
)
def test_no_caller_is_named_if_that_tells_nothing(tmp_path, changed):
    assert compared(tmp_path, SPREAD, SPREAD | changed).subtree("cpu-clock") is None


def test_recursion_goes_by_the_outermost_call(tmp_path):
    stacks = {"main emit": 1000, "main emit parse emit": 1000}
    diff = compared(tmp_path, stacks, stacks | {"main emit parse emit": 5000})
    assert callers(diff, "emit") == [(["main"], 2000, 6000, "regressed")]


def test_a_build_without_stacks_leaves_no_callers(tmp_path):
    runs = stack_runs(tmp_path / "a", DIRECT, CALLED)
    diff = cperf.diff(cperf.load(runs[0], stacks=True), cperf.load(runs[1]))
    assert callers(diff, "copy") == []
