"""JIT code that is named, and listed, straight from a jitdump."""

import os
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cperf
from support.checks import assert_sums, counts, perf_samples, record_user, total
from support.command import cperf_command
from support.jitdump import ClockedRecording, JitDump
from support.reading import load
from support.sampled import load_with_warning
from support.tools import need, run
from support.writer import Recording

PID = 2**22 + 1  # above any real one
A, B = 0x1000, 0x2000
LOOP = bytes.fromhex("ffc8 75fc c3")  # dec, jne, ret
SCRIPT = """
    function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    fibonacci(35);
"""


def start(folder, dump, recording=None, pid=PID, **mapping):
    """A process that maps a jitdump and some memory at time 1."""
    path = folder / f"jit-{pid}.dump"
    path.write_bytes(dump.data)
    recording = recording or ClockedRecording()
    mapping.setdefault("inode", path.stat().st_ino)
    recording.mmap(0x100000, 4096, path, pid=pid, time=1, **mapping)
    return recording.mmap(0x1000, 0x9000, "//anon", pid=pid, time=1)


def sample(recording, *samples, pid=PID):
    """Each is (time, address, count)."""
    for when, address, count in samples:
        recording.sample(address, time=when, pid=pid, count=count)
    return recording


def texts(function):
    return [" ".join(each.text.split()) for each in function.instructions]


@pytest.mark.parametrize("order", "<>")
def test_an_address_is_named_by_its_time(tmp_path, order):
    dump = JitDump(order).load(10, A, "first").load(20, A + 8, "second").move(30, 1, B)
    recording = start(tmp_path, dump).mmap(0x1000, 0x1000, "//anon", pid=PID, time=15)
    sample(recording, (9, A, 1), (10, A + 8, 2), (19, A + 8, 4), (20, A + 8, 8), (30, B, 16))
    profile = load(recording.as_file())
    assert counts(profile) == {"first": 22, "second": 8, "[unknown]": 1}
    assert "lists no code at these addresses" in profile.function("[unknown]").binary.problem
    assert_sums(profile)


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.tuples(st.integers(2, 9), st.integers(A, A + 9), st.integers(0, 6)), max_size=8),
    st.lists(st.tuples(st.integers(2, 9), st.integers(A, A + 12)), min_size=1),
)
def test_the_latest_load_has_each_sample(loads, samples):
    dump, expected = JitDump(), Counter()
    for number, (when, address, size) in enumerate(loads):
        dump.load(when, address, f"f{number}", b"\x90" * size)
    for when, address in samples:
        there = [
            (t, n)
            for n, (t, at, size) in enumerate(loads)
            if t <= when and 0 <= address - at < size
        ]
        expected[f"f{max(there)[1]}" if there else "[unknown]"] += 1
    with tempfile.TemporaryDirectory() as folder:
        recording = sample(start(Path(folder), dump), *((*each, 1) for each in samples))
        assert counts(load(recording.as_file())) == expected


def test_listings_and_their_labels(tmp_path):
    call_b = bytes.fromhex("e8fb0f0000")
    dump = JitDump().load(2, A, "caller", call_b + LOOP).load(2, B, "callee")
    dump.load(2, 0x3000, "old", call_b + LOOP).load(5, 0x3000, "new", bytes(0x2000))
    recording = sample(start(tmp_path, dump), (3, A + 5, 2), (3, 0x3000, 1))
    path = recording.write(tmp_path / "perf.data")
    caller, old = cperf.load(path).functions
    assert (caller.address, caller.binary.name, caller.binary.kind) == (A, "[jit]", "jit")
    assert texts(caller) == ["call 2000 <callee>", "dec %eax", "jne 1005 <caller+0x5>", "ret"]
    assert [total(each) for each in caller.instructions] == [0, 2, 0, 0]
    assert ["<" in text for text in texts(old)] == [False, False, True, False]
    assert set(cperf.importPerf(path)["functions"]) == {"caller", "old"}


@pytest.mark.parametrize(
    ("recording", "flags"),
    [(Recording, 0), (lambda: ClockedRecording(7), 0), (ClockedRecording, 1)],
    ids=["perf's clock", "boot time", "cycle counter"],
)
def test_without_a_common_clock_only_sure_addresses_are_named(tmp_path, recording, flags):
    dump = JitDump(flags=flags).load(10, A, "first").load(20, A + 8, "second").load(99, B, "alone")
    recording = sample(start(tmp_path, dump, recording()), (30, A, 1), (30, A + 8, 2), (30, B, 4))
    profile = load_with_warning(recording.write(tmp_path / "perf.data"), "perf record -k mono")
    assert counts(profile) == {"first": 1, "[unknown]": 2, "alone": 4}


def test_fork_and_exec(tmp_path):
    recording = start(tmp_path, JitDump().load(2, A, "inherited").load(9, A, "parent's"))
    sample(recording.fork(PID + 1, PID, time=5), (10, A, 1))
    sample(recording, (10, A, 2), pid=PID + 1).comm("other", pid=PID + 1, time=11, is_exec=True)
    recording.mmap(A, 0x1000, "//anon", pid=PID + 1, time=12)
    profile = load(sample(recording, (13, A, 4), pid=PID + 1).as_file())
    assert counts(profile) == {"parent's": 1, "inherited": 2, "[unknown]": 4}


def test_cut_at_any_byte_it_keeps_what_is_whole(tmp_path):
    dump = JitDump().load(2, A, "a", b"\xc3")
    whole = len(dump.data)
    recording = sample(start(tmp_path, dump.load(3, B, "b", b"\xc3")), (5, A, 1), (5, B, 2))
    for size in range(0, len(dump.data), 11):
        (tmp_path / f"jit-{PID}.dump").write_bytes(dump.data[:size])
        expected = {"a": 1, "[unknown]": 2} if size >= whole else {"[unknown]": 3}
        assert counts(load(recording.as_file())) == expected


def test_another_process_s_dump_names_nothing(tmp_path):
    dump, file = JitDump().load(2, A, "f"), tmp_path / f"jit-{PID}.dump"
    path = sample(start(tmp_path, dump, inode=1), (3, A, 1)).write(tmp_path / "perf.data")
    assert counts(load_with_warning(path, "not the one that the process wrote")) == {"[unknown]": 1}

    sample(start(tmp_path, dump), (3, A, 1)).exit(PID).write(path)
    assert counts(cperf.load(path)) == {"f": 1}
    os.utime(path, (time.time() - 60,) * 2)
    assert counts(load_with_warning(path, "too long after the recording")) == {"[unknown]": 1}
    assert counts(cperf.load(path, root="/")) == {"f": 1}
    file.unlink()
    load_with_warning(path, "jitdump .* is missing")


def test_copies_of_a_function_are_one(tmp_path):
    recording = ClockedRecording()
    for number in range(3):
        dump = JitDump().load(2, A, "fib", b"\x90" * number + LOOP).load(2, B, f"own{number}")
        start(tmp_path, dump, recording, pid=PID + number)
        sample(recording, (3, A + number, 10 + number), (3, B, 4 - number), pid=PID + number)
    profile = cperf.load(recording.write(tmp_path / "perf.data"))
    assert counts(profile) == {"fib": 33, "own0": 4, "own1": 3, "own2": 2}
    assert [total(binary) for binary in profile.binaries] in ([37, 3, 2], [36, 4, 2], [35, 4, 3])
    assert_sums(profile)
    fib = profile.function("fib")
    hot = [
        (text, total(each))
        for text, each in zip(texts(fib), fib.instructions, strict=True)
        if each.samples
    ]
    assert hot == [("dec %eax", 12), ("dec %eax", 11), ("dec %eax", 10)]
    assert len(fib.loops) == 3


def test_node_is_as_after_perf_inject(tmp_path):
    command = need("node"), "--perf-prof", "-e", SCRIPT
    raw = record_user(tmp_path, *command, options=["-k", "mono"], cwd=tmp_path)
    run("perf", "inject", "--jit", "-i", raw, "-o", tmp_path / "injected", cwd=tmp_path)
    theirs = Counter(s.symbol for s in perf_samples(tmp_path / "injected") if "fibo" in s.symbol)
    cperf_command("archive", raw, tmp_path / "root")
    (dump,) = tmp_path.glob("jit-*.dump")
    for root in None, tmp_path / "root":
        functions = [f for f in load(raw, root=root).functions if "fibo" in f.name]
        assert {f.name: total(f) for f in functions} == theirs != {}
        assert all(each.text for each in functions[0].instructions)
        dump.unlink(missing_ok=True)
