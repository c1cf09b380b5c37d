"""Processes that see other files at a path than cperf does."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

import cperf
from support import binutils
from support.checks import binary_named, record_user
from support.command import cperf_command
from support.identity import (
    FALSE,
    WAYS,
    every_way,
    names,
    record_running,
    record_with_cache,
    reinstall,
    running,
)
from support.sampled import (
    build_impostor,
    copy_to,
    id_path,
    load_with_warning,
    under,
)
from support.tools import build, need, run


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


def in_container(image, program, turns):
    """A command that sees the folder of `image` in place of that of `program`, and runs it."""
    steps = 'mount --bind "$0" "$1" && exec "$2" "$3"'
    return ["unshare", "-m", "sh", "-c", steps, image.parent, program.parent, program, str(turns)]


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


def test_perfs_link_to_the_hosts_file_names_no_container(
    tmp_path, monkeypatch, mounts, program, impostor
):
    recording = record_with_cache(tmp_path, monkeypatch, *in_container(impostor, program, 20))
    assert id_path(tmp_path / "cache", program, "/elf").samefile(program)
    assert names(load_with_warning(recording, "in a container")) == set()
    reinstall(program)
    assert names(load_with_warning(recording, "in a container")) == set()
    program.unlink()
    assert names(load_with_warning(recording, "is missing")) == set()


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
