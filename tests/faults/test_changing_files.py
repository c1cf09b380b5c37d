"""Recordings and binaries that are written to while cperf has them mapped."""

import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest

import cperf
from support import writer as w
from support.checks import counts
from support.native import PATIENCE
from support.sampled import THREE_TO_ONE, copy_to, sampled
from support.tools import script

pytestmark = pytest.mark.filterwarnings("ignore::cperf.ProfileWarning")


def write_recording(path, thousands=1, address=1):
    recording = w.Recording().sample(address, count=1000)
    recording.records = [b"".join(recording.records)] * thousands
    recording.write(path)
    os.utime(path, (0, 0))  # Some file systems' clocks tick slowly.
    return path


def load_with(action, path, **options):
    """Calls `action` once, between the two passes over the recording."""
    actions = [action]

    def progress(stage, done, total):
        if stage == "reading" and done == total and actions:
            actions.pop()()

    return cperf.load(path, progress=progress, **options)


def raises_about(path):
    return pytest.raises(cperf.FormatError, match=f"{re.escape(str(path))}: the file changed while")


@pytest.mark.parametrize("thousands", [1, 300], ids=["one thread", "many threads"])
@pytest.mark.parametrize("share", [0, 0.5, 0.99999])
def test_truncated_recording(tmp_path, thousands, share):
    path = write_recording(tmp_path / "perf.data", thousands)
    with raises_about(path):
        load_with(lambda: os.truncate(path, int(path.stat().st_size * share)), path, partial=True)


@pytest.mark.parametrize("thousands", [1, 2], ids=["same size", "longer"])
@pytest.mark.parametrize("then", [str, os.unlink], ids=["kept", "then deleted"])
def test_recording_overwritten_by_a_sound_one(tmp_path, thousands, then):
    path = write_recording(tmp_path / "perf.data")
    other = write_recording(tmp_path / "other.data", thousands, address=2)
    with raises_about(path):
        load_with(lambda: then(shutil.copy(other, path)), path)


@pytest.mark.parametrize("change", ["replace", "rename", "delete", "append"])
def test_changes_that_leave_the_bytes_alone(tmp_path, change):
    path = write_recording(tmp_path / "perf.data")
    other = write_recording(tmp_path / "other.data", 2)
    actions = {
        "replace": lambda: other.replace(path),
        "rename": lambda: path.replace(other),
        "delete": path.unlink,
        "append": lambda: os.truncate(path, 1 << 20),
    }
    assert load_with(actions[change], path).samples == {"cpu-clock": 1000}


def test_only_the_truncated_of_many_recordings_fail(tmp_path):
    def outcome(number):
        path = write_recording(tmp_path / f"{number}.data", 5)
        try:
            return load_with(lambda: number % 2 and os.truncate(path, 0), path).samples["cpu-clock"]
        except cperf.FormatError as error:
            return str(error).partition(": the file changed")[0]

    with ThreadPoolExecutor(8) as pool:
        outcomes = list(pool.map(outcome, range(64)))
    assert outcomes == [str(tmp_path / f"{n}.data") if n % 2 else 5000 for n in range(64)]


@pytest.mark.parametrize("command", [": >", "printf x 1<>"], ids=["truncated", "overwritten"])
def test_binary_changes_while_nm_runs(tmp_path, three_to_one, command):
    program = copy_to(tmp_path / "program", three_to_one)
    os.utime(program, (0, 0))
    recording = sampled(program).write(tmp_path / "perf.data")
    nm = script(tmp_path / "nm", f'nm "$@"; {command} {program}')
    with raises_about(program):
        cperf.importPerf(recording, nm=nm)
    shutil.copy(three_to_one, program)
    assert counts(cperf.load(recording)) == THREE_TO_ONE


PRELUDE = """
import faulthandler, mmap, os, resource, shutil, signal, sys, warnings, cperf
warnings.simplefilter("ignore")
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

def load(meanwhile=int):
    def progress(stage, done, total):
        if stage == "reading" and done == total:
            meanwhile()
            os.truncate("copy", 0)
    try:
        cperf.load(shutil.copy("perf.data", "copy"), progress=progress)
    except cperf.FormatError:
        print("survived", flush=True)

def fault():
    with open(shutil.copy("perf.data", "own"), "rb") as file:
        mapping = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    os.truncate("own", 0)
    mapping[0]
"""


def python(folder, steps):
    write_recording(folder / "perf.data")
    command = [sys.executable, "-E", "-c", PRELUDE + textwrap.dedent(steps)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE)


@pytest.mark.parametrize("end", ["fault()", "os.kill(os.getpid(), signal.SIGBUS)"])
@pytest.mark.parametrize(
    ("steps", "tracebacks"),
    [
        ("load()", 0),
        ("faulthandler.enable(); load()", 1),
        ("load(); faulthandler.enable()", 1),
        ("load(); faulthandler.enable(); load()", 1),
        ("load(faulthandler.enable)", 1),
        ("faulthandler.enable(); load(faulthandler.disable)", 0),
        ("load(); faulthandler.enable(); load(); faulthandler.disable(); load()", 0),
        ("signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals()); load()", 0),
    ],
)
def test_the_programs_own_sigbus_still_kills_it(tmp_path, steps, tracebacks, end):
    result = python(tmp_path, f"{steps}; {end}")
    assert result.stdout == "survived\n" * steps.count("load(")
    assert result.returncode == -signal.SIGBUS
    assert result.stderr.count("Fatal Python error: Bus error") == tracebacks


def test_the_programs_handler_gets_only_its_own_signals(tmp_path):
    steps = """
        signal.signal(signal.SIGBUS, lambda *_: print("handled"))
        load(); signal.raise_signal(signal.SIGBUS); load()
    """
    assert python(tmp_path, steps).stdout.split() == ["survived", "handled", "survived"]


def test_with_few_descriptors_to_spare(tmp_path):
    steps = """
        resource.setrlimit(resource.RLIMIT_NOFILE, (12, 12))
        load(); print(cperf.load("perf.data").samples["cpu-clock"])
    """
    assert python(tmp_path, steps).stdout.split() == ["survived", "1000"]
