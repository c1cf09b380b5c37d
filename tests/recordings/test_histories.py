"""Which map a sample falls in: random histories against a naive model, and some known traps."""

import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import writer as w
from support.reading import CONTAINERS, load, places

PAGE = 0x400  # Smaller than a real one, so that several maps share a line of the core's cache.
CPUS = 3
pids = st.integers(1, 3)
pages = st.integers(1, 5)
# A sample is of all pages at once, so that every step's effect is seen.
steps = st.one_of(
    st.tuples(st.just("mmap"), pids, pages, st.integers(1, 4), st.sampled_from("abc"), pages),
    st.tuples(st.just("sample"), pids, st.integers(0, 1), st.sampled_from([0, 1, PAGE - 1])),
    st.tuples(st.sampled_from(["fork", "thread"]), pids, pids),
    st.tuples(st.sampled_from(["exec", "rename"]), pids, st.sampled_from("xyz")),
)
histories = st.lists(st.tuples(steps, st.integers(0, CPUS - 1)), min_size=15, max_size=60)


class Machine:
    """Keeps a table of pages for each process, and writes the records that the kernel would."""

    def __init__(self, order):
        self.recording = w.Recording(w.Event("a"), w.Event("b"), order=order)
        self.pages = {pid: {} for pid in (1, 2, 3)}
        self.period = Counter()

    def mmap(self, pid, first, count, name, file_page):
        self.recording.mmap(
            first * PAGE, count * PAGE, f"/{name}", offset=file_page * PAGE, pid=pid
        )
        self.pages[pid].update({first + n: (f"/{name}", file_page + n) for n in range(count)})

    def fork(self, pid, parent):
        if pid != parent:
            self.recording.fork(pid, parent)
            self.pages[pid] = dict(self.pages[parent])

    def thread(self, pid, number):
        self.recording.fork(pid, pid, tid=pid * 10 + number)

    def exec(self, pid, name):
        self.recording.comm(name, pid=pid, is_exec=True)
        self.pages[pid] = {}

    def rename(self, pid, name):
        self.recording.comm(name, pid=pid)

    def sample(self, pid, event, offset):
        for page in range(10):
            period = self.recording.clock + 1
            tid = pid * 10 + 1 if page % 2 else pid
            self.recording.sample(
                page * PAGE + offset, pid=pid, tid=tid, event=event, period=period
            )
            path, file_page = self.pages[pid].get(page, ("[unknown]", page))
            self.period["ab"[event], path, file_page * PAGE + offset] += period


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("container", "zstd"), CONTAINERS)
@settings(max_examples=20, derandomize=True, database=None, deadline=None)
@given(history=histories, drains=st.lists(st.integers(0, CPUS - 1)), backward=st.booleans())
def test_random_history(container, zstd, order, history, drains, backward):
    machine = Machine(order)
    recording = machine.recording
    buffers = [[] for _ in range(CPUS)]
    written = []

    def drain(cpu):
        written.extend([*buffers[cpu][:: -1 if backward else 1], recording.record(68)])
        buffers[cpu].clear()

    for number, ((action, *arguments), cpu) in enumerate(history):
        getattr(machine, action)(*arguments)
        buffers[cpu] += recording.records
        recording.records.clear()
        if number % 4 == 3 and number // 4 < len(drains):
            drain(drains[number // 4])
    for cpu in range(CPUS):
        drain(cpu)
    recording.records = written
    with tempfile.TemporaryDirectory() as folder:
        path = recording.write(Path(folder) / "perf.data", container, zstd)
        assert places(load(path), "period") == machine.period
        if container != "directory":
            assert places(load(path.read_bytes()), "period") == machine.period


def paths(recording):
    return {
        binary.path: binary.samples["cpu-clock"] for binary in load(recording.as_file()).binaries
    }


def test_announcing_a_running_process_keeps_its_maps():
    recording = w.Recording().mmap(0, PAGE, "/parent", pid=1).mmap(0, PAGE, "/own", pid=2)
    assert paths(recording.fork(2, 1, synthesized=True).sample(1, pid=2)) == {"/own": 1}


def test_a_thread_that_names_another_process_as_its_parent_keeps_the_maps():
    recording = w.Recording().mmap(0, PAGE, "/parent", pid=1).mmap(0, PAGE, "/own", pid=2)
    assert paths(recording.fork(2, 1, tid=3).sample(1, pid=2)) == {"/own": 1}


def test_a_process_outlives_its_first_thread():
    recording = w.Recording().mmap(0, PAGE, "/a").fork(w.PID, w.PID, tid=101)
    recording.add_with_trailer(4, recording.pack("iiiiQ", w.PID, 1, w.PID, 1, 3))
    assert paths(recording.sample(1, tid=101)) == {"/a": 1}


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 3), pages, st.integers(1, 4)), min_size=20, max_size=60))
def test_random_family_trees(steps):
    """Each process is the child of one of the last three, and parents go on mapping."""
    machine = Machine("<")
    for pid, (back, page, mapper) in enumerate(steps, 4):
        machine.fork(pid, pid - back)
        machine.mmap(pid + 1 - mapper, page, 1, str(pid), 0)
    for pid in machine.pages:
        machine.sample(pid, 0, 1)
    assert places(load(machine.recording.as_file()), "period") == machine.period


def test_generations_of_forks_that_each_map_something():
    recording = w.Recording().mmap(0, PAGE, "/first")
    for pid in range(w.PID + 1, w.PID + 30_001):
        recording.fork(pid, pid - 1).mmap(PAGE, PAGE, "/late", pid=pid - 1)
        recording.mmap(2 * PAGE, PAGE, "/own", pid=pid).sample(1, pid=pid).sample(PAGE, pid=pid)
    assert paths(recording) == {"/first": 30_000, "[unknown]": 30_000}


def test_a_map_that_overflows_ends_at_the_top():
    recording = w.Recording().mmap(2**64 - PAGE, 2 * PAGE, "/a").sample(2**64 - 2).sample(1)
    assert paths(recording) == {"/a": 1, "[unknown]": 1}


def test_a_guest_sees_none_of_the_hosts_maps():
    recording = w.Recording().mmap(0, PAGE, "/a").mmap(0, PAGE, "/guest", mode=5)
    assert paths(recording.sample(1).sample(1, mode=5, count=2)) == {"/a": 1, "[unknown]": 2}


def test_without_times_file_order_decides_and_else_the_nearest_map():
    recording = w.Recording(w.Event(sample_type=w.IP | w.TID)).sample(1).mmap(0, PAGE, "/a")
    recording.sample(1, count=2).mmap(0, PAGE, "/b").sample(1, count=4)
    assert paths(recording) == {"/a": 3, "/b": 4}


@pytest.mark.parametrize("container", ["file", "pipe"])
def test_parts_that_are_counted_side_by_side(tmp_path, container):
    """Each map has 3 MB of samples, and comes after them all in the file."""
    recording = w.Recording()
    for number in range(4):
        recording.sample(number, time=10 * number + 5, tid=number + 1, period=3)
        recording.records[-1] *= 65536
    for number in range(4):
        recording.mmap(0, PAGE, f"/{number}", time=10 * number)
    path = recording.write(tmp_path / "perf.data", container)
    for profile in load(path), load(path.read_bytes()):
        assert places(profile, "period") == {("cpu-clock", f"/{n}", n): 3 << 16 for n in range(4)}
        assert [thread.samples for thread in profile.threads] == [{"cpu-clock": 65536}] * 4


def test_a_thread_id_that_is_used_again_is_another_thread():
    recording = w.Recording().comm("shell", pid=1).fork(2, 1).sample(1, pid=2)
    recording.comm("first", pid=2, is_exec=True).sample(1, pid=2, count=2)
    recording.fork(2, 1).sample(1, pid=2, count=4)
    recording.records.reverse()
    threads = load(recording.as_file()).threads
    assert [(each.comm, each.samples["cpu-clock"]) for each in threads] == [
        ("shell", 4),
        ("first", 3),
    ]
    assert load(recording.as_file(), comm="shell").samples == {"cpu-clock": 5}


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("container", "zstd"), CONTAINERS)
def test_a_deferred_chain_is_completed_by_its_own_record(tmp_path, order, container, zstd):
    recording = w.Recording(w.Event(sample_type=w.Event().sample_type | w.CALLCHAIN), order=order)
    recording.mmap(PAGE, PAGE, "/inner").mmap(2 * PAGE, PAGE, "/outer")
    recording.sample(9, mode=w.KERNEL, chain=[w.CHAIN_KERNEL, 9, w.CHAIN_DEFERRED, 5])
    # The return address is just past its map.
    recording.add_with_trailer(22, recording.pack("4Q", 5, 2, PAGE, 3 * PAGE))
    recording.add_with_trailer(22, recording.pack("3Q", 6, 1, PAGE))
    recording.add_with_trailer(22, recording.pack("3Q", 5, 1, PAGE), tid=101)
    (stack,) = load(recording.write(tmp_path / "data", container, zstd), stacks=True).stacks
    assert [each.binary.path for each in stack.functions] == ["/outer", "/inner", "[unknown]"]
