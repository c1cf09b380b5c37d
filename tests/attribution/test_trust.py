"""A wrong name is worse than none: binaries that were rebuilt, replaced or damaged."""

import os
import shutil
import time

import pytest

import cperf
from support import binutils
from support.checks import assert_sums, binary_named, counts, listing, perf_samples, record_user
from support.sampled import (
    BASE,
    THREE_TO_ONE,
    blind,
    build_impostor,
    copy_to,
    load_with_warning,
    sampled,
    under,
)
from support.tools import build, run

NAMELESS = {"[unknown]": 4}


@pytest.fixture
def program(tmp_path, three_to_one):
    return copy_to(tmp_path / "program", three_to_one)


@pytest.fixture(scope="module")
def impostor(tmp_path_factory):
    return build_impostor(tmp_path_factory.mktemp("impostor") / "impostor", "-O1")


@pytest.mark.parametrize("options", [[], ["--buildid-mmap"], ["-B"], ["-z"]], ids=str)
@pytest.mark.parametrize("in_place", [False, True])
def test_rebuilt_after_recording(tmp_path, program, impostor, options, in_place):
    recording = record_user(tmp_path, program, 20, options=options)
    assert counts(cperf.load(recording), "program").keys() >= {"heavy", "light"}
    if not in_place:
        program.unlink()
    shutil.copy(impostor, program)
    later = recording.stat().st_mtime + 1
    os.utime(program, (later, later))
    profile = load_with_warning(recording, "program (has build id|is not the file|is newer)")
    assert list(counts(profile, "program")) == ["[unknown]"]
    with pytest.warns(cperf.ProfileWarning, match="program"):
        assert not {"wrong", "worse", "heavy"} & cperf.importPerf(recording)["functions"].keys()


def test_rebuilt_between_two_runs_in_one_recording(tmp_path, program, impostor):
    steps = '"$0" 20; cp "$1" "$0.new"; mv "$0.new" "$0"; "$0" 20'
    command = "sh", "-c", steps, program, impostor
    recording = record_user(tmp_path, *command)
    profile = load_with_warning(recording, "program (was replaced while|has build id)")
    old, new = sorted(
        (b for b in profile.binaries if b.name == "program"), key=lambda b: not b.problem
    )
    names = [{f.name for f in profile.functions if f.binary is binary} for binary in (old, new)]
    assert names[0] == {"[unknown]"}
    assert names[1] >= {"wrong", "worse"}


@pytest.mark.parametrize("options", [[], ["--buildid-mmap"], ["-z"]], ids=str)
@pytest.mark.parametrize("rebuild", ['cp "$1" "$0"', 'rm "$0"; cp "$1" "$0"'])
def test_rebuilt_before_perf_stops(tmp_path, program, impostor, options, rebuild):
    """perf then lists the new file's build id. The sleep outlasts the time it takes to stop."""
    command = "sh", "-c", f'"$0" 20; sleep 1; {rebuild}', program, impostor
    recording = record_user(tmp_path, *command, options=options)
    profile = load_with_warning(recording, "program (was rewritten while|has build id)")
    assert list(counts(profile, "program")) == ["[unknown]"]


def test_a_recording_with_stretched_times_keeps_its_names(tmp_path, program):
    recording = sampled(program)
    recording.features |= {3: recording.string(os.uname()[1]), 4: recording.string(os.uname()[2])}
    os.utime(program, (time.time() - 5,) * 2)
    path = recording.comm("later", time=3600 * 10**9).write(tmp_path / "perf.data")
    assert "heavy" in counts(cperf.load(path), "program")


def test_built_during_the_recording_and_then_run(tmp_path, three_to_one):
    program = tmp_path / "program"
    command = "sh", "-c", 'sleep 0.2; cp "$1" "$0"; "$0" 20', program, three_to_one
    recording = record_user(tmp_path, *command)
    heavy = sum(sample.symbol == "heavy" for sample in perf_samples(recording))
    assert counts(cperf.load(recording), "program")["heavy"] == heavy


def test_load_rebuild_and_then_list(tmp_path, program, impostor):
    recording = sampled(program).write(tmp_path / "perf.data")
    expected = listing(cperf.load(recording).function("heavy"))
    profile = cperf.load(recording)
    direct = cperf.load(recording, objdump=blind(tmp_path / "blind", "objdump"))
    shutil.copy(impostor, program)
    assert listing(profile.function("heavy")) == expected
    with pytest.warns(cperf.ProfileWarning, match="no code for .*program: it has changed"):
        assert_sums(direct)
    assert [each.text for each in direct.function("heavy").instructions] == [None]


def test_load_many_sees_a_rebuild_with_the_same_size_and_time(tmp_path, program):
    twin = build_impostor(tmp_path / "twin")
    size = max(program.stat().st_size, twin.stat().st_size)

    def recordings():
        for _ in range(2):
            os.truncate(program, size)
            os.utime(program, (1, 1))
            address = binutils.symbols(twin)["wrong"]
            yield sampled(program, {address: 1}).write(tmp_path / "perf.data")
            shutil.copy(twin, program)

    assert list(map(counts, cperf.load_many(recordings()))) == [{"heavy": 1}, {"wrong": 1}]


def zero_section_headers(path):
    data = path.read_bytes()
    path.write_bytes(data[:-1024] + bytes(1024))


DAMAGE = {
    "is missing": lambda path: path.unlink(),
    "is empty": lambda path: path.write_bytes(b""),
    "is not an ELF file": lambda path: path.write_text("#!/bin/sh\n"),
    "is damaged or cut short": lambda path: os.truncate(path, path.stat().st_size // 2),
    "is damaged": zero_section_headers,
    "is a debug file": lambda path: run("objcopy", "--only-keep-debug", path),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_damaged_binary_costs_only_its_own_names(tmp_path, program, three_to_one, cause):
    recording = sampled(program).map_binary(three_to_one)
    recording.sample(binutils.symbols(three_to_one)["main"], count=5)
    path = recording.write(tmp_path / "perf.data")
    DAMAGE[cause](program)
    profile = load_with_warning(path, f"44.4% .*{program} {cause}.*; put ")
    assert counts(profile) == {"[unknown]": 4, "main": 5}
    assert cause in binary_named(profile, "program").problem
    assert binary_named(profile, "three_to_one").problem is None
    assert_sums(profile)
    with pytest.warns(cperf.ProfileWarning, match=cause):
        assert list(cperf.importPerf(path)["functions"]) == ["main"]


def test_only_over_half_a_percent_is_worth_a_warning(tmp_path, three_to_one):
    def write(others):
        recording = sampled(three_to_one, {"heavy": others}).mmap(0x1000, 0x1000, tmp_path / "gone")
        return recording.sample(0x1000).write(tmp_path / "perf.data")

    assert "is missing" in binary_named(cperf.load(write(199)), "gone").problem
    load_with_warning(write(198), "gone is missing")


@pytest.mark.parametrize("doubt", ["inode differs", "is newer", "another architecture"])
def test_without_an_id_the_file_must_fit_unless_vouched_for(tmp_path, program, doubt):
    def write(doubt):
        inode = program.stat().st_ino + (doubt == "inode differs")
        arch = "sparc64" if doubt == "another architecture" else os.uname().machine
        path = sampled(program, with_id=False, inode=inode, arch=arch).write(tmp_path / "perf.data")
        if doubt == "is newer":
            os.utime(path, (1, program.stat().st_mtime - 1))
        return path

    assert counts(cperf.load(write(None))) == THREE_TO_ONE
    assert counts(load_with_warning(write(doubt), doubt)) == NAMELESS
    assert counts(cperf.load(write(doubt), root="/")) == THREE_TO_ONE


def test_with_a_root_a_file_outside_needs_its_id(tmp_path, program):
    root = tmp_path / "root"
    root.mkdir()
    with_id = sampled(program).write(tmp_path / "with.data")
    without = sampled(program, with_id=False).write(tmp_path / "without.data")
    assert counts(cperf.load(with_id, root=root)) == THREE_TO_ONE
    assert counts(load_with_warning(without, "root/.*program is missing", root=root)) == NAMELESS
    copy_to(under(root, program), program)
    assert counts(cperf.load(without, root=root)) == THREE_TO_ONE


@pytest.mark.parametrize("root", [None, "/"])
def test_nothing_vouches_for_a_file_with_another_id(tmp_path, program, root):
    recording = sampled(program).write(tmp_path / "perf.data")
    build(program, "three_to_one.c", "-Wl,--build-id=none")
    assert counts(load_with_warning(recording, r"build id \(none\)", root=root)) == NAMELESS


@pytest.mark.parametrize("style", ["md5", "0x12345678", "0x" + "ab" * 32])
def test_ids_of_any_length(tmp_path, style):
    program = build(tmp_path / "program", "three_to_one.c", f"-Wl,--build-id={style}")
    recorded = binutils.build_id(program)[:40]
    recording = sampled(program, with_id=False, build_id=recorded, inode=1, base=BASE)
    assert counts(cperf.load(recording.write(tmp_path / "perf.data"))) == THREE_TO_ONE
