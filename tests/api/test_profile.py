import gc
import subprocess
import sys
import weakref

import pytest

import cperf
from support.profiles import profile_of
from support.scenes import Scene, busy_scene, counts
from support.tools import build, run, script

OVERLOADS = """
namespace geometry {
int area(int side) { return side * side; }
int area(int width, int height) { return width * height; }
int perimeter(int side) { return 4 * side; }
}
int main() {}
"""


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    (folder / "shapes.cpp").write_text(OVERLOADS)
    scene = Scene(build(folder / "shapes", folder / "shapes.cpp", compiler="g++"))
    for name in "_ZN8geometry4areaEi", "_ZN8geometry4areaEii", "_ZN8geometry9perimeterEi":
        scene.hit(name)
    return cperf.load(scene.write(folder / "perf.data"))


def test_a_function_is_found_with_or_without_its_parameters(shapes):
    assert shapes.function("geometry::perimeter").name == "geometry::perimeter(int)"
    assert shapes.function("geometry::area(int, int)").name == "geometry::area(int, int)"
    assert shapes.function("geometry::area(int) (shapes)").name == "geometry::area(int)"


def test_a_miss_suggests_near_names(shapes):
    for typed in "geometry::perimter", "perim":
        with pytest.raises(KeyError, match="did you mean 'geometry::perimeter'"):
            shapes.function(typed)


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("ir::fold<double>", "double ir::fold<double>(double)"),
        ("fold", "double ir::fold<double>(double)"),
        ("Pass::run", "ir::Pass::run(int) const [clone .isra.0]"),
        ("ir::Pass::run(int) const", "ir::Pass::run(int) const [clone .isra.0]"),
        ("mix", "mix(int)"),
        ("lex", "m::lex"),
    ],
)
def test_names_may_be_typed_short(typed, name):
    others = {"mix(int) [clone .cold]": 1, "remix(int)": 1, "ir::Pass::rerun()": 1}
    assert profile_of({**others, name: 1}).function(typed).name == name


def test_a_mistyped_event_is_no_zero(shapes):
    with pytest.raises(cperf.UsageError, match="cpu-clock"):
        shapes.share(shapes.functions[0], "cycles")


def test_several_matches_are_listed(shapes):
    with pytest.raises(cperf.Error, match=r"2 functions .*area\(int\)'.*area\(int, int\)'"):
        shapes.function("geometry::area")


def test_reprs_read_well(three_to_one, tmp_path):
    profile = cperf.load(busy_scene(three_to_one).write(tmp_path / "perf.data"), stacks=True)
    heavy = profile.function("heavy")
    assert repr(profile) == "<Profile of 2 functions in 1 binary: 12 of cycles:u, 3 of faults>"
    assert repr(heavy) == f"<Function heavy in three_to_one at {heavy.address:#x}: 8 of cycles:u>"
    assert repr(profile.threads[1]) == "<Thread worker 100/101: 2 of cycles:u>"
    assert repr(profile.stacks[-1]) == "<Stack main > light > light > heavy: 2 of cycles:u>"
    assert repr(heavy.instructions[0].source).endswith("three_to_one.c:6 in heavy>")


def test_load_many_keeps_order_and_reads_symbols_once(three_to_one, tmp_path):
    nm = script(tmp_path / "nm", f'echo run >> {tmp_path}/log; exec nm "$@"')
    paths = [Scene(three_to_one).hit("heavy", n).write(tmp_path / f"{n}.data") for n in (3, 1, 2)]
    profiles = list(cperf.load_many(paths, nm=nm))
    assert [counts(each.functions) for each in profiles] == [{"heavy": n} for n in (3, 1, 2)]
    assert (tmp_path / "log").read_text() == "run\n"
    with pytest.raises(TypeError, match="stack"):
        cperf.load_many(paths, stack=True)


def test_load_many_sees_a_binary_change(tmp_path):
    def recordings():
        for name in "first", "second":
            run(
                "gcc", "-xc", "-", "-o", tmp_path / "app", input=f"void {name}(){{}} int main(){{}}"
            )
            (tmp_path / name).symlink_to(tmp_path / "app")
            yield Scene(tmp_path / name).hit(name).write(tmp_path / f"{name}.data")

    assert [each.functions[0].name for each in cperf.load_many(recordings())] == ["first", "second"]


def test_progress_ends_each_stage_and_can_stop_the_work(three_to_one, tmp_path):
    path = Scene(three_to_one).hit("heavy").write(tmp_path / "perf.data")
    calls = []
    cperf.load(path, progress=lambda *call: calls.append(call))
    ends = {stage: done == total for stage, done, total in calls}
    assert ends == {"reading": True, "counting": True, "naming": True}
    with pytest.raises(ZeroDivisionError):
        cperf.load(path, progress=lambda *call: 1 / 0)


def test_a_profile_is_freed_without_the_collector(three_to_one, tmp_path):
    profile = cperf.load(busy_scene(three_to_one).write(tmp_path / "perf.data"), stacks=True)
    assert profile.functions[0].instructions[0].source
    listings = weakref.ref(profile._listings)
    gc.disable()
    try:
        del profile
        assert listings() is None
    finally:
        gc.enable()


def test_importing_loads_little():
    code = "import os, sys; before = {*sys.modules}; import cperf; print(*{*sys.modules} - before)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in loaded if not name.startswith("cperf")} <= {"__future__", "io"}


def test_a_share_is_only_of_the_profiles_own_parts(three_to_one, tmp_path):
    path = Scene(three_to_one).hit("heavy").write(tmp_path / "perf.data")
    one, other = cperf.load_many([path, path])
    heavy = one.function("heavy")
    for part in heavy, heavy.binary, heavy.instructions[0], heavy.loops[0], one.threads[0]:
        assert one.share(part) in (0, 1)
        with pytest.raises(cperf.UsageError, match="another profile"):
            other.share(part)


def test_inclusive_without_stacks_warns(three_to_one, tmp_path):
    profile = cperf.load(busy_scene(three_to_one).write(tmp_path / "perf.data"))
    with pytest.warns(cperf.ProfileWarning, match="stacks=True"):
        profile.inclusive("faults")


def test_a_share_of_a_total_that_wraps_around_is_no_crash(three_to_one, tmp_path):
    scene = Scene(three_to_one).hit("heavy", period=2**63).hit("light", period=2**63)
    profile = cperf.load(scene.write(tmp_path / "perf.data"))
    assert [profile.share(function) for function in profile.functions] == [1, 1]
