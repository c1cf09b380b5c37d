"""A function is one row, whichever binary each build has it in."""

import re
import warnings

import pytest

import cperf
from support.profiles import profile_of
from support.rebuilt import CALLED, INLINED, RUNS, costs_of, diff_of
from support.sampled import build_text
from support.scenes import BASE, Scene
from support.tools import run

LIBRARY = """
volatile unsigned j;
__attribute__((noinline)) static unsigned helper(unsigned s) { return s * j + 3; }
unsigned mix(unsigned s) {
    while (j) s = s * j + helper(s);
    return s;
}
"""
PROGRAM = """
volatile unsigned k;
unsigned mix(unsigned s);
__attribute__((noinline)) static unsigned helper(unsigned s) { return s * k - (s >> 2) / k; }
int main(int c, char **v) { return mix(c) * k + helper(c); }
"""
SHARED = "-shared", "-fPIC"


def runs(program, costs):
    """`costs` has the samples of a run for a binary, a function and the nth of its namesakes."""
    binaries = list(dict.fromkeys([program, *(binary for binary, *_ in costs)]))
    places = {}
    for (binary, name, *nth), samples in costs.items():
        text = run("objdump", "-d", "--no-show-raw-insn", binary)
        bodies = re.findall(rf"^\w+ <{name}>:\n(.*?)\n$", text, re.M | re.S)
        found = re.search(r"(\w+):\s+(?:bnd )?(?:imul|jmp +\*)", bodies[sum(nth)])
        places[BASE * (1 + binaries.index(binary)) + int(found[1], 16)] = samples
    paths = []
    for n in range(RUNS):
        scene = Scene(program)
        for number, binary in enumerate(binaries[1:], 2):
            scene.map_binary(binary, base=number * BASE)
        for address, samples in places.items():
            scene.sample(address, count=samples + n - 1)
        paths.append(scene.write(program.with_suffix(f".{n}")))
    return paths


def linked_both_ways(folder, *flags, mix=4000):
    """The runs of a program with a shared library, and of one that has it linked in."""
    library = build_text(folder / "libmix.so", LIBRARY, *SHARED, *flags)
    shared = build_text(folder / "shared", PROGRAM, library, *flags)
    static = build_text(folder / "static", PROGRAM, folder / "libmix.so.c", *flags)
    ours = {(shared, "main"): 50, (shared, "helper"): 300, (shared, "mix@plt"): 100}
    theirs = {(static, "helper", 0): 300, (static, "helper", 1): 2000}
    return (
        runs(shared, ours | {(library, "mix"): 3900, (library, "helper"): 2000}),
        runs(static, theirs | {(static, "main"): 50, (static, "mix"): mix}),
    )


@pytest.mark.parametrize("debug", ["-g", "-g0"])
@pytest.mark.parametrize("way", [1, -1])
def test_static_linking_changes_nothing(tmp_path, debug, way):
    diff = diff_of(*linked_both_ways(tmp_path, debug)[::way])
    assert sorted((c.base, c.new) for c in diff.changes) == [(n, n) for n in (50, 300, 2000, 4000)]
    (mix,) = diff.function("mix")
    base, new = ["libmix.so", "static"][::way]
    assert mix.binary == new
    assert mix.facts == [
        f"is in {base} in the base build, and in {new} in the new build",
        "includes its PLT stub",
    ]


def test_a_function_that_moved_has_its_loops_compared(tmp_path):
    sides = linked_both_ways(tmp_path, mix=8000)
    diff = diff_of(*sides)
    assert [(change.name, change.ratio) for change in diff.regressions] == [("mix", 2)]
    assert [(loop.line, loop.base, loop.new) for loop in diff.loops] == [(5, 3900, 8000)]
    saved = [[tmp_path / f"{side}.{n}.json" for n in range(RUNS)] for side in "ab"]
    for profile, path in zip(diff.base + diff.new, saved[0] + saved[1], strict=True):
        profile.save(path)
    assert repr(diff_of(*saved).changes) == repr(diff.changes)


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_static_namesakes_in_two_binaries_stay_apart(tmp_path, debug):
    """Each has samples in one build only, as if one had taken the other's place."""
    library = build_text(tmp_path / "libmix.so", LIBRARY, *SHARED, debug)
    base = build_text(tmp_path / "a", PROGRAM, library, debug)
    new = build_text(tmp_path / "b", PROGRAM, library, debug, "-Wl,--build-id=md5")
    diff = diff_of(
        runs(base, {(base, "main"): 50, (library, "mix"): 900, (library, "helper"): 2000}),
        runs(new, {(new, "main"): 50, (library, "mix"): 900, (new, "helper"): 2000}),
    )
    helpers = {c.binary: (c.base, c.new) for c in diff.changes if c.name == "helper"}
    assert helpers == {"libmix.so": (2000, 0), "b": (0, 2000)}


def test_a_stripped_librarys_function_is_known_by_its_code(tmp_path):
    source = LIBRARY.replace("s * j + 3", "s * s % 77 * (s >> 3 ^ s) % 91")
    library = build_text(tmp_path / "libmix.so", source, *SHARED)
    shared = build_text(tmp_path / "shared", PROGRAM, library)
    static = build_text(tmp_path / "static", PROGRAM, tmp_path / "libmix.so.c")
    base = runs(shared, {(shared, "main"): 50, (library, "helper"): 2000})
    new = runs(static, {(static, "main"): 50, (static, "helper", 1): 2000})
    run("strip", library)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cperf.ProfileWarning)
        assert sorted(costs_of(diff_of(base, new)).values()) == [(50, 50), (2000, 2000)]


def test_glibc_has_other_names_when_it_is_linked_in():
    base = profile_of({"app": {"main": 50}, "libc.so.6": {"__GI___printf_fp_l": 900}})
    new = profile_of({"app": {"main": 50, "__printf_fp_l": 900}}, build_id="11")
    assert costs_of(cperf.diff(base, new)) == {"main": (50, 50), "__printf_fp_l": (900, 900)}


def test_namesakes_that_both_builds_have_stay_apart():
    base = profile_of({"app": {"f": 900, "g": 50}, "libx.so": {"f": 100, "h": 50}})
    new = profile_of({"app": {"f": 100, "g": 50}, "libx.so": {"f": 900, "h": 50}}, build_id="11")
    found = {c.binary: (c.base, c.new) for c in cperf.diff(base, new).changes if c.name == "f"}
    assert found == {"app": (900, 100), "libx.so": (100, 900)}


def test_nothing_moves_between_binaries_that_did_not_change():
    base = profile_of({"app": {"f": 900, "g": 50}, "libx.so": {"h": 50}})
    new = profile_of({"app": {"g": 50}, "libx.so": {"f": 900, "h": 50}})
    found = {c.binary: (c.base, c.new) for c in cperf.diff(base, new).changes if c.name == "f"}
    assert found == {"app": (900, 0), "libx.so": (0, 900)}


HEADER = """
extern volatile unsigned j;
template <class T> HOW T mix(T s) {
    while (j) s = s * j + 1;
    return s;
}
"""
TEMPLATES = """
#include "mix.h"
volatile unsigned j;
template unsigned mix(unsigned);
unsigned other(unsigned s) { return s * j; }
"""
USER = """
#include "mix.h"
#ifdef EXTERN
extern template unsigned mix(unsigned);
#endif
int main(int c, char **) { return mix(c + 0u) * j; }
"""
MIX, SYMBOL = "unsigned int mix<unsigned int>(unsigned int)", "_Z3mixIjET_S0_"


def instantiated(folder, how, own, left=0, library_debug="-g0", debug="-g"):
    """The base build calls a library's instance of a template, and the new one has its own.

    `own` has the new program's samples, and `left` those that the library's instance still has.
    """
    (folder / "mix.h").write_text(HEADER)
    cpp = {"compiler": "g++", "suffix": ".cpp"}
    library = build_text(folder / "libmix.so", TEMPLATES, *SHARED, CALLED, library_debug, **cpp)
    base = build_text(folder / "a", USER, library, CALLED, "-DEXTERN", debug, **cpp)
    new = build_text(folder / "b", USER, library, how, debug, **cpp)
    other = {(library, "_Z5otherj"): 700}
    calls = {(base, "main"): 100, (base, f"{SYMBOL}@plt"): 500, (library, SYMBOL): 3500}
    rest = {(library, SYMBOL): left} if left else {}
    return diff_of(
        runs(base, other | calls),
        runs(new, other | rest | {(new, name): samples for name, samples in own.items()}),
    )


@pytest.mark.parametrize("library_debug", ["-g", "-g0"])
@pytest.mark.parametrize("left", [0, 1500])
def test_a_template_may_be_instantiated_in_the_program(tmp_path, library_debug, left):
    own = {"main": 100, SYMBOL: 4000 - left}
    diff = instantiated(tmp_path, CALLED, own, left, library_debug)
    assert costs_of(diff) == {
        MIX: (4000, 4000),
        "other(unsigned int)": (700, 700),
        "main": (100, 100),
    }
    if not left:
        assert [(loop.base, loop.new) for loop in diff.loops] == [(3500, 4000)]


@pytest.mark.parametrize("library_debug", ["-g", "-g0"])
def test_a_librarys_function_keeps_its_cost_where_it_is_inlined(tmp_path, library_debug):
    diff = instantiated(tmp_path, INLINED, {"main": 4000}, library_debug=library_debug)
    assert costs_of(diff) == {
        MIX: (4000, 4000),
        "other(unsigned int)": (700, 700),
        "main": (100, 0),
    }
    (mix,) = diff.function(MIX)
    assert mix.binary == "libmix.so"
    assert mix.facts == ["inlined into main in the new build only", "includes its PLT stub"]
    assert [(loop.base, loop.new) for loop in mix.loops] == [(3500, 4000)]


def test_without_lines_it_is_joined_to_the_caller_that_lost_the_call(tmp_path):
    diff = instantiated(tmp_path, INLINED, {"main": 4100}, debug="-g0")
    assert costs_of(diff) == {"main": (4100, 4100), "other(unsigned int)": (700, 700)}


def test_a_stub_is_not_taken_for_its_function(tmp_path):
    """A library calls its own functions through stubs, which have those functions' symbols."""
    source = "volatile int j; int f(int s) { return s * j; } int g() { return f(j) + 1; }"
    library = build_text(tmp_path / "lib.so", source, *SHARED, compiler="g++", suffix=".cpp")
    both = runs(library, {(library, "_Z1fi"): 900, (library, "_Z1fi@plt"): 100})
    assert costs_of(diff_of(both, both)) == {"f(int)": (900, 900), "f(int)@plt": (100, 100)}


def test_a_rows_binary_is_one_that_has_its_samples():
    base = profile_of({"libx.so.1": {"f": 900, "g": 50}})
    new = profile_of({"libx.so.2": {"f": 900}}, build_id="11")
    assert {c.name: c.binary for c in cperf.diff(base, new).changes} == {
        "f": "libx.so.2",
        "g": "libx.so.1",
    }
