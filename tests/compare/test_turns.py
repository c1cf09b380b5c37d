"""`compare`, which records two commands in turns."""

import json
import os
import random
import signal
from pathlib import Path

import pytest

import cperf
from cperf.benchmarks.doubt import doubt
from support.command import CPERF, cperf_command, error_of, started
from support.native import wait_until
from support.profiles import profile_of
from support.tools import need, script


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    need("perf")
    monkeypatch.chdir(tmp_path)


def test_the_commands_take_turns_after_a_warm_up(tmp_path, three_to_one):
    app = script(tmp_path / "app", f'echo "$1" >> log; echo said; {three_to_one} 10')
    steps = []
    result = cperf.compare(
        f"{app} 'a b'", [app, "$HOME"], runs=4, keep="kept", progress=lambda *s: steps.append(s)
    )
    log = Path("log").read_text().splitlines()
    pairs = list(zip(log[2::2], log[3::2], strict=True))
    assert sorted(pairs) == [("$HOME", "a b")] * 2 + [("a b", "$HOME")] * 2
    assert steps[-1] == ("recording", 10, 10)
    assert result.paired
    assert result.events[0].startswith("cpu-clock")
    assert len(os.listdir("kept")) == 8
    assert [each.period for each in result.new] == [
        cperf.load(f"kept/new.data.{n}").period for n in "1234"
    ]
    cperf_command("export", "kept", "-f", "json", "-o", "saved/")
    for folder in "kept", "saved":
        later = json.loads(cperf_command("diff", folder, "-f", "json").stdout)
        assert later["paired"]
        assert later["totals"][result.events[0]]["interval"] == list(
            result.total_interval("cpu-clock")
        )
    with pytest.raises(cperf.UsageError, match="already has recordings"):
        cperf.compare(app, app, keep="kept")


def test_the_command_has_diffs_outputs_and_gate(three_to_one, monkeypatch):
    monkeypatch.setenv("TMPDIR", os.getcwd())
    commands = f"{three_to_one} 6", f"{three_to_one} 60"
    words = "-r", 6, "-e", "cpu-clock:u", "--stacks", "dwarf", "--fail-over", 5, "-o", "diff.json"
    assert "cpu-clock:u is up by" in cperf_command("compare", *commands, *words, status=1).stderr
    document = json.loads(Path("diff.json").read_text())
    assert document["runs"] == {"base": 6, "new": 6}
    assert document["changes"][0]["name"] == "heavy"
    assert os.listdir() == ["diff.json"]


def test_what_goes_wrong_is_named(tmp_path):
    script(tmp_path / "app", "echo first >&2; echo 'no such input' >&2; exit 3")
    assert "status 3, saying `no such input`" in error_of("compare", "./app", "true")
    assert "give two commands" in error_of("compare", "./app", "1", "./app", "2")
    assert "at least two runs" in error_of("compare", "true", "true", "-r", 1)
    assert "no closing quotation" in error_of("compare", "true", "true 'a")
    assert "has no samples" in error_of("compare", "true", "true", "--comm", "absent")
    assert "there is no folder" in error_of("compare", "./app", "true", "-o", "absent/diff.md")
    said = cperf_command("compare", "./app > made", "true", status=2).stderr
    assert "`>` is an argument" in said
    assert "sh -c './app > made'" in said
    assert os.listdir() == ["app"]


def test_a_signal_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", os.getcwd())
    app = script(tmp_path / "app", "touch started; exec sleep 600")
    with started(*CPERF, "compare", app, app) as process:
        wait_until(Path("started").exists)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert sorted(os.listdir()) == ["app", "started"]


def simulated(noise, runs, ratio, drift=0.0, paired=True):
    levels = [10**5 * (1 + drift * number) for number in range(runs)]
    sides = [
        [profile_of({"work": int(level * each * noise.gauss(1, 0.1))}) for level in levels]
        for each in (1, ratio)
    ]
    return cperf.Diff(*sides, paired=paired)


def test_pairs_cancel_drift():
    assert simulated(random.Random(1), 10, 1.3, drift=0.5).failures(5)
    assert not simulated(random.Random(1), 10, 1.3, drift=0.5, paired=False).failures(0)


def test_the_runs_that_are_asked_for_settle_a_doubt():
    noise = random.Random(2)
    doubts = [doubt(simulated(noise, 10, 1.08)) for _ in range(40)]
    asked = [runs for _, runs in filter(None, doubts)]
    assert len(asked) > 10
    assert min(asked) > 10
    assert sum(not doubt(simulated(noise, runs, 1.08)) for runs in asked) > 0.7 * len(asked)
    assert doubt(simulated(noise, 10, 2)) is None
    assert doubt(simulated(random.Random(1), 10, 2), 100)[0] == "the whole run"
