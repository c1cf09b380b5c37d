"""Reading branch stacks in every layout, into counts between locations."""

import random
from collections import Counter

import pytest

import cperf
from support import branches as b
from support import writer as w
from support.branches import Entry, add_window, branch_stack, perf_branches, with_branches
from support.reading import CONTAINERS, load, manifest

KERNEL_TEXT = 0xFFFF_FFFF_9A20_0000
ENTRIES = [
    Entry(0x1010, 0x1100, mispredicted=1, cycles=0x1234),
    Entry(0x1108, 0x1100, predicted=1, cycles=3, type=1),
    Entry(0x1108, 0x1100, mispredicted=1, cycles=4, speculation=3),
]
EXPECTED = {(0x1010, 0x1100): (2, 2, 0x2468), (0x1108, 0x1100): (4, 2, 14)}


def counts_of(profile):
    found = {
        (each.from_address, each.to_address): (each.count, each.mispredicted, each.cycles)
        for each in profile.branches
    }
    assert len(found) == len(profile.branches)
    return found


def mapped(*events, **how):
    """Addresses are offsets in its one file."""
    return w.Recording(*events or [with_branches()], **how).mmap(0, 0x8000, "/no/such")


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("extras", [0, b.HARDWARE_INDEX, b.COUNTERS, b.HARDWARE_INDEX | b.COUNTERS])
def test_layouts(tmp_path, order, extras):
    """Raw data comes before the stack, and registers after it."""
    fields = w.RAW | w.CALLCHAIN | w.REGS_USER
    recording = mapped(with_branches("cycles", b.ANY | extras, fields, registers=3), order=order)
    tail = (
        recording.pack("I4x", 4) + branch_stack(recording, ENTRIES) + recording.user_state([1, 2])
    )
    recording.sample(0x1104, chain=[0x1104, 0x2000], tail=tail, count=2)
    for container, zstd in CONTAINERS:
        path = recording.write(tmp_path / f"{container}-{zstd}", container, zstd)
        for stacks in False, True:
            assert counts_of(load(path, branches=True, stacks=stacks)) == EXPECTED
    if not extras & b.COUNTERS:  # which only a new perf knows
        assert perf_branches(tmp_path / "file-None") == EXPECTED


def test_they_are_read_only_on_request():
    data = add_window(mapped(), ENTRIES).as_file()
    assert load(data).branches == []
    assert len(load(data).tables["locations"]["address"]) == 1
    assert load(w.Recording().sample(1).as_file(), branches=True).branches == []


def test_slots_that_hold_no_branch():
    entries = [Entry(0, 0), *ENTRIES, Entry(0x1200, 0x1204, not_taken=1), *ENTRIES]
    recording = add_window(mapped(), entries).sample(0x10, tail=bytes(8))
    assert counts_of(load(recording.as_file(), branches=True)) == EXPECTED


@pytest.mark.parametrize("claimed", [4, 2**32, 2**64 - 1])
def test_a_stack_that_its_sample_is_too_short_for(claimed):
    recording = add_window(mapped(), ENTRIES, count=2)
    recording.sample(0x10, tail=recording.pack("Q", claimed) + branch_stack(recording, ENTRIES)[8:])
    profile = load(recording.as_file(), branches=True)
    assert (profile.samples, counts_of(profile)) == ({"cycles": 3}, EXPECTED)


def test_a_group_has_one_stack_and_other_events_have_none():
    leader = with_branches(fields=w.READ, read_format=w.READ_ID | w.READ_GROUP)
    recording = mapped(leader, with_branches("instructions"), w.Event())
    for total in 5, 9:
        add_window(recording, ENTRIES, read=recording.pack("5Q", 2, total, 1, total, 2))
    profile = load(recording.sample(0x10, event=2).as_file(), branches=True)
    assert profile.samples == {"cycles": 2, "instructions": 2, "cpu-clock": 1}
    assert counts_of(profile) == EXPECTED


def test_filters_choose_branches_too():
    recording = add_window(mapped().fork(7, w.PID), ENTRIES, count=2)
    add_window(recording, [Entry(0x20, 0x30)], pid=7)
    assert counts_of(load(recording.as_file(), branches=True, pid=w.PID)) == EXPECTED


def test_a_large_file_is_counted_on_all_cores(tmp_path):
    chooser, recording, expected = random.Random(1), mapped(), Counter()
    for _ in range(300):
        entries = [(chooser.randrange(1, 60), chooser.randrange(60)) for _ in range(32)]
        add_window(recording, entries, 1)
        expected.update(entries * 50)
    recording.records[1:] *= 50
    found = counts_of(load(recording.write(tmp_path / "large"), branches=True))
    assert {ends: counts[0] for ends, counts in found.items()} == expected


@pytest.mark.parametrize("kernel", [KERNEL_TEXT, 0xC100_0000])
def test_each_end_is_found_in_its_own_mode(kernel):
    recording = mapped().mmap(kernel, 4096, "[kernel.kallsyms]_text", offset=kernel, mode=w.KERNEL)
    entries = [(0x1010, kernel + 8), (kernel + 9, 0x1012), (0x1020, 0x9999)]
    add_window(recording, entries, kernel + 16, mode=w.KERNEL)
    found = load(recording.as_file(), branches=True).branches
    kinds = {(each.from_function.binary.kind, each.to_function.binary.kind) for each in found}
    assert kinds == {("file", "kernel"), ("kernel", "file"), ("file", "unknown")}


def test_shared_files_hold_no_kernel_address(tmp_path):
    """The samples are the user's. Some addresses have no map, and one has lost its top bit."""
    recording = mapped(arch="x86_64")
    recording.mmap(
        KERNEL_TEXT, 1 << 20, "[kernel.kallsyms]_text", offset=KERNEL_TEXT, mode=w.KERNEL
    )
    secrets = [KERNEL_TEXT + 0x1234, KERNEL_TEXT + 0x300_0000, KERNEL_TEXT + 0x5678 - 2**63]
    add_window(recording, [(each, 0x1010) for each in secrets])
    path = recording.write(tmp_path / "perf.data")
    profile = load(path, branches=True)
    assert {each.from_address for each in profile.branches} == set(secrets)
    saved = load(profile.to_bytes())
    assert sorted(each.from_address for each in saved.branches) == [0x234, 2**63, 2**63]


def test_import_perf_is_the_same_without_them(traced, tmp_path):
    trace = traced()
    plain = trace.recording(w.Event("cycles"))
    for branch in trace.branches():
        plain.sample(branch.target)
    paths = plain.write(tmp_path / "plain"), trace.windows().write(tmp_path / "branches")
    assert cperf.importPerf(paths[0]) == cperf.importPerf(paths[1])


def as_it_can_be_read(entry, folder):
    """perf 6.1 refuses an attr that is longer than its own, even if the rest is zeros."""
    data = bytearray(entry["path"].read_bytes())
    size, start, length = (int.from_bytes(data[at : at + 8], "little") for at in (16, 24, 32))
    if size == length and size > 128 + 16:
        data[start + 128 : start + 144] = data[start + size - 16 : start + size]
        data[start + 4 : start + 8] = (128).to_bytes(4, "little")
        data[16:24] = data[32:40] = (144).to_bytes(8, "little")
    (folder / "perf.data").write_bytes(data)
    return folder / "perf.data"


@pytest.mark.filterwarnings("ignore::cperf.ProfileWarning")
def test_the_corpus_has_perfs_counts(tmp_path):
    """Without its maps, a recording's addresses stay as they were at run time."""
    entries = [entry for entry in manifest() if "branch-stack" in entry["traits"]]
    assert len(entries) >= 5
    for entry in entries:
        expected = perf_branches(as_it_can_be_read(entry, tmp_path))
        expected.pop((0, 0), None)  # slots that weren't filled
        assert expected
        assert counts_of(load(without_maps(entry["path"]), branches=True)) == expected
        # With them, only addresses in a page stay, and one file's maps in any processes are one.
        found, wanted = Counter(), Counter()
        for each in load(entry["path"], branches=True).branches:
            found[each.from_address % 4096, each.to_address % 4096] += each.count
        for (source, target), (count, *_) in expected.items():
            wanted[source % 4096, target % 4096] += count
        assert found == wanted, entry["file"]


def without_maps(path):
    """Its records of maps become ones of a type that no reader knows."""
    data = bytearray(path.read_bytes())
    at, size = (int.from_bytes(data[at : at + 8], "little") for at in (40, 48))
    end = at + size
    while at < end:
        if int.from_bytes(data[at : at + 4], "little") in (1, 10):
            data[at] = 60
        at += int.from_bytes(data[at + 6 : at + 8], "little")
    return bytes(data)
