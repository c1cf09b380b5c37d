"""Who calls what: in the API, in `report`, and in exports. The counts are known."""

import csv
import json
import pickle
import re

import pytest

import cperf
from support.command import cperf_command, error_of, on_terminal
from support.scenes import Scene, busy_scene, with_chains
from support.stacks import inlined_calls
from support.tools import PROGRAMS, run

pytestmark = pytest.mark.filterwarnings("ignore:.*truncated")

SOURCE = (PROGRAMS / "inlined_calls.c").read_text().splitlines()


def line_of(comment):
    return next(n for n, line in enumerate(SOURCE, 1) if f"/* {comment} */" in line)


@pytest.fixture(scope="module")
def busy(three_to_one, tmp_path_factory):
    return busy_scene(three_to_one).write(tmp_path_factory.mktemp("busy") / "perf.data")


@pytest.fixture(scope="module")
def inlined(tmp_path_factory):
    return inlined_calls(tmp_path_factory.mktemp("inlined"))


def periods(found, event="cycles:u"):
    return [(function.name, counts.period[event]) for function, counts in found.items()]


def test_callers_and_callees_count_a_sample_once(busy):
    profile = cperf.load(busy, stacks=True)
    heavy = profile.function("heavy")
    assert periods(profile.callers(heavy)) == [("main", 600), ("light", 200)]
    assert periods(profile.callers("light")) == [("main", 400), ("light", 200)]
    assert dict(periods(profile.callees("light"))) == {"light": 200, "heavy": 200}
    assert profile.callers("light")[profile.function("main")].samples == {
        "cycles:u": 6,
        "faults": 3,
    }
    assert profile.callers("main") == profile.callees(heavy) == {}
    with pytest.raises(cperf.UsageError, match="another profile"):
        cperf.load(busy, stacks=True).callers(heavy)
    with pytest.warns(cperf.ProfileWarning, match="stacks=True"):
        assert cperf.load(busy).callers("heavy") == {}


@pytest.mark.parametrize("saved", [False, True])
def test_frames_have_inlined_calls_and_only_lines_that_all_samples_share(inlined, saved):
    profile = cperf.load(inlined, stacks=True)
    profile = pickle.loads(pickle.dumps(profile)) if saved else profile
    names = "main", "outer", "inner", "leaf"
    whole = [(name, line_of(f"in {name}")) for name in names]
    assert [
        (s.samples["cpu-clock"], s.truncated, [(f.function, f.line) for f in s.frames])
        for s in profile.stacks
    ] == [(5, False, whole), (4, True, whole[-1:]), (3, False, [("main", 0), whole[-1]])]
    assert [f.name for f in profile.stacks[0].functions] == ["main", "leaf"]
    assert profile.stacks[0].frames[1].file == str(PROGRAMS / "inlined_calls.c")
    assert periods(profile.callers("leaf"), "cpu-clock") == [("main", 8)]


def test_a_saved_profile_still_tells_of_truncation(inlined, tmp_path):
    cperf.load(inlined, stacks=True).save(tmp_path / "saved.json")
    result = cperf_command("report", tmp_path / "saved.json", "--children")
    assert "33% of the stacks are truncated" in result.stderr


def folded(*arguments):
    return cperf_command("export", "-f", "folded", *arguments).stdout.splitlines()


def test_folded_stacks(inlined, busy, tmp_path):
    assert folded(inlined) == ["[truncated];leaf 4", "main;leaf 8"]
    assert folded(inlined, "--inline", "--thread-names") == [
        "app;[truncated];leaf 4",
        "app;main;leaf 3",
        "app;main;outer;inner;leaf 5",
    ]
    assert folded(busy, "--thread-names") == [
        "app;main;heavy 600",
        "child;main;light 200",
        "worker;main;light;light;heavy 200",
    ]
    cperf.load(busy, stacks=True).save(tmp_path / "saved.json")
    assert "no threads" in error_of(
        "export", tmp_path / "saved.json", "-f", "folded", "--thread-names"
    )


def test_pprof_has_inlined_callers_and_the_mark(inlined, tmp_path):
    cperf_command("export", inlined, "-o", tmp_path / "out.pb.gz")
    traces = run("go", "tool", "pprof", "-traces", tmp_path / "out.pb.gz").split("---+---")[1:]
    names = {
        " ".join(re.findall(r"^(?: +\d+ns)? {3,}([a-z[]\S+)(?: \(inline\))?$", t, re.M))
        for t in traces
    }
    assert names == {"leaf inner outer main", "leaf main", "leaf [truncated]", ""}


def report(*arguments):
    """Each row's first figure and its text."""
    lines = cperf_command("report", *arguments).stdout.splitlines()
    start = lines[1].index("function")
    return [f"{line.split()[0]} {line[start:]}" for line in lines[2:]]


def test_report_callers_and_callees(busy):
    one = busy, "-e", "cycles"
    assert report(*one, "--callers", "heavy") == ["80.00% heavy", "60.00% ├ main", "20.00% └ light"]
    assert report(*one, "--callees", "light") == [
        "40.00% light",
        "20.00% ├ heavy",
        "20.00% └ light",
    ]
    assert report(*one, "--callees", "main", "-n", "1")[1:] == [
        "60.00% ├ heavy",
        "40.00% └ (1 other)",
    ]
    assert "did you mean 'heavy'" in error_of("report", busy, "--callers", "haevy")
    assert "--by" in error_of("report", busy, "--tree", "--by", "line")
    assert "--by inlined" in error_of("report", busy, "--inline")
    assert "percentage" in error_of("report", busy, "--tree", "--min-share", "nan")


def test_report_trees(busy):
    one = busy, "-e", "cycles", "--tree"
    assert report(*one) == [
        "100.00% main",
        "60.00% ├ heavy",
        "40.00% └ light",
        "20.00%   light",
        "20.00%   heavy",
    ]
    assert report(*one, "--min-share", "30%") == report(*one)[:3]
    assert report(*one, "--callers", "heavy")[2:] == [
        "20.00% └ light",
        "20.00%   light",
        "20.00%   main",
    ]
    assert report(*one, "--callees", "light") == ["40.00% light", "20.00% light", "20.00% heavy"]


def test_report_shows_inlined_and_missing_callers(inlined):
    assert report(inlined, "--callers", "leaf", "--inline")[1:] == [
        "41.67% ├ inner (inlined)",
        "33.33% ├ [truncated]",
        "25.00% └ main",
    ]
    assert report(inlined, "--callees", "inner") == ["41.67% inner (inlined)", "41.67% └ leaf"]
    assert report(inlined, "--tree") == [
        "66.67% ├ main",
        "66.67% │ leaf",
        "33.33% └ [truncated]",
        "33.33%   leaf",
    ]
    shown = re.sub("\x1b.*?m", "", on_terminal("report", inlined, "--tree", columns=60))
    assert max(len(line) for line in shown.splitlines() if "warning" not in line) <= 60


def test_report_as_data(busy):
    arguments = "report", busy, "--callees", "light", "--format"
    rows = json.loads(cperf_command(*arguments, "json").stdout)
    assert [(r["event"], r["depth"], r["function"], r["period"], r["self"]) for r in rows] == [
        ("cycles:u", 0, "light", 400, 200),
        ("cycles:u", 1, "heavy", 200, 200),
        ("cycles:u", 1, "light", 200, 0),
        ("faults", 0, "light", 21, 21),
    ]
    table = csv.DictReader(cperf_command(*arguments, "csv").stdout.splitlines())
    assert list(table) == [{key: str(value) for key, value in row.items()} for row in rows]


def test_a_function_may_have_no_samples_of_an_event(busy):
    assert report(busy, "-e", "faults", "--callers", "heavy") == ["0.00% heavy"]


def test_report_says_when_code_lacks_frame_pointers(three_to_one, tmp_path):
    scene = Scene(three_to_one, with_chains()).hit("light", callers=["main"])
    scene.sample(scene.at("heavy"), chain=[scene.at("heavy"), 12345])
    result = cperf_command("report", scene.write(tmp_path / "perf.data"), "--tree")
    assert "50% of the samples have no real caller" in result.stderr
