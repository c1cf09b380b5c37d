"""Code that was made at run time."""

import os
import struct
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cperf
from support import binutils
from support.checks import (
    assert_objdumps_text,
    assert_sums,
    binary_named,
    counts,
    perf_samples,
    record_user,
    rows_of,
    total,
)
from support.command import cperf_command
from support.reading import load
from support.sampled import load_with_warning, sampled
from support.tools import build, need, run
from support.writer import Recording

PID = 2**22 + 1  # above any real one
SCRIPT = """
    function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    fibonacci(35);
"""


def write_map(root, text, pid=PID):
    (root / "tmp").mkdir(exist_ok=True)
    (root / "tmp" / f"perf-{pid}.map").write_bytes(text.encode())


def in_anonymous_memory(folder, places, name="//anon"):
    recording = Recording().mmap(0x1000, 0x9000, name, offset=0x1000, pid=PID)
    for address, count in places.items():
        recording.sample(address, pid=PID, count=count)
    return recording.write(folder / "perf.data")


@pytest.mark.parametrize("memory", ["//anon", "[anon:v8]", "/memfd:doublemapper (deleted)"])
def test_map_file(tmp_path, memory):
    lines = [
        "1000 50 JS:*old code.js:1",
        "0x0000000000002000 0x0000000000000010 void java.lang.Thread.run(int, long)",
        "not a line of a map",
        "1040 20 py::é:/new.py",
        "3000 1",
    ]
    write_map(tmp_path, "\n".join(lines))
    places = {0x1000: 1, 0x1040: 2, 0x1050: 4, 0x200F: 8, 0x2010: 16, 0x3000: 32}
    profile = cperf.load(in_anonymous_memory(tmp_path, places, memory), root=tmp_path)
    assert counts(profile, "[jit]") == {
        "JS:*old code.js:1": 1,
        "one of: JS:*old code.js:1 | py::é:/new.py": 2,
        "py::é:/new.py": 4,
        "void java.lang.Thread.run(int, long)": 8,
        "[unknown]": 48,
    }
    assert_sums(profile)
    assert {text for _, text in rows_of(profile.functions)} == {None}


def test_workers_that_each_compile_a_function(tmp_path):
    recording = Recording()
    for pid in range(PID, PID + 4):
        write_map(tmp_path, "1000 10 JS:*fib a.js:1\n2000 10 JS:*fib a.js:1\n", pid)
        recording.mmap(0x1000, 0x9000, "//anon", pid=pid)
        recording.sample(0x1004, pid=pid, count=2).sample(0x2004, pid=pid)
    profile = cperf.load(recording.write(tmp_path / "perf.data"), root=tmp_path)
    assert counts(profile) == {"JS:*fib a.js:1": 12}
    assert_sums(profile)
    assert [row["samples"] for row in profile.table("process")] == [3] * 4
    profile.save(tmp_path / "saved.json")
    assert counts(cperf.load(tmp_path / "saved.json")) == counts(profile)
    folded = cperf_command("export", tmp_path / "saved.json", "--format", "folded", "-o", "-")
    assert folded.stdout == "JS:*fib a.js:1 12\n"


def names_at(folder, lines, addresses):
    write_map(folder, "".join(f"{start:x} {size:x} {name}\n" for start, size, name in lines))
    profile = load(in_anonymous_memory(folder, dict.fromkeys(addresses, 1)), root=folder)
    return {i.address: f.name for f in profile.functions for i in f.instructions if i.samples}


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0x1000, 0x1010), st.integers(0, 12), st.sampled_from("abcde")))
)
def test_no_function_gets_an_address_that_another_claims(lines):
    with tempfile.TemporaryDirectory() as folder:
        found = names_at(Path(folder), lines, range(0x1000, 0x1020))
    assert len(found) == 0x20
    for address, name in found.items():
        claims = {name for start, size, name in lines if start <= address < start + size}
        if len(claims) < 2:
            assert {name} == (claims or {"[unknown]"})
        else:
            assert name.startswith("one of: ")
            first, second, *more = name.removeprefix("one of: ").split(" | ")
            assert first != second
            assert {first, second} <= claims
            assert more == ["..."] * (len(claims) > 2)


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("JS:^f a.js:1:9", "JS:*f a.js:1:9", True),
        ("LazyCompile:~f a.js:1", "JS:+'f a.js:1", True),
        ("JS:f-3-liftoff", "JS:f-3-turbofan", True),
        ("int [a] A::f()[QuickJitted]", "int [a] A::f()[OptimizedTier1]", True),
        ("int A.f()", "int A.f()", True),
        ("JS:*f a.js:1:9", "JS:*f b.js:1:9", False),
        ("JS:f-3-liftoff", "JS:f-4-liftoff", False),
        ("int A.f()", "int A.f(int)", False),
    ],
)
def test_another_tier_is_no_conflict(tmp_path, first, second, is_same):
    found = names_at(tmp_path, [(0x1000, 8, first), (0x1000, 8, second)], [0x1004])
    assert found == {0x1004: second if is_same else f"one of: {first} | {second}"}


@pytest.fixture(scope="module")
def huge_map(tmp_path_factory):
    """100 MB, in which 2,000 functions overlap, and each is listed a thousand times."""
    root = tmp_path_factory.mktemp("huge")
    lines = [
        f"{0x1000 + n:x} 1000 JS:*function_{n} /srv/application/a.js:1:1\n" for n in range(2000)
    ]
    write_map(root, "".join(lines) * 1000 + "8000 10 last\n")
    path = root / "tmp" / f"perf-{PID}.map"
    assert path.stat().st_size > 10**8
    yield root
    path.unlink()


def test_a_map_of_100_megabytes(huge_map):
    recording = in_anonymous_memory(huge_map, {0x1000: 1, 0x1800: 2, 0x8000: 4})
    last, contested, first = cperf.load(recording, root=huge_map).functions
    assert (last.name, first.name) == ("last", "JS:*function_0 /srv/application/a.js:1:1")
    assert contested.name.endswith(" | ...")


def test_parsing_a_huge_map_can_be_interrupted(huge_map):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    def progress(stage, done, _total):
        """Ctrl-C is seen wherever this is called. Here, the text is read and nothing is named."""
        if bytes_read() - before > 10**8 and not done:
            stages.append(stage)
        if len(stages) == 2:
            raise KeyboardInterrupt

    recording = in_anonymous_memory(huge_map, {0x1000: 1})
    before, stages = bytes_read(), []
    with pytest.raises(KeyboardInterrupt):
        cperf.load(recording, root=huge_map, progress=progress)
    assert stages[0] == stages[1]


def test_node_uses_addresses_again(tmp_path):
    """`early` does most of the work. It is then collected, and `late` gets its addresses."""
    script = """
        function run(prefix, calls) {
            for (let n = 0; n < 60; n++) {
                const work = new Function(`return function ${prefix}${n}(x) {
                    for (let i = 0; i < 20000; i++) x = (x * 33 + ${n}) | 0;
                    return x; }`)();
                for (let call = 0; call < calls; call++) work(call);
            }
        }
        run("early", 150);
        for (let i = 0; i < 12; i++) gc();
        run("late", 10);
    """
    flags = "--perf-basic-prof", "--expose-gc", "--no-concurrent-recompilation"
    recording = record_user(tmp_path, need("node"), *flags, "-e", script, cwd=tmp_path)
    profile = load(recording)
    Path(f"/tmp/perf-{profile.threads[0].pid}.map").unlink()
    early = [f for f in profile.functions if "early" in f.name]
    late = [f for f in profile.functions if "late" in f.name and f not in early]
    assert any("late" in function.name for function in early)
    assert sum(map(total, early)) > sum(map(total, late))


def test_each_process_has_its_own_map(tmp_path):
    recording = Recording()
    for pid, name in (PID, "one"), (PID + 1, "two"):
        write_map(tmp_path, f"1000 10 {name}\n", pid)
        recording.mmap(0x1000, 0x1000, "//anon", pid=pid).sample(0x1000, pid=pid)
    profile = cperf.load(recording.write(tmp_path / "perf.data"), root=tmp_path)
    assert counts(profile) == {"one": 1, "two": 1}


def test_map_in_the_temporary_folder(tmp_path, monkeypatch):
    write_map(tmp_path, "1000 10 work\r\n")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    assert counts(cperf.load(in_anonymous_memory(tmp_path, {0x1000: 1}))) == {"work": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "map is missing.*--perf-basic-prof"), ("", "lists none"), ("5000 8 f\n", "lists none")],
)
def test_map_is_missing_or_of_no_use(tmp_path, text, cause):
    if text is not None:
        write_map(tmp_path, text)
    recording = in_anonymous_memory(tmp_path, {0x1000: 1})
    assert counts(load_with_warning(recording, cause, root=tmp_path)) == {"[unknown]": 1}
    assert cperf.importPerf(recording)["functions"] == {}


def test_injected_file_whose_segment_ends_before_its_code(tmp_path):
    """perf 6.3 starts the segment at the file's header, but gives it only the code's size."""
    library = build(tmp_path / "jitted-1-1.so", "one_spinner.c", "-shared", "-fPIC")
    recording = sampled(library, {"heavy": 3}).write(tmp_path / "perf.data")
    ((offset, address, size),) = binutils.code_segments(library)
    whole, short = (struct.pack("4Q", offset, address, address, length) for length in (size, 1))
    assert library.read_bytes().count(whole) == 1
    library.write_bytes(library.read_bytes().replace(whole, short))
    assert counts(cperf.load(recording)) == {"heavy": 3}


def test_node_with_a_map_file(tmp_path):
    command = need("node"), "--perf-basic-prof", "-e", SCRIPT
    recording = record_user(tmp_path, *command, cwd=tmp_path)
    samples = [each for each in perf_samples(recording) if each.path.endswith(".map")]
    profile = cperf.load(recording)
    Path(samples[0].path).unlink()
    assert total(binary_named(profile, "[jit]")) == len(samples)
    ours = Counter()
    for function in profile.functions:
        if "fibonacci" in function.name:
            ours[function.name] += total(function)
    assert ours == Counter(each.symbol for each in samples if "fibonacci" in each.symbol) != {}


def test_node_with_injected_files(tmp_path):
    command = need("node"), "--perf-prof", "-e", SCRIPT
    raw = record_user(tmp_path, *command, options=["-k", "mono"], cwd=tmp_path)
    injected = tmp_path / "injected.data"
    run("perf", "inject", "--jit", "-i", raw, "-o", injected, cwd=tmp_path)
    samples = [each for each in perf_samples(injected) if "fibonacci" in each.symbol]
    functions = [f for f in cperf.load(injected).functions if "fibonacci" in f.name]
    ours = {
        (function.binary.path, function.name, each.address - function.address): total(each)
        for function in functions
        for each in function.instructions
        if each.samples
    }
    assert ours == Counter((each.path, each.symbol, each.offset) for each in samples)
    hottest = functions[0]
    assert os.path.basename(hottest.binary.path).startswith("jitted-")
    assert_objdumps_text(rows_of([hottest]), hottest.binary.path)
    assert any("fibonacci" in name for name in cperf.importPerf(injected)["functions"])
