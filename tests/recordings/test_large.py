"""Files that are large enough to be read in pieces, with like samples counted in bundles.

The first 2 MB are read as usual. Of 12 MB, two CPUs then take 5 MB each.
"""

import json
import os
from collections import Counter
from typing import NamedTuple

import pytest

import cperf
from support import writer as w
from support.native import standalone
from support.reading import load, places

MB = 1 << 20
START, LENGTH = 0x10000, 0x100000
STACK_USER = 1 << 13
USUAL = w.IP | w.TID | w.TIME | w.PERIOD


class Entry(NamedTuple):
    event: str
    path: str
    offset: int
    pid: int
    tid: int
    comm: str
    time: int
    period: int
    count: int


class Large(w.Recording):
    """Keeps a ledger of what its samples should count for."""

    def __init__(self, *events, **options):
        super().__init__(*events, **options)
        self.ledger = []
        self.comm("app").mmap(START, LENGTH, "/a")

    def run(self, megabytes, path="/a", *, comm="app", offsets=range(0, 40, 8), event=0, **how):
        """A sample at each offset, and then those same records over and over."""
        pid = how.get("pid", w.PID)
        thread = pid, how.get("tid", pid), comm
        first = len(self.records)
        for offset in offsets:
            self.sample(START + offset, period=offset + 3, event=event, **how)
        block = b"".join(self.records[first:])
        count = max(1, int(megabytes * MB) // len(block))
        self.records[first:] = [block * count]
        kind = self.events[event]
        for time, offset in enumerate(offsets, self.clock - len(offsets) + 1):
            period = offset + 3 if kind.sample_type & w.PERIOD else kind.period
            self.ledger.append(Entry(kind.name, path, offset, *thread, time, period, count))
        return self

    def decoy(self):
        """A sound sample record, to be put where it is only data."""
        return w.Recording(*self.events).sample(START + 0x999).records[0]


def assert_counts(profile, ledger):
    samples, periods, threads = Counter(), Counter(), Counter()
    for entry in ledger:
        samples[entry[:3]] += entry.count
        periods[entry[:3]] += entry.count * entry.period
        threads[entry.pid, entry.tid] += entry.count
    assert places(profile) == samples
    assert places(profile, "period") == periods
    assert {(t.pid, t.tid): sum(t.samples.values()) for t in profile.threads} == threads


def assert_sanitized_totals(path, ledger, *options):
    totals = Counter()
    for entry in ledger:
        totals[entry.event] += entry.count * entry.period
    result = standalone(path, *options, flavour="sanitized")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["counters"] == totals


def check(recording, folder, container="file"):
    path = recording.write(folder / "perf.data", container)
    reading = []
    profile = load(path, progress=lambda stage, *at: stage == "reading" and reading.append(at))
    assert_counts(profile, recording.ledger)
    assert_sanitized_totals(path, recording.ledger)
    size = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path]))
    assert all(done <= total <= size for done, total in reading)
    return profile


def test_like_samples_are_counted_in_bundles(tmp_path):
    path = Large().run(12).write(tmp_path / "perf.data")
    assert b"parts as 5 bundles" in standalone(path, "--verbose").stderr


CHANGES = {
    "map": lambda r: r.mmap(START, LENGTH, "/b").run(0, "/b"),
    "part of a map": lambda r: r.mmap(START, 8, "/b").run(0, "/b", offsets=[0]),
    "exec": lambda r: r.comm("new", is_exec=True).mmap(START, 99, "/b").run(0, "/b", comm="new"),
    "rename": lambda r: r.comm("new").run(0, comm="new"),
    "fork": lambda r: r.fork(200, w.PID).run(0, pid=200),
    "tid reused with no record": lambda r: r.mmap(START, 99, "/b", pid=200).run(
        0, "/b", pid=200, tid=w.PID
    ),
    "tid in another process": lambda r: (
        r.fork(200, w.PID).mmap(START, 99, "/b", pid=200).fork(200, 200, tid=w.PID)
    ).run(0, "/b", pid=200, tid=w.PID),
}


@pytest.mark.parametrize("megabytes", [4, 12])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_inside_a_piece(tmp_path, change, megabytes):
    recording = CHANGES[change](Large(w.Event(sample_type=USUAL)).run(megabytes))
    # File order is not time order, so more samples from before the change can follow it.
    earlier = Large(*recording.events).run(12 - megabytes)
    recording.records += earlier.records[2:]
    recording.ledger += earlier.ledger
    check(recording, tmp_path)
    by_name = load(tmp_path / "perf.data", comm="app")
    assert_counts(by_name, [entry for entry in recording.ledger if entry.comm == "app"])


def test_a_map_at_the_very_time_of_the_last_sample(tmp_path):
    recording = Large().run(12, offsets=[0]).run(0, "/b", offsets=[0])
    check(recording.mmap(START, LENGTH, "/b", time=recording.clock), tmp_path)


def mixed(**options):
    """Events of one size and of others, one with no period, and threads that take turns."""
    plain = w.Event.sample_type
    recording = Large(
        w.Event("cycles"),
        w.Event("faults"),
        w.Event("fixed", plain & ~w.PERIOD | w.CPU, period=7),
        w.Event("chained", plain | w.CALLCHAIN),
        **options,
    )
    recording.fork(w.PID, w.PID, tid=101).comm("worker", tid=101).fork(200, w.PID)
    threads = [{}, {"tid": 101, "comm": "worker"}, {"pid": 200}]
    for turn in range(60):
        recording.run(0.2, event=turn % 4, chain=range(turn % 5), **threads[turn % 3])
        if turn % 7 == 0:
            recording.end_round()
    return recording


@pytest.mark.parametrize(("container", "order"), [("file", "<"), ("pipe", "<"), ("file", ">")])
def test_several_events(tmp_path, container, order):
    check(mixed(order=order), tmp_path, container)


def test_a_directory(tmp_path):
    check(Large().run(7).run(7, offsets=[1]).run(7, offsets=[2]), tmp_path, "directory")


def test_one_cpu(tmp_path):
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cpus)])
    try:
        check(mixed(), tmp_path)
    finally:
        os.sched_setaffinity(0, cpus)


def test_filters(tmp_path):
    recording = mixed()
    path = recording.write(tmp_path / "perf.data")
    first = recording.ledger[0].time
    for options, wants in [
        ({"pid": 200}, lambda entry: entry.pid == 200),
        ({"tid": 101}, lambda entry: entry.tid == 101),
        ({"comm": "app"}, lambda entry: entry.comm == "app"),
        ({"time": (100e-9, 200e-9)}, lambda entry: 100 <= entry.time - first < 200),
    ]:
        assert_counts(load(path, **options), list(filter(wants, recording.ledger)))


def test_time_counts_from_a_first_sample_that_is_late_in_the_file(tmp_path):
    recording = Large()
    recording.clock = 10**9
    recording.run(9).sample(START + 1, time=10).run(3)
    profile = load(recording.write(tmp_path / "perf.data"), time=(0, 0.5))
    assert places(profile) == {("cpu-clock", "/a", 1): 1}


def test_more_addresses_than_bundles(tmp_path):
    check(Large().run(3).run(2, offsets=range(17000)).run(7), tmp_path)


def test_many_records_that_are_not_samples(tmp_path):
    recording = Large().run(3)
    for _ in range(5000):
        recording.add_with_trailer(2, recording.pack("QQ", 1, 0))
    recording.add_with_trailer(2, recording.pack("QQ", 1, 5)).run(6)
    recording.add_with_trailer(2, recording.pack("QQ", 1, 6)).run(3)
    assert check(recording, tmp_path).lost == 11


def test_stack_dumps_that_look_like_samples(tmp_path):
    recording = Large(w.Event(sample_type=USUAL | w.CALLCHAIN | STACK_USER))
    dump = recording.decoy() * 1000
    size = recording.pack("Q", len(dump))
    check(recording.run(12, tail=size + dump + size), tmp_path)


def test_a_trace_that_looks_like_samples(tmp_path):
    recording = Large().run(3)
    trace = recording.decoy() * 120_000
    recording.add_with_payload(71, recording.pack("Q", len(trace)) + bytes(32), trace)
    check(recording.run(3), tmp_path)


@pytest.mark.parametrize("megabytes", [4, 9])
@pytest.mark.parametrize("damage", ["zeros", "short sample", "unknown id", "short map", "cut"])
def test_damage(tmp_path, damage, megabytes):
    recording = Large(w.Event(), w.Event("other")).run(megabytes)
    whole, offset = list(recording.ledger), len(recording.as_pipe())
    bad = {
        "zeros": bytes(48),
        "short sample": recording.record(9, recording.pack("Q", 1), w.USER),
        "unknown id": recording.record(9, recording.pack("5Q", 77, 0, 0, 0, 0), w.USER),
        "short map": recording.record(10, bytes(8)),
        "cut": recording.decoy()[:20],
    }
    recording.records.append(bad[damage])
    if damage != "cut":
        recording.run(12 - megabytes)
    path = recording.write(tmp_path / "perf.data", "pipe")
    with pytest.raises(cperf.FormatError) as caught:
        load(path)
    assert caught.value.offset == offset
    reading = []
    with pytest.warns(cperf.ProfileWarning, match="samples that are whole"):
        profile = load(path, partial=True, progress=lambda *at: reading.append(at))
    assert_counts(profile, whole)
    assert max(done for stage, done, _ in reading if stage == "reading") <= path.stat().st_size
    assert_sanitized_totals(path, whole, "--partial")
