import re
from collections import Counter

import pytest

import cperf
from support import binutils, perf
from support.scenes import Scene, busy_scene, with_chains
from support.tools import build, run
from support.writer import CHAIN_DEFERRED, CHAIN_KERNEL, CHAIN_USER, KERNEL, PID


def stacks_of(profile, event="cpu-clock"):
    return {
        ";".join(function.name for function in stack.functions): stack.samples[event]
        for stack in profile.stacks
        if event in stack.samples
    }


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    return build(tmp_path_factory.mktemp("calls") / "calls", "calls.c", "-O0")


@pytest.mark.parametrize("container", ["file", "pipe", "directory"])
@pytest.mark.parametrize("zstd", [None, 83])
def test_stacks_are_summed_outermost_first(three_to_one, tmp_path, container, zstd):
    path = busy_scene(three_to_one).write(tmp_path / "perf.data", container, zstd)
    profile = cperf.load(path, stacks=True)
    assert stacks_of(profile, "cycles:u") == {
        "main;heavy": 6,
        "main;light": 4,
        "main;light;light;heavy": 2,
    }
    assert stacks_of(profile, "faults") == {"main;light": 3}
    assert [function.name for function in profile.functions] == ["heavy", "light"]
    assert profile.function("main") is profile.stacks[0].functions[0]
    assert cperf.load(path).stacks == []


def test_live_stacks_are_perfs_but_for_a_last_call(calls, tmp_path):
    path = perf.record(tmp_path / "perf.data", calls, events=["cpu-clock:u"], options=["-g"])
    expected = Counter()
    for block in run("perf", "script", "-i", path, "-F", "ip,sym").strip().split("\n\n"):
        names = re.findall(r"^\s*[0-9a-f]+ (\S+)$", block, re.M)
        if names[0] == "leaf" and "main" in names:
            # perf looks the return address up as it is, and so names the next function.
            stack = ";".join(reversed(names[: names.index("main") + 1]))
            expected[stack.replace("after_last_call", "last_call")] += 1
    found = {
        stack[stack.index(";main;") + 1 :]: count
        for stack, count in stacks_of(cperf.load(path, stacks=True), "cpu-clock:u").items()
        if stack.endswith(";leaf") and ";main;" in stack
    }
    assert found == expected
    assert {"main;last_call;finish;leaf", "main;recurse;recurse;recurse;leaf"} <= found.keys()


def test_a_return_address_past_the_end_belongs_to_the_caller(calls, tmp_path):
    sizes = re.search(r"(\w+) (\w+) T last_call", run("nm", "-S", calls)).groups()
    assert sum(int(number, 16) for number in sizes) == binutils.symbols(calls)["after_last_call"]
    scene = Scene(calls, with_chains())
    scene.sample(
        scene.at("finish"), chain=[CHAIN_USER, scene.at("finish"), scene.at("after_last_call")]
    )
    profile = cperf.load(scene.write(tmp_path / "perf.data"), stacks=True)
    assert stacks_of(profile) == {"last_call;finish": 1}


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("deferred", [False, True])
def test_a_kernel_stack_goes_on_in_user_code(three_to_one, tmp_path, deferred, order):
    start = 0xFFFFFFFF81000000
    kallsyms = tmp_path / "kallsyms"
    kallsyms.write_text(f"{start:x} T _text\n{start + 16:x} T entry\n{start + 32:x} T copy\n")
    scene = Scene(three_to_one, with_chains(), order=order)
    scene.mmap(start, 4096, "[kernel.kallsyms]_text", offset=start, pid=-1, mode=KERNEL)
    # The interrupted address is no return address: one byte back would be another function.
    user = [scene.at("light"), scene.at("main", 2)]
    rest = [CHAIN_DEFERRED, 77] if deferred else [CHAIN_USER, *user]
    scene.sample(
        start + 33, mode=KERNEL, chain=[CHAIN_KERNEL, start + 33, start + 32, *rest], count=2
    )
    scene.add_with_trailer(22, scene.pack("3Q", 77, 1, scene.at("heavy")), tid=PID + 1)
    scene.add_with_trailer(22, scene.pack("4Q", 77, 2, *user))
    profile = cperf.load(scene.write(tmp_path / "perf.data"), stacks=True, kallsyms=kallsyms)
    assert stacks_of(profile) == {"main;light;entry;copy": 2}


@pytest.mark.parametrize(
    ("link", "expected"),
    [("heavy", "main;heavy"), ("main", "main;heavy"), ("light", "main;light;heavy")],
    ids=["left over", "saved already", "of a leaf"],
)
def test_powerpcs_link_register_is_a_frame_only_if_it_adds_one(
    three_to_one, tmp_path, link, expected
):
    scene = Scene(three_to_one, with_chains(), arch="ppc64le").hit("heavy", callers=[link, "main"])
    assert stacks_of(cperf.load(scene.write(tmp_path / "perf.data"), stacks=True)) == {expected: 1}
