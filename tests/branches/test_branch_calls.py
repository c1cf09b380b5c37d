"""Stacks from `--call-graph lbr`."""

import re
from itertools import pairwise

import pytest

import cperf
from support import binutils
from support import branches as b
from support import writer as w
from support.branches import add_window, with_branches
from support.reading import load
from support.tools import run

KERNEL_TEXT = 0xFFFF_FFFF_8100_0000
EVENT = with_branches("cycles", b.USER_ONLY | b.CALL_STACK | b.HARDWARE_INDEX, w.CALLCHAIN)


@pytest.fixture(scope="module")
def calls(traced):
    """Gives the entries for a chain of functions, outermost first."""
    binary = traced().binary
    symbols = binutils.symbols(binary)

    def site(caller, callee):
        code = binutils.disassembly(binary, "objdump", f"--disassemble={caller}")
        calls = [at for at, text in code.items() if re.match(r"\s*(call|bl)", text)]
        return next((at for at in calls if f"<{callee}>" in code[at]), calls[0])

    return lambda *names: [(site(*pair), symbols[pair[1]]) for pair in pairwise(names)]


def stack_of(profile):
    (stack,) = profile.stacks
    return [function.name for function in stack.functions], stack.truncated


@pytest.mark.parametrize("container", ["file", "pipe"])
def test_the_callers_are_perfs(traced, calls, tmp_path, container):
    """The kernel's own chain goes on by frame pointer, to nonsense."""
    entries = calls("main", "calling", "leaf")
    ip = entries[-1][1]
    recording = add_window(traced().recording(EVENT), entries, chain=[w.CHAIN_USER, ip, 0x99, 0x77])
    path = recording.write(tmp_path / "perf.data")
    source = path if container == "file" else recording.as_pipe(81)
    profile = load(source, stacks=True, branches=True)
    names = run("perf", "script", "-i", path, "-F", "ip,sym", "--no-inline").split()[1::2]
    assert stack_of(profile) == (list(dict.fromkeys(names))[::-1], False)
    assert stack_of(profile)[0] == ["main", "calling", "leaf"]
    assert profile.branches == []


@pytest.mark.parametrize("has_user_part", [True, False])
def test_a_sample_in_the_kernel(traced, calls, has_user_part):
    entries = calls("_start", "main", "calling")
    recording = traced().recording(EVENT)
    recording.mmap(KERNEL_TEXT, 4096, "[kernel.kallsyms]_text", offset=KERNEL_TEXT, mode=w.KERNEL)
    chain = [w.CHAIN_KERNEL, KERNEL_TEXT, *[w.CHAIN_USER, entries[-1][1]] * has_user_part]
    add_window(recording, entries, KERNEL_TEXT, mode=w.KERNEL, chain=chain)
    names, is_truncated = stack_of(load(recording.as_file(), stacks=True))
    assert (names[:3], len(names), is_truncated) == (["_start", "main", "calling"], 4, False)


@pytest.mark.parametrize("depth", [0, 3, 32])
def test_calls_that_were_pushed_out(traced, calls, depth):
    """They stay lost when the stack is shallow again."""
    entries = calls("recursive", "recursive")
    recording = add_window(traced().recording(EVENT), entries * depth, entries[0][1])
    with pytest.warns(cperf.ProfileWarning, match="last 16 or 32 calls"):
        profile = load(recording.as_file(), stacks=True)
    assert stack_of(profile) == (["recursive"] * (depth + 1), True)


@pytest.mark.filterwarnings("ignore:.*truncated")
@pytest.mark.parametrize(("depth", "is_truncated"), [(5, False), (32, True)])
def test_without_the_file_only_a_full_stack_is_truncated(depth, is_truncated):
    recording = add_window(w.Recording(EVENT).mmap(0, 4096, "/no/such"), [(16, 8)] * depth)
    assert stack_of(load(recording.as_file(), stacks=True))[1] == is_truncated
