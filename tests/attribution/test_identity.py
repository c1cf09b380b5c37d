"""Which file a map was of: containers, copies, reinstalled files, and files whose code moved."""

import os
import shutil
import signal
import struct
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

import cperf
from support import binutils
from support.checks import binary_named, counts, record_user
from support.command import cperf_command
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

# Ids that perf lists as it stops, ids in the maps (the default of perf 7), and none.
WAYS = {"listed": ["--no-buildid-mmap"], "in maps": ["--buildid-mmap"], "none": ["-B"]}
WAYS["none"] += WAYS["listed"]
every_way = pytest.mark.parametrize("way", WAYS)
TRUE = {"heavy", "light"}
FALSE = {"wrong", "worse"}


@pytest.fixture
def program(tmp_path, three_to_one):
    return copy_to(tmp_path / "host" / "program", three_to_one)


@pytest.fixture(scope="module")
def impostor(tmp_path_factory):
    return build_impostor(tmp_path_factory.mktemp("impostor") / "program")


@pytest.fixture
def mounts():
    if subprocess.run([need("unshare"), "-m", "true"], capture_output=True).returncode:
        pytest.skip("this user may not make mount namespaces")


def names(profile):
    """The hot ones in the program, in any of its builds."""
    found = {f.name for f in profile.functions if f.binary.name.startswith("program")}
    return found & (TRUE | FALSE)


def in_container(image, program, turns):
    """A command that sees the folder of `image` in place of that of `program`, and runs it."""
    steps = 'mount --bind "$0" "$1" && exec "$2" "$3"'
    return ["unshare", "-m", "sh", "-c", steps, image.parent, program.parent, program, str(turns)]


@contextmanager
def running(command, program):
    with subprocess.Popen(command) as process:
        try:
            while " r-xp " not in lines_about(program, process.pid):
                assert process.poll() is None
                time.sleep(0.005)
            yield process
        finally:
            process.kill()


def lines_about(program, pid):
    lines = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return "".join(line for line in lines if line.endswith(str(program)))


def record_running(folder, processes, way):
    pids = ",".join(str(process.pid) for process in processes)
    recording = record_user(folder, "sleep", "0.3", options=[*WAYS[way], "-p", pids])
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    return recording


@every_way
def test_container_that_has_gone(tmp_path, mounts, program, impostor, way):
    recording = record_user(tmp_path, *in_container(impostor, program, 20), options=WAYS[way])
    for later_change in lambda: None, program.touch, lambda: program.chmod(0o700):
        later_change()
        assert names(load_with_warning(recording, "in a container")) == set()
    copy_to(under(tmp_path / "root", program), impostor)
    profile = cperf.load(recording, root=tmp_path / "root")
    assert names(profile) == FALSE
    assert binary_named(profile, "program").build_id == binutils.build_id(impostor)


def test_perfs_copy_of_the_hosts_file_names_no_container(
    tmp_path, monkeypatch, mounts, program, impostor
):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "cache"))
    recording = record_user(tmp_path, *in_container(impostor, program, 20), options=WAYS["listed"])
    copy_to(id_path(tmp_path / "cache", program, "/elf"), program)
    assert names(load_with_warning(recording, "in a container")) == set()


@every_way
@pytest.mark.parametrize("ids", ["their own", "one for both"])
def test_containers_side_by_side(tmp_path, mounts, program, way, ids):
    flags = ["-Wl,--build-id=0x" + "ab" * 20] * (ids == "one for both")
    build(program, "three_to_one.c", "-Dheavy=on_host", *flags)
    images = {name: tmp_path / name / "program" for name in ("left", "right")}
    for name, image in images.items():
        image.parent.mkdir()
        build(image, "three_to_one.c", f"-Dheavy={name}", *flags)
    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(running(in_container(image, program, 10**6), program))
            for name, image in images.items()
        }
        recording = record_running(tmp_path, processes.values(), way)
        for name, process in processes.items():
            function = cperf.load(recording, pid=process.pid).functions[0]
            assert function.name == name
            assert function.instructions[0].source.file.endswith("three_to_one.c")
        cperf_command("archive", recording, tmp_path / "root")
    if (way, ids) == ("in maps", "one for both"):
        return  # Once the processes have gone, nothing tells their files apart.
    for name, process in processes.items():
        with pytest.warns(cperf.ProfileWarning, match="container"):
            assert cperf.load(recording, pid=process.pid).functions[0].name == "[unknown]"
        archived = cperf.load(recording, pid=process.pid, root=tmp_path / "root")
        assert archived.functions[0].name == name


def test_id_that_perf_read_outside_a_running_container(tmp_path, mounts, program, impostor):
    """As a perf does that isn't root, or is older than 6.1."""
    with running(in_container(impostor, program, 10**6), program) as process:
        recording = record_running(tmp_path, [process], "in maps")
        true_id, hosts_id = (bytes.fromhex(binutils.build_id(each)) for each in (impostor, program))
        recording.write_bytes(recording.read_bytes().replace(true_id, hosts_id))
        assert "wrong" in names(cperf.load(recording)) <= FALSE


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


def reinstall(program):
    copy_to(program.with_name("new"), program).rename(program)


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


@every_way
@pytest.mark.parametrize("layer", ["lower", "upper"])
def test_overlayfs(tmp_path, mounts, program, way, layer):
    """As in Docker. With layers on two file systems, stat gives a device that perf doesn't."""
    steps = f"""
        set -e; mkdir layers merged; mount -t tmpfs none layers; cd layers; mkdir lower upper work
        mount -t tmpfs none lower; cp "$0" {layer}
        mount -t overlay none -o lowerdir=lower,upperdir=upper,workdir=work ../merged; cd ..
        perf record -q -N --no-bpf-event -e cpu-clock:u -o perf.data "$@" merged/program 20
        "{sys.executable}" -m cperf report
    """
    assert "heavy" in run("unshare", "-m", "sh", "-c", steps, program, *WAYS[way], cwd=tmp_path)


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
