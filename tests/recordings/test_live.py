"""Recordings that perf makes now, in each of its modes, against what it reads from them."""

import json
import os
import re
import shlex
import signal
import subprocess
from contextlib import contextmanager
from subprocess import PIPE

import pytest

import cperf
from support import perf
from support.native import standalone, wait_until
from support.perf import record
from support.reading import load
from support.tools import need, run

TURNS = 40
FAULTS = "-F 1000 -e page-faults"  # Its periods vary, as cpu-clock's don't.


def assert_as_perf_has_it(profile, path, program):
    assert (profile.samples, profile.period) == perf.totals(path)
    expected = perf.samples_by_symbol(path, program)
    for name in "heavy", "light":
        assert profile.function(name).samples == {
            event: count for (event, symbol), count in expected.items() if symbol == name
        }
    assert not profile.partial


def recorder(program, *options, turns=TURNS):
    command = [need("perf"), "record", "-q", "-N", "--no-bpf-event", *perf.LARGE_BUFFER]
    return [*command, "-e", "cpu-clock", *options, "--", str(program), str(turns)]


@contextmanager
def recording_until(number, program, *options):
    """perf, with a buffer so small that it writes often. The block's end sends it a signal.

    The program keeps to one CPU. If it moved, its maps could wait in a buffer that never fills.
    """
    cpu = str(min(os.sched_getaffinity(0)))
    command = [need("taskset"), "-c", cpu, *recorder(program, "-m", "1", *options, turns=10**6)]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, number)


@pytest.mark.parametrize(
    "options",
    [
        *("-c 300000", "-g", "--call-graph dwarf", "-d", "--sample-cpu", "-k mono", "-s"),
        *("-z", "--threads", "--threads -z", "--overwrite"),
        *("--per-thread", "--buildid-mmap", "--switch-events --namespaces --all-cgroups"),
        *(FAULTS, f"-z -g {FAULTS}", "-e page-faults/time=0/", "-e page-faults/call-graph=fp/"),
    ],
)
def test_options(tmp_path, three_to_one, options):
    path = record(tmp_path / "perf.data", three_to_one, TURNS, options=shlex.split(options))
    assert_as_perf_has_it(load(path), path, three_to_one)


def test_delayed_start(tmp_path, three_to_one):
    path = record(tmp_path / "perf.data", three_to_one, 200, options=["-D", 30])
    assert_as_perf_has_it(load(path), path, three_to_one)


def test_overwritten_buffer(tmp_path, three_to_one):
    """The program's maps are overwritten too, so no function can be known."""
    path = record(tmp_path / "perf.data", three_to_one, 200, options=["--overwrite", "-m", 1])
    profile = load(path)
    assert (profile.samples, profile.period) == perf.totals(path)


def test_without_timestamps(tmp_path, three_to_one):
    """perf takes these in file order, and so misplaces samples if the program changes CPU."""
    path = record(tmp_path / "perf.data", three_to_one, TURNS, options=["--no-timestamp"])
    profile = load(path)
    assert (profile.samples, profile.period) == perf.totals(path)
    heavy, light = (profile.share(profile.function(name)) for name in ("heavy", "light"))
    assert heavy > light
    assert heavy + light > 0.8


@pytest.mark.parametrize(
    ("events", "options"),
    [
        ("{cpu-clock,page-faults}", []),
        ("{cpu-clock,page-faults}:S", []),
        ("{cpu-clock,task-clock}:S", ["-z", "-g"]),
        ("{cpu-clock,task-clock}:S", ["--overwrite"]),
        ("cpu-clock:S", []),
        ("alignment-faults,cpu-clock", []),
    ],
)
def test_events(tmp_path, three_to_one, events, options):
    path = record(tmp_path / "data", three_to_one, TURNS, events=[events], options=options)
    profile = load(path)
    assert_as_perf_has_it(profile, path, three_to_one)
    assert not any("alignment" in event for event in profile.events)


def test_one_event_twice(tmp_path, three_to_one):
    events = ["cpu-clock/period=250000/"] * 2
    path = record(tmp_path / "perf.data", three_to_one, TURNS, events=events)
    ((name, samples),) = perf.totals(path)[0].items()
    profile = load(path)
    assert profile.events == [name, f"{name}#2"]
    assert sum(profile.samples.values()) == samples


def test_switch_output(tmp_path, three_to_one):
    options = ["--switch-output=16K", "-o", tmp_path / "perf.data"]
    with recording_until(signal.SIGTERM, three_to_one, *options) as process:
        wait_until(lambda: process.poll() is not None or len(list(tmp_path.glob("*.data.*"))) > 2)
    paths = sorted(tmp_path.glob("perf.data.*"))
    assert len(paths) > 2
    for path in paths[0], paths[1], paths[-1]:
        profile = load(path)
        assert (profile.samples, profile.period) == perf.totals(path)
    assert_as_perf_has_it(load(paths[1]), paths[1], three_to_one)


@pytest.mark.parametrize("options", [[], ["-z"], ["-g", *FAULTS.split()]], ids=str)
def test_live_pipe_and_its_saved_copy(tmp_path, three_to_one, options):
    saved = tmp_path / "saved"
    command = shlex.join(recorder(three_to_one, "-o", "-", *options))
    with subprocess.Popen(f"{command} | tee saved", shell=True, cwd=tmp_path, stdout=PIPE) as pipe:
        live = load(pipe.stdout)
    assert_as_perf_has_it(live, saved, three_to_one)
    assert_as_perf_has_it(load(saved), saved, three_to_one)


def test_live_pipe_on_standard_input(tmp_path, three_to_one):
    command = shlex.join(recorder(three_to_one, "-o", "-"))
    with subprocess.Popen(f"{command} | tee saved", shell=True, cwd=tmp_path, stdout=PIPE) as pipe:
        result = json.loads(standalone("-", stdin=pipe.stdout, check=True).stdout)
    assert result["counters"] == perf.totals(tmp_path / "saved")[1]
    assert {"heavy", "light"} <= result["functions"].keys()


def test_lost_samples_count_once(tmp_path, three_to_one):
    """The workload stops perf for a while, so that its small buffer is sure to overflow."""
    script = f"kill -STOP $PPID; {three_to_one} {TURNS}; kill -CONT $PPID; {three_to_one} {TURNS}"
    options = ["-m", 1, "-F", 20000, "-g"]
    path = record(tmp_path / "perf.data", "sh", "-c", script, options=options)
    with pytest.warns(cperf.ProfileWarning, match="perf lost .* larger -m"):
        profile = load(path)
    assert profile.samples == perf.totals(path)[0]
    notices = run("perf", "script", "-i", path, "--show-lost-events", "-F", "event")
    in_notices = sum(map(int, re.findall(r"PERF_RECORD_LOST lost (\d+)", notices)))
    in_summary = sum(n for key, n in perf.statistics(path).items() if key[0] == "LOST_SAMPLES")
    assert profile.lost == max(in_notices, in_summary) > 100


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("options", [[], ["-z"], ["--threads"]], ids=str)
def test_killed_recorder(tmp_path, three_to_one, options):
    path = tmp_path / "perf.data"
    empty = record(tmp_path / "empty", "true").stat().st_size  # It grows with the kernel's modules.
    with recording_until(signal.SIGKILL, three_to_one, "-o", path, *options) as process:
        wait_until(lambda: process.poll() is not None or bytes_in(tmp_path) > 2 * empty + 8000)
    with pytest.raises(cperf.FormatError, match=r"offset \d+: .*perf was killed.*partial=True"):
        load(path)
    with pytest.warns(cperf.ProfileWarning, match="unfinished"):
        profile = load(path, partial=True)
    assert profile.partial
    assert profile.events == ["cpu-clock"]
    assert profile.functions[0].name == "heavy"
