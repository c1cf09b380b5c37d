"""How a command ends when the system lets it down, or asks it to stop."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import CPERF, STOP_SIGNALS, started
from support.native import state_of, wait_until
from support.scenes import Scene
from support.tools import script

EQUAL = "diff a0 a1 a2 --vs a3 a4 a5 --fail-over 5"
SLOWER = "diff a0 a1 a2 --vs b0 b1 b2 --fail-over 5"


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch, three_to_one):
    monkeypatch.chdir(tmp_path)
    for side, count, times in ("a", 6, 500), ("b", 3, 2000):
        scene = Scene(three_to_one).hit("heavy", times)
        for run in range(count):
            scene.write(tmp_path / f"{side}{run}")


def in_shell(words, **options):
    command = ["sh", "-c", f'"$@" {words}', "sh", *CPERF]
    return subprocess.run(command, capture_output=True, text=True, **options)


def after(setup, words):
    """Runs a command in a Python that has run `setup`."""
    code = f"{setup}\nfrom cperf.cli import script\nscript()"
    command = [sys.executable, "-c", code, *words.split()]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (f"{EQUAL} -o d.md >&-", 0),
        (f"{EQUAL} -o d.md <&- >&- 2>&-", 0),
        (f"{EQUAL} >&-", 2),
        (f"{SLOWER} 2>&-", 1),
        (f"{SLOWER} 2>/dev/full", 1),
        ("report nothing 2>&-", 2),
        ("report nothing 2>/dev/full", 2),
        ("report - <&-", 2),
        ("report --help >/dev/full", 2),
    ],
)
def test_closed_and_full_streams(words, status):
    result = in_shell(words)
    assert result.returncode == status
    assert "cperf:" not in result.stdout
    assert "Traceback" not in result.stderr


def test_the_gate_trips_when_no_one_reads_its_messages():
    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.run([*CPERF, *SLOWER.split()], stdout=writing, stderr=writing).returncode == 1
    os.close(writing)


@pytest.mark.parametrize("megabytes", [60, 100, 200, 400])
def test_short_memory_is_not_the_gate(megabytes):
    limit = (megabytes << 20,) * 2
    result = in_shell(EQUAL, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit))
    assert result.returncode != 1, result.stderr


@pytest.mark.parametrize(
    ("setup", "message"),
    [
        ("import sys; sys.modules['argparse'] = None", "argparse"),
        ("import sys; sys.modules['cperf._core'] = None", "cperf._core"),
        ("import argparse; argparse.ArgumentParser.add_argument = None", "a bug in cperf"),
    ],
)
def test_nor_is_a_failed_import_or_a_bug(setup, message):
    result = after(setup, EQUAL)
    assert result.returncode == 2
    assert message in result.stderr.splitlines()[-1]


def test_the_work_is_done_without_threads_if_none_can_start():
    setup = "import threading; threading.stack_size(1 << 60)"
    assert after(setup, EQUAL).returncode == 0
    assert "heavy" in after(setup, SLOWER).stdout


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("words", ["export a0 -f json", "annotate a0"])
def test_a_short_write_is_an_error(words, unbuffered):
    """The file's last byte but 100 is in use. Other files, such as nm's input, have room."""
    Path("out").touch()
    os.truncate("out", (1 << 26) - 100)
    result = in_shell(
        f"{words} >> out",
        env={**os.environ, "PYTHONUNBUFFERED": unbuffered},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 26,) * 2),
    )
    assert (result.returncode, result.stderr) == (2, "cperf: error: File too large\n")


@pytest.mark.parametrize("number", STOP_SIGNALS)
@pytest.mark.parametrize("words", ["report a0", "diff a0 b0", "export a0 b0 -f json -o out/"])
def test_a_signal_stops_the_tools(tmp_path, words, number):
    nm = script(tmp_path / "nm", "echo $$ >> pids; touch started; exec sleep 600")
    with started(*CPERF, *words.split(), "--nm", nm, stderr=subprocess.PIPE) as process:
        wait_until(Path("started").exists)
        os.killpg(process.pid, number)
        assert process.wait() == (130 if number == signal.SIGINT else -number)
        assert process.stderr.read() == b""
    pids = Path("pids").read_text().split()
    wait_until(lambda: all(state_of(pid) in (None, "Z") for pid in pids))


@pytest.mark.parametrize("words", ["export a0 -o out/a.json", "export a0 b0 -f json -o out/"])
def test_a_signal_leaves_no_temporary_file(words):
    os.mkdir("out")
    setup = "import os, time; os.replace = lambda *_: (os.kill(os.getpid(), 15), time.sleep(600))"
    assert after(setup, words).returncode == -signal.SIGTERM
    assert os.listdir("out") == []


def test_nohup_is_respected(tmp_path):
    nm = script(tmp_path / "nm", 'kill -HUP $(cat pid); exec nm "$@"')
    command = ["sh", "-c", 'echo $$ > pid; exec nohup "$@"', "sh", *CPERF, "report", "a0"]
    assert "heavy" in subprocess.check_output([*command, "--nm", nm], text=True)
