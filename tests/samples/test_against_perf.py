"""Rows against perf script's, on live recordings and on public ones."""

import shutil
from collections import Counter

import pytest

from support import perf
from support.reading import load, manifest
from support.rows import perf_rows, rows_of, samples
from support.tools import build

pytestmark = pytest.mark.filterwarnings("ignore::cperf.ProfileWarning")
COLUMNS = "time", "pid", "tid", "period", "ip"
PERF_NAMES = {"cpu": "cpu", "data_address": "addr", "weight": "weight"}


def compare(found, theirs, columns):
    ours = rows_of(found, *columns)
    assert [row[0] for row in ours] == sorted(row[0] for row in ours)
    assert sorted(ours) == sorted(tuple(row[column] for column in columns) for row in theirs)


def sums(found):
    samples, period = Counter(), Counter()
    for *key, weight in rows_of(found, "event", "binary", "function", "period"):
        samples[tuple(key)] += 1
        period[tuple(key)] += weight
    return samples, period


def sums_of_load(profile):
    samples, period = Counter(), Counter()
    for function in profile.functions:
        for event, count in function.samples.items():
            samples[event, function.binary.name, function.name] += count
            period[event, function.binary.name, function.name] += function.period.get(event, 0)
    return samples, period


@pytest.mark.parametrize("options", ["", "-g -z", "--threads", "--call-graph dwarf,512"])
def test_live_processes(tmp_path, three_to_one, options):
    other = shutil.copy(three_to_one, tmp_path / "other")
    command = "sh", "-c", '"$0" 20 & "$1" 20; wait', three_to_one, other
    path = perf.record(tmp_path / "perf.data", *command, options=["--sample-cpu", *options.split()])
    found, theirs = samples(path), perf_rows(path, "cpu", "sym")
    compare(found, theirs, [*COLUMNS, "event", "comm", "cpu"])
    names = "heavy", "light"
    ours = [row for row in rows_of(found, "time", "tid", "function") if row[2] in names]
    expected = [(r["time"], r["tid"], r["function"]) for r in theirs if r["function"] in names]
    assert sorted(ours) == sorted(expected) != []
    assert sums(found) == sums_of_load(load(path))


def test_live_data_addresses(tmp_path):
    program = build(tmp_path / "faults", "page_faults.c")
    options = ["-d", "-W", "-c", "50"]
    path = perf.record(tmp_path / "perf.data", program, events=["page-faults"], options=options)
    found = samples(path)
    compare(found, perf_rows(path, "addr", "weight"), [*COLUMNS, "data_address", "weight"])
    assert len(set(found["data_address"])) > 30


def test_live_groups_have_a_row_for_each_counter(tmp_path, three_to_one):
    events = ["{cpu-clock,task-clock}:S"]
    options = ["--no-inherit", "--sample-cpu"]
    path = perf.record(tmp_path / "perf.data", three_to_one, 30, events=events, options=options)
    found = samples(path)
    compare(found, perf_rows(path, "cpu"), [*COLUMNS, "event", "cpu"])
    assert len(found.names("event")) == 2


def times_by_event(rows):
    """Without their names, which perf makes up in its own way for some recorders."""
    times = {}
    for event, time in rows:
        times.setdefault(event, []).append(time)
    return sorted(map(sorted, times.values()))


def test_corpus():
    """Which files perf opens depends on its version. Sums are checked for all."""
    compared = []
    for entry in manifest():
        print(entry["file"])
        options = {"partial": entry.get("partial", False)}
        found = samples(entry["path"], **options)
        assert sums(found) == sums_of_load(load(entry["path"], **options))
        extras = [c for c in PERF_NAMES if c in found.columns and -1 not in found[c]]
        if "arch-not-recorded" in entry["traits"]:  # perf 7 can't tell how many CPUs there were.
            extras = [column for column in extras if column != "cpu"]
        try:
            theirs = perf_rows(entry["path"], *map(PERF_NAMES.get, extras))
        except AssertionError:
            continue
        compare(found, theirs, [*COLUMNS, *extras])
        events = [(row["event"], row["time"]) for row in theirs]
        assert times_by_event(rows_of(found, "event", "time")) == times_by_event(events)
        # perf shows a thread as ":tid" until a record names it, and cperf looks ahead.
        named = {(r["time"], r["comm"]) for r in theirs if r["comm"] != f":{r['tid']}"}
        assert named <= set(rows_of(found, "time", "comm"))
        compared += [found.columns]
    assert len(compared) >= 40
    assert any("weight" in columns for columns in compared)
