import pytest

import cperf
from support import perf
from support.scenes import Scene, busy_scene, counts
from support.writer import IDENTIFIER, IP, PID, TID, Event


@pytest.fixture(scope="module")
def busy(three_to_one, tmp_path_factory):
    return busy_scene(three_to_one).write(tmp_path_factory.mktemp("busy") / "perf.data")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"heavy": 8, "light": 4}),
        ({"pid": PID}, {"heavy": 8}),
        ({"pid": [PID, 200]}, {"heavy": 8, "light": 4}),
        ({"tid": 101}, {"heavy": 2}),
        ({"comm": "child"}, {"light": 4}),
        ({"comm": ["worker", "child"]}, {"heavy": 2, "light": 4}),
        ({"comm": "work"}, {}),
        ({"pid": 200, "tid": 101}, {}),
        ({"time": (0, 1)}, {"heavy": 6}),
        ({"time": (1, None)}, {"heavy": 2, "light": 4}),
        ({"time": (None, 1.000000001)}, {"heavy": 8}),
    ],
)
def test_a_filter_chooses_samples_everywhere(busy, options, expected):
    profile = cperf.load(busy, stacks=True, **options)
    assert counts(profile.functions, "cycles:u") == expected
    for parts in [profile], profile.binaries, profile.threads, profile.stacks:
        assert sum(part.samples.get("cycles:u", 0) for part in parts) == sum(expected.values())


def test_threads_come_hottest_first_with_their_names(busy):
    threads = [(each.pid, each.tid, each.comm, each.period) for each in cperf.load(busy).threads]
    assert threads == [
        (PID, PID, "app", {"cycles:u": 600, "faults": 21}),
        (PID, 101, "worker", {"cycles:u": 200}),
        (200, 200, "child", {"cycles:u": 200}),
    ]


def test_comm_is_the_name_at_the_time_and_may_be_typed_in_full(three_to_one, tmp_path):
    scene = Scene(three_to_one).hit("light").comm("a_very_long_nam").hit("heavy", 2)
    path = scene.write(tmp_path / "perf.data")
    assert counts(cperf.load(path, comm="app").functions) == {"light": 1}
    assert counts(cperf.load(path, comm="a_very_long_name_indeed").functions) == {"heavy": 2}
    assert [thread.comm for thread in cperf.load(path).threads] == ["a_very_long_nam"]


def test_a_tid_that_is_used_again_is_another_thread(three_to_one, tmp_path):
    scene = Scene(three_to_one).fork(200, PID).hit("heavy", 2, pid=200)
    scene.comm("renamed").fork(200, PID).hit("light", pid=200)
    threads = cperf.load(scene.write(tmp_path / "perf.data")).threads
    assert [(t.tid, t.comm, t.samples["cpu-clock"]) for t in threads] == [
        (200, "app", 2),
        (200, "renamed", 1),
    ]


def test_live_processes_have_perfs_counts(three_to_one, tmp_path):
    path = perf.record(tmp_path / "perf.data", "sh", "-c", '"$0" 30 & "$0" 60; wait', three_to_one)
    pids = perf.run("perf", "script", "-i", path, "-F", "pid").split()
    assert len(set(pids)) >= 2
    for pid in set(pids):
        assert cperf.load(path, pid=int(pid)).samples == {"cpu-clock": pids.count(pid)}


@pytest.mark.parametrize(
    "options", [{"pid": []}, {"pid": 2**40}, {"time": (2, 1)}, {"time": (float("nan"), 1)}]
)
def test_a_filter_that_makes_no_sense_is_refused(busy, options):
    with pytest.raises(cperf.UsageError, match=next(iter(options))):
        cperf.load(busy, **options)


def test_time_needs_timestamps(three_to_one, tmp_path):
    scene = Scene(three_to_one, Event(sample_type=IDENTIFIER | IP | TID)).hit("heavy")
    with pytest.raises(cperf.UsageError, match="no timestamps"):
        cperf.load(scene.write(tmp_path / "perf.data"), time=(0, 1))
