"""Executions, shares taken and iterations, against a program's true path from single steps."""

import random
import re
from collections import Counter

import pytest

import cperf
from support import binutils
from support import branches as b
from support import writer as w
from support.branches import Entry, add_window, with_branches
from support.reading import load

#: What trips.c has, outer loops first.
ITERATIONS = {
    "brief": [5], "lengthy": [200], "choosy": [48], "calling": [20], "nested": [6, 12],
    "recursive": [3],
}  # fmt: skip
KERNEL_TEXT = 0xFFFF_FFFF_8100_0000
#: gcc neither unrolls nor peels the loops then.
LEVELS = ["-O0", "-Os", "-O2"]


def profile_of(recording):
    return load(recording.as_file(), branches=True)


def executions(profile):
    return {
        instruction.address: instruction.executions
        for function in profile.all_functions
        for instruction in function.instructions
        if instruction.executions
    }


def check_iterations(profile, tolerance, names=ITERATIONS):
    for name in names:
        found = [loop.iterations for loop in profile.function(name).loops]
        assert found == pytest.approx(ITERATIONS[name], rel=tolerance), name


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("size", [16, 32])
def test_all_windows_give_the_true_counts(traced, level, size):
    trace = traced(level)
    profile = profile_of(trace.windows(size))
    assert executions(profile) == {at: n * (size - 1) for at, n in trace.executions.items()}
    taken = Counter(branch.source for branch in trace.branches())
    for name in ITERATIONS:
        for each in profile.function(name).instructions:
            if re.match(r"\s*(j|b[.\s]|[ct]bn?z)", each.text) and each.executions:
                assert each.taken == taken[each.address] / trace.executions[each.address]
            else:
                assert each.taken is None
    check_iterations(profile, 1e-9)


def test_windows_at_random(traced):
    recording = traced().windows()
    recording.records[1:] = random.Random(1).choices(recording.records[1:], k=100_000)
    check_iterations(profile_of(recording), 0.05)


def test_samples_after_every_instruction(traced):
    """How uneven that is depends on the code that the compiler made."""
    check_iterations(profile_of(traced().by_time(lambda _: 1)), 0.1)


@pytest.mark.parametrize("slow", ["div", "nested"])
def test_slow_code_after_a_loop_does_not_lengthen_it(traced, slow):
    """Most windows then hold the loop's last iterations, and no entry."""
    trace = traced()
    if slow == "div":
        costs = {at: 1000 for at, text in trace.texts.items() if "div" in text}
    else:
        costs = dict.fromkeys(
            binutils.disassembly(trace.binary, "objdump", "--disassemble=nested"), 8
        )
    profile = profile_of(trace.by_time(lambda address: costs.get(address, 1)))
    check_iterations(profile, 0.05, ["lengthy"])
    check_iterations(profile, 0.1, ["calling"])


def test_samples_in_the_kernel_with_the_users_branches(traced):
    """Every other sample is in a page fault, say."""
    trace = traced()
    recording, branches = trace.windows(), trace.branches() * 2
    for end in range(len(trace.arrivals)):
        add_window(recording, branches[end : end + 32], KERNEL_TEXT, mode=w.KERNEL)
    check_iterations(profile_of(recording), 1e-9)


def test_aarch64(tmp_path):
    trace = b.Trace(tmp_path, target="aarch64")
    profile = profile_of(trace.windows())
    assert executions(profile) == {at: n * 31 for at, n in trace.executions.items()}
    check_iterations(profile, 1e-9)


def test_cycles_of_an_iteration(traced):
    trace = traced()
    profile = profile_of(trace.windows(cost=lambda _: 2))
    for loop in *profile.function("lengthy").loops, profile.function("nested").loops[1]:
        assert loop.trips.cycles == pytest.approx(2 * len(loop.instructions), rel=0.01)
    assert profile.function("nested").loops[0].trips.cycles is None
    assert profile_of(trace.windows()).function("lengthy").loops[0].trips.cycles is None


def test_a_loop_that_no_window_saw_entered(traced):
    trace = traced()
    ((edge, _),) = Counter(trace.branches()).most_common(1)
    recording = add_window(trace.recording(), [edge] * 31, count=30)
    (loop,) = profile_of(recording).function("lengthy").loops
    assert (loop.iterations, loop.trips.describe()) == (None, ">300")


@pytest.mark.parametrize(
    "event",
    [
        with_branches(branch_type=b.ANY_CALL | b.USER_ONLY),
        with_branches(branch_type=b.CONDITIONAL),
        with_branches(branch_type=b.ANY | b.NO_TRANSACTION),
        with_branches("branch-misses"),
    ],
)
def test_nothing_is_inferred_from_a_choice_of_branches(traced, event):
    profile = profile_of(traced().windows(event=event, ends=range(0, 500, 5)))
    assert sum(branch.count for branch in profile.branches) == 3200
    function = profile.function("lengthy")
    assert {(each.executions, each.taken) for each in function.instructions} == {(None, None)}
    assert function.loops[0].iterations is None


@pytest.fixture(scope="module")
def turn(traced):
    """lengthy's jump back, an instruction before it, and the function's return."""
    trace = traced()
    branches = trace.branches()
    ((edge, _),) = Counter(branches).most_common(1)
    inside = min(at for at in trace.texts if at > edge.target)
    leaving = next(each for each in branches[branches.index(edge) :] if each != edge)
    return edge, inside, leaving


def disturbances(edge, inside, leaving):
    yield "an interrupt", [Entry(inside, KERNEL_TEXT), Entry(KERNEL_TEXT + 9, inside)]
    yield "at the jump", [Entry(edge.source, KERNEL_TEXT), Entry(KERNEL_TEXT + 9, edge.source)]
    yield "only its return", [Entry(KERNEL_TEXT + 9, inside)]
    yield "with a hidden source", [Entry(0, inside)]
    yield "of a recorded type", [edge._replace(type=12)]
    yield "an aborted transaction", [edge._replace(abort=1)]
    yield "a wrong guess", [edge._replace(speculation=1)]
    yield "an empty slot", [Entry(0, 0)]
    yield "no jump", [Entry(inside, edge.target + 1)]
    yield "the wrong target", [Entry(edge.source, edge.source + 1)]
    yield "inside an instruction", [Entry(edge.source - 1, edge.target - 1)]
    yield "past a return", [Entry(leaving.source + 64, leaving.source)]


def test_nothing_is_inferred_across_a_disturbance(traced, turn):
    edge = turn[0]
    for name, entries in disturbances(*turn):
        recording = traced().recording()
        recording.mmap(
            KERNEL_TEXT, 4096, "[kernel.kallsyms]_text", offset=KERNEL_TEXT, mode=w.KERNEL
        )
        add_window(recording, [edge] * 6 + entries + [edge] * 6)
        body = [at for at in traced().texts if edge.target <= at <= edge.source]
        assert executions(profile_of(recording)) == dict.fromkeys(body, 10), name


def test_missing_calls_make_no_runs(traced):
    """The recording claims to have all branches, but has only the conditional ones."""
    trace = traced()
    code = binutils.disassembly(trace.binary, "objdump", "--disassemble=calling")
    edge = Counter(e for e in trace.branches() if e.source in code and e.target in code)
    profile = profile_of(add_window(trace.recording(), [edge.most_common(1)[0][0]] * 16))
    assert {each.executions for each in profile.function("calling").instructions} == {None}


def test_saved_and_pooled_profiles_keep_them(traced):
    trace = traced()
    count = len(trace.arrivals)
    whole = profile_of(trace.windows(cost=lambda _: 1))
    parts = [
        profile_of(trace.windows(cost=lambda _: 1, ends=range(start, count, 2))) for start in (0, 1)
    ]
    pooled = cperf.pool([parts[0], load(parts[1].to_bytes())])

    def facts(profile):
        functions = list(map(profile.function, ITERATIONS))
        return (
            sorted((e.from_address, e.to_address, e.count, e.cycles) for e in profile.branches),
            [(each.executions, each.taken) for f in functions for each in f.instructions],
            [vars(loop.trips) for f in functions for loop in f.loops],
        )

    for profile in load(whole.to_bytes()), pooled, load(pooled.to_bytes()):
        assert facts(profile) == facts(whole)
