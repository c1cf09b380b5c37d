"""Samples that carry counters' running totals, and samples that were lost or throttled."""

import pytest

import cperf
from support import writer as w
from support.reading import load, places

READING = w.Event().sample_type | w.READ
EXTRAS = [0, w.READ_TIME_ENABLED, w.READ_TIME_ENABLED | w.READ_TIME_RUNNING | w.READ_LOST]


def group(extras=0, flags=0, order="<"):
    how = {"read_format": w.READ_GROUP | w.READ_ID | extras, "flags": w.SAMPLE_ID_ALL | flags}
    events = w.Event("leader", READING, **how), w.Event("member", READING, **how)
    return w.Recording(*events, order=order).mmap(0, 0x1000, "/a", time=0)


def read(recording, ip, *values, **where):
    """The sample's own period, 999, must count for nothing."""
    form = recording.events[0].read_format
    times = [555 for bit in (w.READ_TIME_ENABLED, w.READ_TIME_RUNNING) if form & bit]
    lost = [777] * bool(form & w.READ_LOST)
    if form & w.READ_GROUP:
        entries = [word for n, value in enumerate(values, 1) for word in (value, n, *lost)]
        words = [len(values), *times, *entries]
    else:
        words = [*values, *times, 1, *lost]
    recording.sample(ip, period=999, read=recording.pack(f"{len(words)}Q", *words), **where)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("extras", EXTRAS)
@pytest.mark.parametrize("backward", [False, True])
def test_each_member_gets_its_increase(tmp_path, order, extras, backward):
    recording = group(extras, w.WRITE_BACKWARD * backward, order)
    readings = [(1, 10, 5), (2, 30, 5), (3, 70, 8)]
    for ip, *values in readings[:: -1 if backward else 1]:
        read(recording, ip, *values, time=ip)
    for source in recording.write(tmp_path / "perf.data"), recording.as_pipe(zstd=81):
        profile = load(source)
        assert profile.samples == {"leader": 3, "member": 2}
        assert places(profile, "period") == {
            ("leader", "/a", 1): 10, ("leader", "/a", 2): 20, ("leader", "/a", 3): 40,
            ("member", "/a", 1): 5, ("member", "/a", 3): 3,
        }  # fmt: skip


@pytest.mark.parametrize("extras", EXTRAS)
def test_one_counter_without_a_group(extras):
    recording = w.Recording(w.Event("alone", READING, read_format=w.READ_ID | extras))
    for value in 10, 30, 30:
        read(recording, 1, value)
    profile = load(recording.as_file())
    assert (profile.samples, profile.period) == ({"alone": 2}, {"alone": 30})


@pytest.mark.parametrize(("flags", "expected"), [(0, {1: 20, 2: 20}), (w.INHERIT, {1: 30, 2: 40})])
def test_inherited_counters_run_in_each_thread(flags, expected):
    recording = group(flags=flags)
    for tid, value in (1, 10), (2, 20), (1, 30), (2, 40):
        read(recording, 1, value, 0, tid=tid)
    threads = load(recording.as_file()).threads
    assert {thread.tid: thread.period["leader"] for thread in threads} == expected


def test_a_counter_that_goes_down_was_reset():
    recording = group()
    for value in 100, 7:
        read(recording, 1, value, 0)
    assert load(recording.as_file()).period == {"leader": 107}


def test_a_filter_leaves_the_increases_as_they_were():
    recording = group()
    read(recording, 1, 100, 0, pid=1)
    read(recording, 1, 107, 0, pid=2)
    assert load(recording.as_file(), pid=2).period == {"leader": 7}


def test_periods_need_all_64_bits():
    profile = load(w.Recording().sample(1, period=2**62 + 1, count=3).as_file())
    assert profile.period == {"cpu-clock": 3 * 2**62 + 3}


def lossy(notices=(), summary=(), hardware=(), filtered=(), samples=1000):
    recording = w.Recording(w.Event(read_format=w.READ_ID | w.READ_LOST)).sample(1, count=samples)
    for count in notices:
        recording.add_with_trailer(2, recording.pack("QQ", 1, count))
    for counts, misc, time in (hardware, 0, None), (summary, 0, 0), (filtered, 1 << 15, 0):
        for count in counts:
            recording.add_with_trailer(13, recording.pack("Q", count), misc, time=time)
    return recording.as_file()


@pytest.mark.parametrize(
    ("losses", "expected"),
    [
        ({}, 0),
        ({"notices": [2, 3]}, 5),
        ({"notices": [2, 3], "summary": [4, 1]}, 5),
        ({"notices": [2], "summary": [6]}, 6),
        ({"notices": [2], "summary": [2], "hardware": [3]}, 5),
        ({"filtered": [500]}, 0),
    ],
    ids=str,
)
def test_lost(losses, expected):
    assert load(lossy(**losses)).lost == expected


def test_losing_over_one_percent_warns():
    assert load(lossy([1], samples=99)).lost == 1
    with pytest.warns(cperf.ProfileWarning, match=r"lost 2 samples \(2\.0%\)"):
        load(lossy([2], samples=98))


@pytest.mark.parametrize(
    ("stops", "message"),
    [
        ([(10, 13, 1)], r"1 time, for up to 3\.0 ms"),
        ([(10, None, 1)], r"1 time, for up to 10\.0 ms"),
        ([(10, 900, 1)], r"1 time, for up to 10\.0 ms"),  # Its thread slept.
        ([(10, None, 1), (11, 12, 2), (None, 14, 1), (None, 15, 1)], r"2 times, for up to 5\.0 ms"),
    ],
)
def test_throttling_warns(stops, message):
    recording = w.Recording().sample(1, period=7)
    for start, end, stream in stops:
        recording.throttle(start and start * 10**6, end and end * 10**6, stream=stream)
    with pytest.warns(cperf.ProfileWarning, match=f"throttled sampling {message}.*lower -F"):
        profile = load(recording.as_file())
    assert (profile.period, profile.lost) == ({"cpu-clock": 7}, 0)
