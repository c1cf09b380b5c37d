"""What `go tool pprof` makes of the export."""

import re
import shutil
from pathlib import Path

import pytest

from support import binutils
from support.command import cperf_command
from support.scenes import BASE, Scene, with_chains
from support.tools import PROGRAMS, REPOSITORY, build, run
from support.writer import CHAIN_USER, PID

RECORDING = Path("perf.data")
SOURCE = (PROGRAMS / "inlined.c").read_text().splitlines()


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export(*arguments):
    cperf_command("export", *arguments, "-o", "out.pb.gz")


def pprof(*options):
    return run("go", "tool", "pprof", "-nodefraction=0", *options, "out.pb.gz")


def top(*options):
    """{name: (flat, cumulative)}"""
    pattern = r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+% +(.+)$"
    found = re.findall(pattern, pprof("-top", *options), re.M)
    return {name: (int(flat), int(total)) for flat, total, name in found}


def tags():
    """{label: {value: period}}"""
    parts = re.findall(r"(\w+): Total.*\n((?:.+\n)*)", pprof("-tags"))
    pattern = r"(\d+)\.0\S* \(.*\): (.+)"
    return {key: {name: int(n) for n, name in re.findall(pattern, rows)} for key, rows in parts}


def line_of(comment):
    return next(n for n, line in enumerate(SOURCE, 1) if f"/* {comment} */" in line)


@pytest.fixture(scope="module")
def inlined(tmp_path_factory):
    """The program, the address of the multiplication in `step`, and that of the last shift."""
    program = build(tmp_path_factory.mktemp("inlined") / "inlined", "inlined.c")
    code = binutils.disassembly(program, "objdump", "--disassemble=main")
    chains = run("addr2line", "-afie", program, *map(hex, code)).split("\n0x")
    in_step = [at for at, chain in zip(code, chains, strict=True) if "\nstep\n" in chain]
    return program, in_step[0], in_step[-1]


def test_events_stacks_and_the_period(busy, three_to_one):
    export()
    assert top() == {"heavy": (800, 800), "light": (200, 400), "main": (0, 1000)}
    assert top("-sample_index=faults_samples") == {"light": (3, 3), "main": (0, 3)}
    raw = pprof("-raw")
    assert f"{three_to_one} {binutils.build_id(three_to_one)} [FN][FL][LN][IN]" in raw
    assert f"PeriodType: cycles:u count\nPeriod: {round(1000 / 12)}\n" in raw
    export("--pid", "100", "--time", "0.5,1.5")
    assert top() == {"heavy": (200, 200), "light": (0, 200), "main": (0, 200)}


def test_threads(busy):
    export()
    assert tags() == {
        "comm": {"app": 600, "worker": 200, "child": 200},
        "pid": {"100": 800, "200": 200},
        "tid": {"100": 600, "101": 200, "200": 200},
    }
    for focus in "comm=worker", "tid=101":
        assert top(f"-tagfocus={focus}")["heavy"] == (200, 200)


def test_threads_at_one_address_without_call_chains(three_to_one):
    scene = Scene(three_to_one).fork(PID, PID, tid=101).comm("worker", tid=101)
    scene.hit("heavy", 3).hit("heavy", 2, tid=101).hit("heavy", pid=0).write(RECORDING)
    export()
    assert tags()["tid"] == {"100": 3, "101": 2, "0": 1}


def test_a_reused_pid_gets_no_other_threads_name(three_to_one):
    scene = Scene(three_to_one).hit("heavy")
    for name in "first", "second":
        scene.fork(200, PID).comm(name, pid=200).hit("heavy", pid=200).exit(200)
    scene.write(RECORDING)
    export()
    assert tags()["comm"] == {"app": 1}


@pytest.mark.parametrize(("filters", "names"), [([], None), (["--tid", "101"], {"worker": 200})])
def test_a_saved_profile_has_labels_only_if_it_has_one_thread(busy, filters, names):
    cperf_command("export", *filters, "-o", "saved.json")
    export("saved.json")
    assert tags().get("comm") == names
    assert top()["light"] == ((0, 200) if filters else (200, 400))


@pytest.mark.parametrize("saved", [False, True])
def test_lines_and_instructions(inlined, saved):
    program, first, last = inlined
    Scene(program).sample(BASE + first, count=7).sample(BASE + last, count=2).write(RECORDING)
    if saved:
        cperf_command("export", "-o", "saved.json")
    export("saved.json" if saved else "perf.data")
    assert top() == {"step (inline)": (9, 9), "churn (inline)": (0, 9), "main": (0, 9)}
    lines = re.findall(r"^ +(\S+) +9ns +(\d+):", pprof("-list=^(step|main)$"), re.M)
    assert lines == [(".", str(line_of("in main"))), ("9ns", str(line_of("in step")))]
    rows = re.findall(r"^ +(\d+)ns +\S+ +([0-9a-f]+): ", pprof("-disasm=main"), re.M)
    assert rows == [("7", f"{first:x}"), ("2", f"{last:x}")]


def test_callers_have_their_inlined_frames(inlined):
    program, call, _ = inlined
    scene = Scene(program, with_chains())
    start = scene.at("_start")
    scene.sample(start, chain=[CHAIN_USER, start, BASE + call + 1], count=5).write(RECORDING)
    export()
    frames = re.findall(r"(\w+) \S+inlined\.c:(\d+)", pprof("-traces", "-lines"))
    assert frames == [(name, str(line_of(f"in {name}"))) for name in ("step", "churn", "main")]
    export("--no-source")
    assert top() == {"_start": (5, 5), "main": (0, 5)}


def test_the_program_is_the_main_binary_though_a_library_is_hotter(three_to_one, tmp_path):
    library = shutil.copy(three_to_one, tmp_path / "libhot.so.1")
    scene = Scene(three_to_one).hit("heavy").map_binary(library, base=2 * BASE)
    scene.sample(BASE + scene.at("light"), count=9).sample(8, count=20).write(RECORDING)
    export()
    assert "File: three_to_one\n" in pprof("-top")


def test_stacks_of_version_1_claim_no_address():
    """They have only functions. A function's first instruction must not get all its samples."""
    export(REPOSITORY / "tests" / "fixtures" / "profile-v1.json")
    assert set(re.findall(r"^ +\d+: (0x\w+) M=", pprof("-raw"), re.M)) == {"0x0"}
