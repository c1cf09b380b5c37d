"""`perf record --off-cpu`, in the layouts that perf's source gives for old and new versions."""

import os
import time

import pytest

import cperf
from support import writer as w
from support.reading import CONTAINERS, load, places

OFF = "offcpu-time"
PLAIN = w.Event.sample_type | w.CPU
LIBC, APP = 0x7000, 0x1000


class Sleeper(w.Recording):
    def __init__(self, is_new=True, name=OFF, **options):
        fields = PLAIN | (w.RAW if is_new else w.CALLCHAIN)
        super().__init__(w.Event(), w.Event(name, fields, config=10), **options)
        self.is_new = is_new
        self.comm("app").mmap(APP, 0x1000, "/app").mmap(LIBC, 0x1000, "/libc")

    def summed(self, stack, period, pid=w.PID, tid=w.PID):
        how = {"time": w.OFF_CPU_SUM + len(self.records), "event": 1}
        if self.is_new:
            return self.sleep(stack, period, ids=(pid, tid), **how)
        chain = [w.CHAIN_USER, *stack]
        return self.sample(stack[0], pid=pid, tid=tid, period=period, chain=chain, **how)


def stacks_of(source, **options):
    return {
        tuple(function.binary.path for function in stack.functions): stack.period[OFF]
        for stack in load(source, stacks=True, **options).stacks
        if OFF in stack.period
    }


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("container", "zstd"), CONTAINERS)
def test_a_long_sleep(tmp_path, container, zstd, order):
    recording = Sleeper(order=order).sample(APP).sleep([LIBC + 5, APP + 9], 2 * 10**9, event=1)
    path = recording.mmap(LIBC, 0x1000, "/later").write(tmp_path / "data", container, zstd)
    profile = load(path)
    assert places(profile, "period") == {("cpu-clock", "/app", 0): 1, (OFF, "/libc", 5): 2 * 10**9}
    assert [(thread.pid, thread.comm) for thread in profile.threads] == [(w.PID, "app")]
    assert stacks_of(path) == {("/app", "/libc"): 2 * 10**9}


@pytest.mark.parametrize("ids", [(w.PID, 101), (101, w.PID)])
def test_a_threads_ids_in_either_order(ids):
    recording = Sleeper().sleep([LIBC], 9, ids=ids, time=50, event=1)
    profile = load(recording.fork(w.PID, w.PID, tid=101, time=40).as_file())
    assert [(thread.pid, thread.tid) for thread in profile.threads] == [(w.PID, 101)]
    assert places(profile, "period") == {(OFF, "/libc", 0): 9}


def test_a_sleep_without_a_stack():
    assert stacks_of(Sleeper().sleep([], 9, event=1).as_file()) == {("[unknown]",): 9}


def test_a_recording_without_event_names():
    profile = load(Sleeper(name=None).sleep([LIBC], 9, event=1).as_file())
    assert places(profile, "period") == {("bpf-output", "/libc", 0): 9}


def test_other_raw_data():
    def with_name(name):
        recording = Sleeper(name=name)
        return recording.sample(APP, event=1, period=3, tail=recording.pack("I4x", 4)).as_file()

    assert places(load(with_name("mine")), "period") == {("mine", "/app", 0): 3}
    with pytest.raises(cperf.FormatError, match="off-CPU sample lacks"):
        load(with_name(OFF))


@pytest.mark.parametrize("is_new", [False, True])
class TestSums:
    """Short sleeps are summed by stack, and written at the end with no real time."""

    def test_before_and_after_an_exec(self, is_new):
        recording = Sleeper(is_new).comm("next", is_exec=True)
        recording.mmap(APP, 0x1000, "/next").mmap(0x9000, 0x1000, "/moved-libc")
        recording.summed([LIBC, APP + 9], 5).summed([0x9000, APP + 9], 7)
        assert stacks_of(recording.as_file()) == {("/app", "/libc"): 5, ("/next", "/moved-libc"): 7}

    def test_an_address_that_had_two_files_has_neither(self, is_new):
        recording = Sleeper(is_new).mmap(APP, 0x1000, "/plugin").summed([LIBC, APP + 9], 5)
        assert stacks_of(recording.as_file()) == {("[unknown]", "/libc"): 5}

    @pytest.mark.parametrize("span", [(0, None), (0, 1)])
    def test_they_are_in_no_range_of_time(self, is_new, span):
        recording = Sleeper(is_new).sample(APP).summed([LIBC], 5).as_file()
        assert load(recording, time=span).period == {"cpu-clock": 1}

    def test_their_times_dont_date_the_recording(self, is_new, tmp_path, monkeypatch):
        """If they did, a JIT map would seem to have been written long after it."""
        recording = Sleeper(is_new, release=os.uname().release)
        recording.features[3] = recording.string(os.uname().nodename)
        recording.features[21] = recording.pack("QQ", 1, w.OFF_CPU_SUM)
        pid = 2**22 + 1
        recording.mmap(0x1000, 0x1000, "//anon", pid=pid, time=time.monotonic_ns())
        recording.summed([0x1000], 5, pid, pid).exit(pid)
        (tmp_path / f"perf-{pid}.map").write_text("1000 10 waits\n")
        monkeypatch.setenv("TMPDIR", str(tmp_path))
        assert load(recording.write(tmp_path / "perf.data")).functions[0].name == "waits"
