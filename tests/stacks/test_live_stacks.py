"""Real recordings: of a program whose calls are known, and against perf script."""

import subprocess
from itertools import pairwise

import pytest

import cperf
from support import perf
from support.command import cperf_command
from support.stacks import named_stacks, perf_stacks, placed_stacks, raw_stacks, share_with
from support.tools import build, run

pytestmark = pytest.mark.filterwarnings("ignore:.*truncated")

#: Each function of frames.c, and those of them that it calls.
CALLS = {
    "main": {"work"},
    "work": {"recurse", "realigned", "through_libc", "interrupted"},
    "recurse": {"recurse", "leaf"},
    "realigned": {"with_alloca"},
    "with_alloca": {"leaf"},
    "through_libc": {"order"},
    "order": {"leaf"},
    "interrupted": {"handler"},
    "handler": {"leaf"},
    "leaf": set(),
}
GO_PROGRAM = """package main

import "sort"

//go:noinline
func tidy(words []string) { sort.Strings(words) }

func main() {
	for turn := 0; turn < 30; turn++ {
		words := make([]string, 20000)
		for i := range words { words[i] = string(rune(i * 7919 % 20011)) + "word" }
		tidy(words)
	}
}
"""


def record(path, *command, graph="dwarf,4096", event="cpu-clock:u", options=()):
    options = "--call-graph", graph, "-F", "5000", *options
    return perf.record(path, *command, events=[event], options=options)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build(tmp_path_factory.mktemp("frames") / "frames", "frames.c", "-fno-builtin")


@pytest.fixture(scope="module")
def recording(program):
    return record(program.with_name("perf.data"), program, 3000, "thread", graph="dwarf,8192")


def check_calls(profile):
    stacks = named_stacks(profile)
    for stack in stacks:
        own = [name for name in stack.split(";") if name in CALLS]
        assert all(callee in CALLS[caller] for caller, callee in pairwise(own)), stack
        assert not own or own[0] in ("main", "work") or stack.startswith("[truncated]"), stack
    assert share_with(profile, "work") > 0.9
    assert share_with(profile, "work;realigned;with_alloca;leaf")
    assert share_with(profile, "handler;leaf")
    assert all("interrupted" in stack for stack in stacks if "handler;leaf" in stack)


def test_threads_signals_the_vdso_and_odd_frames(recording):
    profile = cperf.load(recording, stacks=True)
    check_calls(profile)
    assert (profile.samples, profile.period) == perf.totals(recording)
    assert share_with(profile, "[truncated]") < 0.02
    assert 0 < share_with(profile, "main;work") < share_with(profile, ";work")
    in_vdso = [stack for stack in profile.stacks if stack.functions[-1].binary.kind == "vdso"]
    assert in_vdso
    assert all("through_libc" in [f.name for f in stack.functions] for stack in in_vdso)
    assert [function.name for function in profile.callers("handler")] == ["__restore_rt"]


def test_frames_are_perfs(recording):
    """Older versions put the code that a signal handler returns to one byte early."""
    profile = cperf.load(recording, stacks=True)
    ours = placed_stacks(profile)
    same = (ours & perf_stacks(recording)).total() / ours.total()
    assert same > 0.97 - share_with(profile, "handler")


@pytest.mark.filterwarnings("ignore:no names.*vdso")
def test_a_32_bit_program(tmp_path):
    program = build(tmp_path / "frames", "frames.c", "-static", compiler="i686-linux-gnu-gcc")
    profile = cperf.load(record(tmp_path / "perf.data", program, 3000), stacks=True)
    assert share_with(profile, "main;work;realigned;with_alloca;leaf")
    assert share_with(profile, "main;work;recurse;recurse;recurse")


@pytest.mark.parametrize("option", ["-z", "--threads"])
def test_compressed_and_in_a_folder(program, tmp_path, option):
    path = record(tmp_path / "perf.data", program, 3000, graph="dwarf,8192", options=[option])
    check_calls(cperf.load(path, stacks=True))


def test_a_stream_gives_what_the_file_does(recording):
    with subprocess.Popen(["cat", recording], stdout=subprocess.PIPE) as process:
        streamed = cperf.load(process.stdout, stacks=True)
    assert named_stacks(streamed) == named_stacks(cperf.load(recording, stacks=True))


def test_kernel_frames_go_on_in_the_program(program, tmp_path):
    profile = cperf.load(
        record(tmp_path / "perf.data", program, 3000, event="cpu-clock:k"), stacks=True
    )
    kinds = [
        [f.binary.kind for f in stack.functions]
        for stack in profile.stacks
        if "interrupted" in [f.name for f in stack.functions]
    ]
    assert any(each.count("kernel") > 1 for each in kinds)
    assert all(each[0] == "file" and each[-1] != "file" for each in kinds)


def test_with_frame_pointers_a_handler_returns_to_the_trampoline(tmp_path):
    program = build(tmp_path / "frames", "frames.c", "-O0")
    profile = cperf.load(record(tmp_path / "perf.data", program, 1000, graph="fp"), stacks=True)
    callers = profile.callers("handler")
    assert next(iter(callers)).name == "__restore_rt"


def test_an_archive_unwinds_once_the_program_is_gone(tmp_path):
    program = build(tmp_path / "frames", "frames.c")
    path = record(tmp_path / "perf.data", program, 1000)
    expected = named_stacks(cperf.load(path, stacks=True))
    cperf_command("archive", path, tmp_path / "root")
    program.unlink()
    assert named_stacks(cperf.load(path, stacks=True, root=tmp_path / "root")) == expected
    with pytest.warns(cperf.ProfileWarning) as caught:
        profile = cperf.load(path, stacks=True)
    assert any(f"truncated, most often in {program}: the file" in str(w.message) for w in caught)
    assert all(t for functions, _, t in raw_stacks(profile) if functions[0].binary.name == "frames")


def test_go_is_unwound_until_it_changes_stacks(tmp_path):
    (tmp_path / "main.go").write_text(GO_PROGRAM)
    run("go", "build", "-o", tmp_path / "main", tmp_path / "main.go")
    profile = cperf.load(record(tmp_path / "perf.data", tmp_path / "main"), stacks=True)
    stacks = [stack.replace(".abi0", "") for stack in named_stacks(profile)]
    assert share_with(profile, "runtime.main;main.main;main.tidy") > 0.3
    assert any(s.startswith("runtime.goexit;") and s.endswith("cmpbody") for s in stacks)
    switched = [stack for stack in stacks if "runtime.systemstack;" in stack]
    assert switched
    assert all(stack.startswith("[truncated];runtime.systemstack;") for stack in switched)
