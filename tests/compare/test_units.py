"""Cost that only moved between compiled functions is no change."""

import re
import warnings

import pytest

import cperf
from support.rebuilt import CALLED, INLINED, costs_of, diff_of, runs_of
from support.tools import run

SOURCE = """
volatile unsigned k;
static inline __attribute__((always_inline)) unsigned step(unsigned s) {
    return s * k + 7; // step
}
static HOW unsigned mix(unsigned s, unsigned n) {
    for (unsigned i = 0; i < n; i++) s = s * k + (s >> 3 ^ i); // mix
    return s;
}
__attribute__((noinline)) unsigned run(unsigned n) {
    unsigned s = 1;
    for (unsigned i = 0; i < n / 8; i++) s = step(s) * k + (s >> 5 ^ i); // run
    return mix(s, n) + 1;
}
__attribute__((noinline)) unsigned other(unsigned n) {
    while (k) n = n * k - 1; // other
    return n;
}
int main(int c, char **v) { return run(c) + other(c); }
"""
COSTS = {"mix": 4000, "run": 400, "step": 100, "other": 2000}


def compared(folder, base_flags, new_flags, changed=(), source=SOURCE, costs=COSTS, **how):
    return diff_of(
        runs_of(folder / "base" / "app", source, costs, *base_flags, **how),
        runs_of(folder / "new" / "app", source, costs | dict(changed), *new_flags, **how),
    )


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("side", ["base", "new"])
def test_a_function_keeps_its_cost_where_it_is_inlined(tmp_path, compiler, side):
    flags = ([INLINED], [CALLED]) if side == "base" else ([CALLED], [INLINED])
    diff = compared(tmp_path, *flags, compiler=compiler)
    # step is inlined in both builds, and so stays with its host.
    assert costs_of(diff) == {"mix": (4000, 4000), "run": (500, 500), "other": (2000, 2000)}
    assert diff.function("mix")[0].facts == [f"inlined into run in the {side} build only"]
    assert diff.failures(0) == []


def test_a_regression_shows_in_the_function_that_was_inlined(tmp_path):
    diff = compared(tmp_path, [CALLED], [INLINED], {"mix": 8000})
    assert [(change.name, change.ratio) for change in diff.regressions] == [("mix", 2)]
    assert [loop.line for loop in diff.loops if loop.significant] == [7]
    assert "mix in app: cpu-clock is up by at least" in diff.failures(50)[-1]


def test_without_lines_it_is_joined_to_the_caller_that_lost_the_call(tmp_path):
    diff = compared(tmp_path, [CALLED], [INLINED], debug=False)
    assert costs_of(diff) == {"run": (4500, 4500), "other": (2000, 2000)}
    assert diff.function("mix") == diff.function("run")
    assert diff.function("run")[0].facts == ["includes mix, which the new build may have inlined"]


def test_joining_hides_no_regression_elsewhere(tmp_path):
    diff = compared(tmp_path, [CALLED], [INLINED], {"other": 6000}, debug=False)
    assert [(change.name, change.ratio) for change in diff.regressions] == [("other", 3)]


def test_lines_in_one_build_only_are_not_used(tmp_path):
    diff = diff_of(
        runs_of(tmp_path / "base" / "app", SOURCE, COSTS, CALLED, debug=False),
        runs_of(tmp_path / "new" / "app", SOURCE, COSTS, INLINED),
    )
    assert costs_of(diff) == {"run": (4500, 4500), "other": (2000, 2000)}


@pytest.mark.parametrize("debug", [True, False])
def test_a_renamed_function_is_known_by_its_code(tmp_path, debug):
    diff = compared(tmp_path, [CALLED], [CALLED, "-Dmix=stir"], debug=debug)
    assert costs_of(diff) == {"stir": (4000, 4000), "run": (500, 500), "other": (2000, 2000)}
    assert diff.function("mix")[0].facts == ["has the same code as mix in the base build"]


@pytest.mark.parametrize("debug", [True, False])
def test_saved_profiles_need_no_binaries(tmp_path, debug):
    direct = compared(tmp_path, [CALLED], [INLINED], {"mix": 8000}, debug=debug)
    sides = [[tmp_path / f"{side}.{n}.json" for n in range(3)] for side in ("base", "new")]
    for profile, path in zip(direct.base + direct.new, sides[0] + sides[1], strict=True):
        profile.save(path)
    expected = repr(direct.changes), repr(direct.loops)
    for side in "base", "new":
        (tmp_path / side / "app").unlink()
    saved = diff_of(*sides)
    assert (repr(saved.changes), repr(saved.loops)) == expected


@pytest.mark.parametrize("stripped", [["base"], ["new"], ["base", "new"]])
def test_stripped_functions_match_by_code_and_the_rest_are_summed(tmp_path, stripped):
    edited = SOURCE.replace("n * k - 1", "n * k * k - 1")
    sides = [
        runs_of(tmp_path / side / "app", source, COSTS | {"other": other}, CALLED)
        for side, source, other in (("base", SOURCE, 2000), ("new", edited, 3000))
    ]
    for side in stripped:
        run("strip", tmp_path / side / "app")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cperf.ProfileWarning)
        diff = diff_of(*sides)
    assert sorted(costs_of(diff).values()) == [(500, 500), (2000, 3000), (4000, 4000)]
    assert [change.name for change in diff.regressions] == ["[unmatched code]"]
    assert diff.function("[unmatched code]") == diff.regressions
    assert ("mix" in costs_of(diff)) == (len(stripped) == 1)


@pytest.mark.parametrize("flag", [CALLED, INLINED])
def test_a_base_whose_binary_is_gone_makes_no_function_new(tmp_path, flag):
    base = runs_of(tmp_path / "base" / "app", SOURCE, COSTS, CALLED)
    new = runs_of(tmp_path / "new" / "app", SOURCE, COSTS, flag)
    (tmp_path / "base" / "app").unlink()
    with pytest.warns(cperf.ProfileWarning):
        diff = diff_of(base, new)
    assert costs_of(diff) == {"[unmatched code]": (6500, 6500)}
    assert "the base build has no names" in diff.changes[0].facts[0]


SHARED = """
volatile unsigned k;
static HOW unsigned mix(unsigned s) {
    return s * k + (s >> 3); // mix
}
__attribute__((noinline)) unsigned large(unsigned s) {
    while (k) s = mix(s) * k; // large
    return s;
}
__attribute__((noinline)) unsigned small(unsigned s) {
    while (k) s = (mix(s) - 5) * k ^ k; // small
    return s;
}
int main(int c, char **v) { return large(c) + small(c); }
"""
SHARES = {"mix": 1000, "large": 9000, "small": 1000}


def test_callers_that_share_a_helper_go_by_the_name_of_the_one_that_changed(tmp_path):
    diff = compared(tmp_path, [INLINED], [CALLED], {"small": 6000}, SHARED, SHARES, debug=False)
    assert costs_of(diff) == {"small": (11000, 16000)}
    assert diff.changes[0].facts == [
        "includes large, which may have some of mix",
        "includes mix, which the base build may have inlined",
    ]
    assert diff.loops[0].new == 6000


STRAIGHT = """
volatile unsigned k;
static HOW unsigned mix(unsigned s) {
    return s * k + (s >> 3); // mix
}
__attribute__((noinline)) unsigned run(unsigned s) {
    return mix(s * k) EXTRA; // run
}
int main(int c, char **v) { return run(c); }
"""


@pytest.mark.parametrize(
    ("flags", "fact"),
    [
        ([CALLED, "-DEXTRA=+1"], r"has mix inlined in the base build only"),
        ([INLINED, "-DEXTRA=/k"], r"had \d+ instructions, now \d+"),
        ([INLINED, "-DEXTRA=+1", "-Wl,--build-id=md5"], r"has the same instructions.*"),
    ],
)
def test_a_change_outside_loops_is_explained_too(tmp_path, flags, fact):
    costs = {"mix": 1000, "run": 1000}
    diff = compared(tmp_path, [INLINED, "-DEXTRA=+1"], flags, {"run": 5000}, STRAIGHT, costs)
    (change,) = diff.regressions
    assert change.name == "run"
    assert re.fullmatch(fact, *change.facts)


CALLEE = """
volatile unsigned k;
__attribute__((noinline)) unsigned copy(unsigned s) {
    while (k) s = (s * k ^ s >> 7) + (s << 9); // copy
    return s;
}
__attribute__((noinline)) unsigned run(unsigned s) {
    while (k) s = s * k - 1; // run
    return COPY(s) + 1;
}
int main(int c, char **v) { return run(c); }
"""


@pytest.mark.parametrize("way", [1, -1])
def test_a_new_callee_is_no_part_of_a_caller_that_got_cheaper(tmp_path, way):
    base = runs_of(tmp_path / "base" / "app", CALLEE, {"run": 4700}, "-DCOPY=")
    new = runs_of(tmp_path / "new" / "app", CALLEE, {"run": 1000, "copy": 3900}, "-DCOPY=copy")
    diff = diff_of(*(base, new)[::way])
    assert costs_of(diff) == {"run": (4700, 1000)[::way], "copy": (0, 3900)[::way]}


def test_a_function_that_was_split_off_by_hand_is_known_by_its_code(tmp_path):
    loop = "while (k) s = (s * k ^ s >> 7) + (s << 9); // mix\n    return COPY"
    whole = CALLEE.replace("return COPY", loop)
    base = runs_of(tmp_path / "base" / "app", whole, {"run": 1000, "mix": 3900}, "-DCOPY=")
    new = runs_of(tmp_path / "new" / "app", CALLEE, {"run": 1000, "copy": 3900}, "-DCOPY=copy")
    diff = diff_of(base, new)
    assert costs_of(diff) == {"run": (4900, 4900)}
    assert diff.changes[0].facts == ["includes copy, which it calls in the new build"]


OVERLOADS = """
volatile unsigned k;
namespace n {
template <class T> HOW T mix(T s) {
    while (k) s = s * k + 1; // generic
    return s;
}
inline __attribute__((always_inline)) unsigned mix(unsigned s, unsigned t) {
    while (k) s = s * k + t; // pair
    return s;
}
}
__attribute__((noinline)) unsigned run(unsigned s) { return n::mix(n::mix(s), 3u) + 1; }
int main(int c, char **) { return run(c); }
"""


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_an_overload_is_not_taken_for_the_function_that_was_inlined(tmp_path, compiler):
    costs = {"generic": 3000, "pair": 1000}
    how = {"compiler": compiler, "suffix": ".cpp"}
    diff = compared(tmp_path, [CALLED], [INLINED], (), OVERLOADS, costs, **how)
    assert costs_of(diff) == {
        "unsigned int n::mix<unsigned int>(unsigned int)": (3000, 3000),
        "run(unsigned int)": (1000, 1000),
    }


def test_without_objdump_there_is_a_diff_and_a_warning(tmp_path):
    sides = [
        [cperf.load(path, objdump="/absent") for path in runs]
        for name, flag in (("base", CALLED), ("new", INLINED))
        for runs in [runs_of(tmp_path / name / "app", SOURCE, COSTS, flag, debug=False)]
    ]
    with pytest.warns(cperf.ProfileWarning, match="inlining only moved"):
        assert costs_of(cperf.diff(*sides))["mix"] == (4000, 0)
