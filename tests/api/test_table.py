import itertools
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import cperf
from cperf.model.groups import leading_functions
from cperf.model.parts import prepare_listings
from cperf.reading.loading import Loader
from support.command import cperf_command
from support.nested import LINES, SOURCE, nested_recording
from support.profiles import profile_of
from support.scenes import Scene, busy_scene
from support.tools import build, run

CODE_KEYS = "binary", "function", "inlined", "line", "loop"


@pytest.fixture(scope="module", params=["gcc", "clang"])
def nested(request, tmp_path_factory):
    return nested_recording(tmp_path_factory.mktemp("nested"), request.param)


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_rows_are_flat_and_come_hottest_first_by_event(three_to_one, tmp_path):
    profile = cperf.load(busy_scene(three_to_one).write(tmp_path / "perf.data"))
    assert profile.table("function") == [
        {"event": "cycles:u", "samples": 8, "period": 800, "share": 0.8, "function": "heavy"},
        {"event": "cycles:u", "samples": 4, "period": 200, "share": 0.2, "function": "light"},
        {"event": "faults", "samples": 3, "period": 21, "share": 1.0, "function": "light"},
    ]
    assert columns(profile.table(), "event", "samples") == [("cycles:u", 12), ("faults", 3)]
    assert columns(profile.table("process"), "process", "samples") == [(100, 8), (200, 4), (100, 3)]
    assert columns(profile.table("thread", "comm"), "thread", "comm", "samples")[:2] == [
        (100, "app", 6),
        (101, "worker", 2),
    ]


def test_every_grouping_sums_to_the_total(three_to_one, tmp_path):
    scene = busy_scene(three_to_one).sample(0x1234, period=9)
    profile = cperf.load(scene.write(tmp_path / "perf.data"), stacks=True)
    for keys in *itertools.product(CODE_KEYS, repeat=2), ["thread"], ["process"], ["comm"]:
        for figure, event in itertools.product(("samples", "period"), profile.events):
            rows = [row for row in profile.table(*keys) if row["event"] == event]
            assert sum(row[figure] for row in rows) == getattr(profile, figure)[event]


def test_inlined_code_counts_for_its_own_function_and_line(nested):
    profile = cperf.load(nested)
    assert columns(profile.table("inlined"), "inlined", "samples")[0] == ("mix", 60)
    assert columns(profile.table("line"), "file", "line", "inlined", "function", "samples")[0] == (
        str(SOURCE), LINES["mix"], "mix", "sweep", 60,
    )  # fmt: skip


def test_a_loop_row_is_a_source_loop_without_its_inner_loops(nested):
    rows = cperf.load(nested).table("loop")
    assert columns(rows, "function", "line", "samples", "vector_bits") == [
        ("sweep", LINES["inner"], 60, 0),
        ("flip", LINES["vector"], 20, 128),
        ("sweep", LINES["outer"], 15, 0),
        ("sweep", None, 5, 0),
    ]
    assert [row["loop"] is None for row in rows] == [False, False, False, True]


def test_a_loop_holds_the_loops_inside_it(nested):
    sweep = cperf.load(nested).function("sweep")
    (inner,) = (loop for loop in sweep.loops if loop.parent and loop.samples)
    outer = inner.parent
    assert (inner.source.line, outer.source.line) == (LINES["inner"], LINES["outer"])
    assert (outer.parent, outer.iterations) == (None, None)
    assert [each.samples["cpu-clock"] for each in (inner, outer, outer.own)] == [60, 75, 15]
    assert {*inner.instructions} < {*outer.instructions} < {*sweep.instructions}
    assert sum(each.samples.get("cpu-clock", 0) for each in outer.instructions) == 75


def test_a_vector_body_and_its_remainder_are_one_row(tmp_path):
    samples = {"(pxor|xorps)": 1, r"xorl? +\$0x4444": 2}
    profile = cperf.load(nested_recording(tmp_path, "clang", samples=samples))
    assert [loop.vector_bits for loop in profile.functions[0].loops if loop.samples] == [128, 0]
    assert columns(profile.table("loop"), "samples", "vector_bits") == [(3, 128)]


def test_loops_need_no_debug_information(tmp_path):
    rows = cperf.load(nested_recording(tmp_path, "gcc", "-g0")).table("loop")
    assert columns(rows, "file", "samples", "vector_bits")[:3] == [
        (None, 60, 0), (None, 20, 128), (None, 15, 0),
    ]  # fmt: skip


def test_a_saved_profile_has_the_same_tables(nested):
    saved = pickle.loads(pickle.dumps(cperf.load(nested)))
    for key in CODE_KEYS:
        assert saved.table(key) == cperf.load(nested).table(key)


def test_a_saved_cold_function_has_lines_but_claims_nothing_of_loops(three_to_one, tmp_path):
    path = Scene(three_to_one).hit("heavy", 999).hit("light").write(tmp_path / "perf.data")
    saved = pickle.loads(pickle.dumps(cperf.load(path)))
    assert columns(saved.table("line"), "function", "line")[1] == ("light", 7)
    assert columns(saved.table("loop"), "loop", "vector_bits") == [(None, 0), (None, None)]


def test_clones_are_one_source_function():
    profile = profile_of({"parse": 3, "parse.cold": 1, "scan.isra.0": 2})
    assert columns(profile.table("inlined"), "inlined", "samples") == [("parse", 4), ("scan", 2)]


def test_namesakes_stay_apart(three_to_one, tmp_path):
    scene = Scene(three_to_one).hit("heavy", 2)
    other = build(tmp_path / three_to_one.name, "three_to_one.c", "-Wl,--build-id=md5")
    scene.program = other
    profile = cperf.load(scene.map_binary(other, base=1 << 40).hit("heavy").write(tmp_path / "a"))
    for key in "function", "inlined":
        names = [row[key] for row in profile.table(key)]
        assert [profile.function(name).samples["cpu-clock"] for name in names] == [2, 1]
    assert [row["binary"] for row in profile.table("binary")] == [str(three_to_one), str(other)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["thread", "line"], "thread and line needs single samples"),
        (["cpu"], "single samples"),
        (["function", "time"], "single samples"),
        (["lines"], "the keys are binary"),
    ],
)
def test_keys_that_sums_cannot_give_are_refused(keys, message):
    with pytest.raises(cperf.UsageError, match=message):
        profile_of({"main": 1}).table(*keys)


@pytest.fixture
def look_ups(monkeypatch):
    """The addresses of each call into the core for lines."""
    calls, lines = [], cperf._core.lines
    monkeypatch.setattr(cperf._core, "lines", lambda *a: calls.append(a[2]) or lines(*a))
    return calls


def test_one_functions_lines_cost_no_others(nested, look_ups):
    flip = cperf.load(nested).function("flip")
    assert flip.loops
    assert look_ups == []
    assert all(each.source for each in flip.instructions[:3])
    assert look_ups == [tuple(each.address for each in flip.instructions)]


@pytest.mark.parametrize("key", ["line", "loop"])
def test_the_top_rows_are_those_of_the_whole_table(nested, key):
    whole = cperf.load(nested).table(key)
    for top in range(1, len(whole) + 2):
        printed = cperf_command("report", nested, "--by", key, "-n", top, "--format=json").stdout
        assert json.loads(printed) == whole[:top]


def test_a_cooler_function_can_have_the_hottest_line(three_to_one, tmp_path):
    scene = Scene(three_to_one)
    code = cperf.load(Scene(three_to_one).hit("main").write(tmp_path / "a")).functions[0]
    by_line = {(i.source.file, i.source.line): i.address - code.address for i in code.instructions}
    for offset in list(by_line.values())[:3] * 2:
        scene.sample(scene.at("main", offset))
    profile = cperf.load(scene.hit("heavy", 5).hit("light", 1).write(tmp_path / "b"))
    assert [f.name for f in leading_functions(profile, ["line"], 1)] == ["main", "heavy"]


def test_runs_of_a_build_share_one_look_up(three_to_one, tmp_path, look_ups):
    paths = [Scene(three_to_one).hit(name).write(tmp_path / name) for name in ("heavy", "light")]
    profiles = list(cperf.load_many(paths))
    prepare_listings([profile.functions[0] for profile in profiles], source=True)
    assert [profile.table("line")[0]["line"] for profile in profiles] == [6, 7]
    assert len(look_ups) == 1


def test_threads_share_it_too(nested, look_ups):
    loader = Loader({})
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda path: loader.load(path).table("line"), [nested] * 8))
    assert tables[0][0]["line"] == LINES["mix"]
    assert (tables, len(look_ups)) == ([tables[0]] * 8, 1)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_another_build_at_the_same_path_has_its_own_lines(tmp_path, build_id):
    def recordings():
        for line in 1, 2:
            program = tmp_path / "app"
            flags = "-g", "-xc", "-", f"-Wl,--build-id={build_id}", "-o", program
            run("gcc", *flags, input="\n" * (line - 1) + "int main() {}")
            yield Scene(program).hit("main").write(tmp_path / f"{line}.data")

    assert [each.table("line")[0]["line"] for each in cperf.load_many(recordings())] == [1, 2]
