import os
import signal
import subprocess

import pytest

import cperf
from support import perf
from support.command import CPERF, cperf_command, error_of
from support.native import wait_until
from support.tools import need, script


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    need("perf")
    monkeypatch.chdir(tmp_path)


def test_the_function_returns_what_perf_recorded(three_to_one):
    profile = cperf.record(
        [three_to_one, "40"],
        events=["cpu-clock:u"],
        frequency=1000,
        stacks=True,
        output="kept.data",
    )
    assert (profile.samples, profile.period) == perf.totals("kept.data")
    assert profile.period["cpu-clock:u"] == profile.samples["cpu-clock:u"] * 1_000_000
    assert profile.functions[0].name == profile.stacks[0].functions[-1].name == "heavy"


def test_no_shell_runs_and_nothing_is_left(three_to_one):
    profile = cperf.record(f"{three_to_one} 40 > made", events="cpu-clock:u")
    assert profile.function("heavy").instructions[0].text
    assert os.listdir() == []


def test_runs_are_numbered_and_options_go_to_perf(three_to_one):
    cperf_command(
        "record", "-r", "2", "-e", "task-clock:u", "-o", "a.data", "--", three_to_one, "9", "-o"
    )
    assert sorted(os.listdir()) == ["a.data.1", "a.data.2"]
    assert cperf.load("a.data.2").events == ["task-clock:u"]


def test_an_earlier_recording_is_not_lost(tmp_path):
    (tmp_path / "perf.data").write_text("earlier")
    assert "false failed with exit status 1" in error_of("record", "false")
    assert (tmp_path / "perf.data").read_text() == "earlier"
    cperf_command("record", "true")
    assert (tmp_path / "perf.data.old").read_text() == "earlier"
    assert sorted(os.listdir()) == ["perf.data", "perf.data.failed", "perf.data.old"]


def test_failures_come_with_their_cure(tmp_path):
    script(tmp_path / "app", "true")
    assert "did you mean ./app" in error_of("record", "--", "app")
    assert "no-such-event" in error_of("record", "-e", "no-such-event", "--", "true")
    assert "linux-perf" in error_of("record", "./app", env={**os.environ, "PATH": str(tmp_path)})
    script(
        tmp_path / "perf",
        'case "$*" in *--dry-run*) exit 0;; *--quiet*) exit 255;; esac\n'
        "echo 'Consider adjusting /proc/sys/kernel/perf_event_paranoid' >&2; exit 255",
    )
    message = error_of("record", "./app", env={**os.environ, "PATH": str(tmp_path)})
    assert "sysctl kernel.perf_event_paranoid" in message


@pytest.mark.parametrize(("runs", "kept"), [("1", "perf.data"), ("2", "perf.data.1.failed")])
def test_ctrl_c_keeps_a_lone_recording_but_spoils_no_series(tmp_path, runs, kept):
    app = script(tmp_path / "app", "touch started; exec sleep 60")
    command = [*CPERF, "record", "-r", runs, "--no-bpf-event", "--", app]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        wait_until((tmp_path / "started").exists)
        process.send_signal(signal.SIGINT)
    assert (process.returncode, sorted(os.listdir())) == (130, ["app", kept, "started"])
