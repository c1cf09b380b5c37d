"""Whether a perf-PID.map is that of the process that was recorded."""

import os
import shutil
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import cperf
from support.checks import counts, record_user
from support.command import cperf_command
from support.reading import load
from support.sampled import load_with_warning
from support.tools import need
from support.writer import Recording

GONE = 2**22 + 1  # above any real pid
HOUR = 3600
STRANGER = 54321
NAMED = {"work": 1}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


@pytest.fixture(autouse=True)
def temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.delenv("SUDO_UID", raising=False)


def aged(path, age):
    os.utime(path, (time.time() - age,) * 2)
    return path


def write_map(folder, age=0, pid=GONE):
    path = folder / "tmp" / f"perf-{pid}.map"
    path.write_text("1000 10 work\n")
    return aged(path, age)


def jitted(pid=GONE, mapped=None, sampled=None):
    recording = Recording().mmap(0x1000, 0x1000, "//anon", pid=pid, time=mapped)
    return recording.sample(0x1000, pid=pid, time=sampled)


def saved(folder, recording, age=0):
    return aged(recording.write(folder / "perf.data"), age)


def assert_refused(path, reason):
    """It still serves once the user vouches for it."""
    assert counts(load_with_warning(path, reason)) == {"[unknown]": 1}
    for root in path.parent, "/":
        assert counts(cperf.load(path, root=root)) == NAMED


def test_older_than_the_process(tmp_path):
    write_map(tmp_path, HOUR)
    assert_refused(saved(tmp_path, jitted()), "older than the process")


def test_a_process_that_was_running_may_have_written_it_long_before(tmp_path):
    path = saved(tmp_path, jitted(mapped=0, sampled=HOUR * 10**9))
    write_map(tmp_path, HOUR / 2)
    assert counts(cperf.load(path)) == NAMED
    write_map(tmp_path, time.clock_gettime(time.CLOCK_BOOTTIME) + 2 * HOUR)
    assert_refused(path, "older than the process")


def test_written_after_the_process_ended(tmp_path):
    write_map(tmp_path)
    assert counts(cperf.load(saved(tmp_path, jitted(), 120))) == NAMED
    assert_refused(saved(tmp_path, jitted().exit(GONE), 120), "a later process")


def test_created_long_after_the_recording(tmp_path):
    write_map(tmp_path)
    assert_refused(saved(tmp_path, jitted(), HOUR), "a later process")


def test_the_pid_is_now_a_younger_processes(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        write_map(tmp_path, pid=process.pid)
        assert_refused(saved(tmp_path, jitted(process.pid), 120), "a later process")


def test_another_hosts(tmp_path):
    write_map(tmp_path)
    recording = jitted()
    recording.features[3] = recording.string("elsewhere")
    assert_refused(saved(tmp_path, recording), "the recording is another's")


@needs_root
@pytest.mark.parametrize("is_link", [False, True])
def test_another_users(tmp_path, monkeypatch, is_link):
    file = write_map(tmp_path)
    if is_link:
        file.symlink_to(file.rename(tmp_path / "target"))
    os.lchown(file, STRANGER, STRANGER)
    path = saved(tmp_path, jitted())
    assert_refused(path, "belongs to another user")
    monkeypatch.setenv("SUDO_UID", str(STRANGER))
    assert counts(cperf.load(aged(path, 0))) == NAMED


@needs_root
def test_a_live_processes_own_user_is_trusted(tmp_path):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=STRANGER) as process:
        os.chown(write_map(tmp_path, pid=process.pid), STRANGER, STRANGER)
        assert counts(cperf.load(saved(tmp_path, jitted(process.pid)))) == NAMED


@pytest.mark.parametrize("restart", ["fork", "exec"])
def test_two_programs_with_one_pid(tmp_path, restart):
    write_map(tmp_path)
    recording = jitted()
    if restart == "fork":
        recording.exit(GONE).fork(GONE, 1)
    else:
        recording.comm("next", pid=GONE, is_exec=True)
    assert counts(cperf.load(saved(tmp_path, recording))) == NAMED
    path = saved(tmp_path, recording.mmap(0x1000, 0x1000, "//anon", pid=GONE))
    assert counts(load_with_warning(path, "several programs", root=tmp_path)) == {"[unknown]": 1}


def test_an_archived_map_serves_at_any_age(tmp_path):
    file = write_map(tmp_path)
    path = saved(tmp_path, jitted().exit(GONE))
    cperf_command("archive", path, tmp_path / "root")
    file.unlink()
    for age in 0, HOUR, -HOUR:
        assert counts(cperf.load(aged(path, age), root=tmp_path / "root")) == NAMED


def test_a_copied_or_piped_recording_keeps_its_names(tmp_path):
    script = "function spin() { for (let i = 0; i < 3e8; i++); } spin()"
    path = record_user(tmp_path, need("node"), "--perf-basic-prof", "-e", script, cwd=tmp_path)
    copy = aged(shutil.copy(path, tmp_path / "copy.data"), -HOUR)
    profiles = [load(source) for source in (path, copy, path.read_bytes())]
    Path(f"/tmp/perf-{profiles[0].threads[0].pid}.map").unlink()
    assert ["spin" in profile.functions[0].name for profile in profiles] == [True] * 3


@contextmanager
def container(*namespaces):
    """A process with a /tmp of its own, in which it has written its map. Gives its pid here."""
    script = """
        read outer rest < /proc/self/stat
        mount -t tmpfs none /tmp && echo 1000 10 work > /tmp/perf-$$.map && echo $outer && cat
    """
    command = [need("unshare"), "--mount", *namespaces, "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield int(process.stdout.readline())


@needs_root
@pytest.mark.parametrize("namespaces", [[], ["--pid", "--fork"]])
def test_a_live_process_in_a_container(tmp_path, namespaces):
    with container(*namespaces) as pid:
        write_map(tmp_path, HOUR, pid)  # a stale one, outside
        assert counts(cperf.load(saved(tmp_path, jitted(pid)))) == NAMED
        cperf_command("archive", tmp_path / "perf.data", tmp_path / "root")
    assert counts(cperf.load(tmp_path / "perf.data", root=tmp_path / "root")) == NAMED
