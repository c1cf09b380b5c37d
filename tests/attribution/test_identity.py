"""Which file a map was of: copies, reinstalled files, and files whose code moved."""

import os
import shutil
import struct
import subprocess
import time
from pathlib import Path

import pytest

import cperf
from support import binutils
from support.checks import binary_named, counts, record_user
from support.identity import (
    FALSE,
    TRUE,
    WAYS,
    every_way,
    names,
    record_running,
    record_with_cache,
    reinstall,
    running,
)
from support.sampled import (
    THREE_TO_ONE,
    build_impostor,
    build_text,
    copy_to,
    id_path,
    load_with_warning,
    sampled,
    under,
)
from support.tools import build, need, run, script
from support.writer import USER, Recording, padded


@pytest.fixture
def program(tmp_path, three_to_one):
    return copy_to(tmp_path / "host" / "program", three_to_one)


@pytest.fixture(scope="module")
def impostor(tmp_path_factory):
    return build_impostor(tmp_path_factory.mktemp("impostor") / "program")


@pytest.mark.parametrize("rebuild", ['cp "$1" "$0"', 'rm "$0"; cp "$1" "$0"'])
def test_rebuilt_while_recording_and_deleted_later(
    tmp_path, monkeypatch, program, impostor, rebuild
):
    steps = f'"$0" 20; {rebuild}; sleep 0.03'
    recording = record_with_cache(tmp_path, monkeypatch, "sh", "-c", steps, program, impostor)
    program.unlink()
    assert names(load_with_warning(recording, "is missing")) == set()


def test_perfs_cache_serves_each_recording_of_a_build(tmp_path, monkeypatch, program):
    """The second finds an entry there already, which is a link to another inode than it mapped."""
    first = record_with_cache(tmp_path, monkeypatch, program, 20).rename(tmp_path / "first.data")
    reinstall(program)
    second = record_with_cache(tmp_path, monkeypatch, program, 20)
    program.unlink()
    assert names(cperf.load(first)) == names(cperf.load(second)) == TRUE


@every_way
def test_deleted_while_it_runs(tmp_path, program, way):
    with running([program, "1000000"], program) as process:
        program.unlink()
        assert "heavy" in names(cperf.load(record_running(tmp_path, [process], way)))


def test_reused_pid_leads_to_nothing(tmp_path, program, impostor):
    inode = program.stat().st_ino
    recording = Recording()
    program.rename(tmp_path / "elsewhere")
    with running([impostor, "1000000"], impostor) as process:
        recording.map_binary(impostor, path=program, with_id=False, inode=inode, pid=process.pid)
        recording.sample(binutils.symbols(impostor)["wrong"], pid=process.pid)
        path = recording.write(tmp_path / "perf.data")
        assert counts(load_with_warning(path, "is missing")) == {"[unknown]": 1}


@every_way
def test_older_file_renamed_over_the_path(tmp_path, program, impostor, way):
    older = copy_to(tmp_path / "older", impostor)
    command = "sh", "-c", '"$0" 20; mv "$1" "$0"', program, older
    recording = record_user(tmp_path, *command, options=WAYS[way])
    assert names(load_with_warning(recording, "program (was rewritten|has build id)")) == set()


@every_way
@pytest.mark.parametrize("copy", ["cp", "cp -p"])
def test_overwritten_just_before_perf_stops(tmp_path, program, impostor, way, copy):
    command = "sh", "-c", f'"$0" 20; {copy} "$1" "$0"', program, impostor
    recording = record_user(tmp_path, *command, options=WAYS[way])
    assert names(load_with_warning(recording, "program (was rewritten|has build id)")) == set()


def test_only_the_second_build_of_a_path_has_an_id(tmp_path, program, impostor):
    build(program, "three_to_one.c", "-Wl,--build-id=none")
    first = copy_to(tmp_path / "first", program)
    steps = '"$0" 20; cp "$1" "$0.new"; mv "$0.new" "$0"; "$0" 20'
    recording = record_user(tmp_path, "sh", "-c", steps, program, impostor, options=WAYS["in maps"])
    profile = load_with_warning(recording, "program was replaced while")
    old, new = sorted(
        (b for b in profile.binaries if b.name == "program"), key=lambda b: not b.problem
    )
    assert {f.name for f in profile.functions if f.binary is old} == {"[unknown]"}
    assert {f.name for f in profile.functions if f.binary is new} >= FALSE

    place = next(word for word in old.problem.split() if word.startswith(".inodes/"))
    copy_to(tmp_path / "root" / place, first)
    assert names(cperf.load(recording, root=tmp_path / "root")) == TRUE | FALSE


@every_way
def test_many_runs_are_one_binary(tmp_path, program, way):
    steps = 'for i in $(seq 20); do "$0" 2; done'
    profile = cperf.load(record_user(tmp_path, "sh", "-c", steps, program, options=WAYS[way]))
    assert binary_named(profile, "program").problem is None


def put_back_an_old_copy(program):
    program.with_name("old").rename(program)


@pytest.mark.parametrize("way", ["listed", "in maps"])
@pytest.mark.parametrize("change", [Path.touch, reinstall, put_back_an_old_copy])
def test_true_file_keeps_its_names(tmp_path, program, way, change):
    copy_to(program.with_name("old"), program)
    recording = record_user(tmp_path, program, 20, options=WAYS[way])
    time.sleep(0.03)  # Files' times move in ticks.
    change(program)
    assert names(cperf.load(recording)) == TRUE
    assert names(cperf.load(shutil.copy(recording, tmp_path / "copy.data"))) == TRUE


def test_links_come_and_go_as_perfs_cache_is_filled_and_cleared(tmp_path, program):
    os.utime(program, (10**9, 10**9))  # as a package leaves it
    recording = record_user(tmp_path, program, 20, options=WAYS["none"])
    os.link(program, tmp_path / "link")
    assert names(cperf.load(recording)) == TRUE
    os.unlink(tmp_path / "link")
    assert names(cperf.load(recording)) == TRUE


@pytest.mark.parametrize("clock", [[], ["-k", "mono"]], ids=str)
@pytest.mark.parametrize("overwritten", [False, True])
def test_copied_or_piped_recording_without_ids(tmp_path, program, impostor, clock, overwritten):
    recording = record_user(tmp_path, program, 20, options=[*WAYS["none"], *clock])
    if overwritten:
        shutil.copy(impostor, program)
    time.sleep(0.03)
    copy = shutil.copy(recording, tmp_path / "copy.data")
    with subprocess.Popen(["cat", recording], stdout=subprocess.PIPE) as cat:
        for source in copy, cat.stdout:
            if overwritten:
                assert names(load_with_warning(source, "is newer|was rewritten")) == set()
            else:
                assert names(cperf.load(source)) == TRUE


PADDED = """
    #include "spin.h"
    __asm__(".text; .type idle, @function; idle: .fill 16384; .size idle, . - idle");
    SPINNER(heavy, 3)
    int main(void) { heavy(30000000); }
"""


@every_way
def test_code_that_patchelf_moved(tmp_path, monkeypatch, way):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "cache"))
    program = build_text(tmp_path / "program", PADDED, "-no-pie", "-fno-toplevel-reorder")
    original = copy_to(tmp_path / "original", program)
    recording = record_user(tmp_path, program, options=WAYS[way])
    run("patchelf", "--set-rpath", "/opt/a/long/path/to/lib", program)
    assert binutils.code_segments(program) != binutils.code_segments(original)
    profile = load_with_warning(recording, "don't fit the recorded maps", root="/")
    assert list(counts(profile, "program")) == ["[unknown]"]
    if way != "none":
        copy_to(id_path(tmp_path / "cache", program, "/elf"), original)
        assert cperf.load(recording).functions[0].name == "heavy"


@pytest.mark.parametrize(("recorded", "found"), [(16384, 64), (64, 16384)])
def test_same_id_and_another_size_of_code(tmp_path, recorded, found):
    def make(size):
        text = PADDED.replace("16384", str(size))
        return build_text(tmp_path / "program", text, "-Wl,--build-id=0x1234")

    recording = record_user(tmp_path, make(recorded))
    copy_to(under(tmp_path / "root", tmp_path / "program"), make(found))
    profile = load_with_warning(recording, "don't fit the recorded maps", root=tmp_path / "root")
    assert list(counts(profile, "program")) == ["[unknown]"]


@pytest.mark.parametrize("how", ["READ_IMPLIES_EXEC", "data maps", "one segment"])
def test_unusual_maps_still_fit(tmp_path, how):
    flags = ["-Wl,-z,noseparate-code", "-shared", "-fPIC"] * (how == "one segment")
    program = build(tmp_path / "program", "three_to_one.c", *flags)
    command = [program, 20]
    if how == "one segment":
        command[0] = tmp_path / "loader"
        run("gcc", "-o", command[0], program)
    elif how == "READ_IMPLIES_EXEC":
        command[:0] = "setarch", "--read-implies-exec"
    recording = record_user(tmp_path, *command, options=["--data"] * (how == "data maps"))
    assert names(cperf.load(recording)) == TRUE


@pytest.mark.parametrize("objdump", ["objdump", "llvm-objdump"])
def test_id_of_a_file_that_only_the_users_tool_sees(tmp_path, program, impostor, objdump):
    recording = sampled(program, path="/board/program").write(tmp_path / "perf.data")
    redirect = f'for a; do shift; [ "$a" = /board/program ] && a={program}; set -- "$@" "$a"; done'
    tool = script(tmp_path / "remote", f'{redirect}\nexec {need(objdump)} "$@"')
    assert counts(cperf.load(recording, objdump=tool)) == THREE_TO_ONE
    shutil.copy(impostor, program)
    profile = load_with_warning(recording, f"id {binutils.build_id(impostor)}, but", objdump=tool)
    assert counts(profile) == {"[unknown]": 4}


def test_file_from_perf_inject(tmp_path, three_to_one):
    """Its map has the generation 1, whatever the file's is, and no id."""
    jitted = copy_to(tmp_path / "jitted-100-1.so", three_to_one)
    recording = sampled(jitted, with_id=False, inode=jitted.stat().st_ino, generation=1)
    recording.features |= {3: recording.string(os.uname()[1]), 4: recording.string(os.uname()[2])}
    path = recording.write(tmp_path / "perf.data")
    assert counts(cperf.load(path)) == THREE_TO_ONE
    os.utime(jitted, (time.time() + 5,) * 2)
    assert counts(load_with_warning(path, "is newer")) == {"[unknown]": 4}


@pytest.mark.parametrize("order", "<>")
def test_mmap2_of_rhel_7_has_no_protection_or_flags(tmp_path, order):
    recording = Recording(order=order)
    for start, name in (0x1000, "/a"), (0x2000, "[uprobes]"), (0x3000, "/opt/lib/libmill.so"):
        body = struct.pack(order + "iiQQQ24x", 100, 100, start, 0x1000, 0) + padded(name)
        recording.add_with_trailer(10, body, USER).sample(start, count=start >> 12)
    with pytest.warns(cperf.ProfileWarning):
        profile = cperf.load(recording.write(tmp_path / "perf.data"))
    assert [binary.path for binary in profile.binaries] == [
        "/opt/lib/libmill.so",
        "[uprobes]",
        "/a",
    ]
