"""Public recordings from many recorders and machines, against what perf says of them."""

import os
from collections import Counter

import pytest

import cperf
from support.reading import load, manifest

try:
    ENTRIES = [pytest.param(entry, id=entry["file"]) for entry in manifest()]
except pytest.skip.Exception as absent:
    ENTRIES = [pytest.param(None, marks=pytest.mark.skip(reason=absent.msg))]

pytestmark = [
    pytest.mark.parametrize("entry", ENTRIES),
    pytest.mark.filterwarnings("ignore::cperf.ProfileWarning"),
]


def test_totals_and_names(entry):
    profile = load(entry["path"], partial=entry.get("partial", False))
    assert profile.partial == entry.get("partial", False)
    found = [(profile.samples[event], profile.period.get(event, 0)) for event in profile.events]
    assert found == [(event["samples"], event["period"]) for event in entry["events"]]
    if "no-event-desc" not in entry["traits"]:
        names = [name.partition("#")[0] for name in profile.events]
        assert names == [event["name"] for event in entry["events"]]


def test_period_of_each_file(entry):
    profile = load(entry["path"], partial=entry.get("partial", False))
    for name, event in zip(profile.events, entry["events"], strict=True):
        found = Counter()
        for binary in profile.binaries:
            key = (
                "[kernel.kallsyms]" if binary.name == "[kernel]" else os.path.basename(binary.path)
            )
            found[key] += binary.period.get(name, 0)
        for binary, period in event["binaries"].items():
            if binary == "[kernel.kallsyms]" or not binary.startswith("["):
                assert abs(found[binary] - period) <= event["period"] * 0.005, (name, binary)


def test_every_view_counts_each_sample_once(entry):
    options = {"partial": entry.get("partial", False), "stacks": True}
    profile = load(entry["path"].read_bytes(), **options)
    expected = [event["samples"] for event in entry["events"]]
    for view in profile.binaries, profile.functions, profile.threads, profile.stacks:
        total = sum((Counter(part.samples) for part in view), Counter())
        assert [total[event] for event in profile.events] == expected


def test_import_perf(entry):
    if entry.get("partial"):
        with pytest.raises(cperf.FormatError, match="partial=True"):
            cperf.importPerf(entry["path"])
    else:
        counters = cperf.importPerf(entry["path"])["counters"]
        assert list(counters.values()) == [e["period"] for e in entry["events"] if e["period"]]
