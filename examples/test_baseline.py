"""A gate against a saved baseline, for when the old build is no longer at hand.

Name a folder in CPERF_BASELINE to keep the baseline, and empty it to accept a change. Saved
profiles need no binaries, but times only compare on one kind of machine.
"""

import os
from pathlib import Path

import pytest

import cperf

RUNS = 5
# Runs that were made on different days differ by more than runs in turns do.
ALLOWED_PERCENT = 25

pytestmark = pytest.mark.filterwarnings("ignore:.*(perf lost|throttled):cperf.ProfileWarning")


def runs_of(program):
    return [cperf.record([program, "4"], events="cpu-clock:u") for _ in range(RUNS)]


@pytest.fixture(scope="module")
def baseline(build, tmp_path_factory):
    """The last release's runs. Each has a file, since the gate needs their spread."""
    folder = Path(os.environ.get("CPERF_BASELINE") or tmp_path_factory.mktemp("baseline"))
    if not any(folder.glob("mix.*.json.gz")):
        folder.mkdir(parents=True, exist_ok=True)
        for number, run in enumerate(runs_of(build("-O1")), 1):
            run.save(folder / f"mix.{number}.json.gz")
    return list(cperf.load_many(folder.glob("mix.*.json.gz")))


def test_nothing_is_slower_than_the_baseline(baseline, build):
    assert cperf.diff(baseline, runs_of(build("-O3"))).failures(ALLOWED_PERCENT) == []


def test_the_gate_stops_a_slow_build(baseline, build):
    assert cperf.diff(baseline, runs_of(build("-O0"))).failures(ALLOWED_PERCENT)
