import re

import pytest

import cperf
from cperf.comparing.keys import match_key
from support import binutils
from support.profiles import profile_of
from support.scenes import BASE, Scene
from support.tools import build, run
from support.writer import Recording


def changes(base, new):
    return {(c.name, c.binary): (c.base, c.new) for c in cperf.diff(base, new).changes}


@pytest.mark.parametrize(
    ("parent", "clone"),
    [
        ("f", "f.constprop.0"),
        ("f", "f.isra.0.part.1.cold"),
        ("f", "f.llvm.1234567890"),
        ("f", "f.lto_priv.0"),
        ("f", "f.__part.2"),
        ("f", "f.warm"),
        ("f", "f.argprom.argelim"),
        ("f(int)", "f(int) [clone .constprop.0] [clone .cold]"),
        ("f(int)", "f(int) (.llvm.123)"),
    ],
)
def test_clones_are_summed_under_their_parent(parent, clone):
    assert changes(profile_of({parent: 9}), profile_of({clone: 2, parent: 1}, build_id="11")) == {
        (parent, "app"): (9, 3)
    }


def test_ocamls_stamps_count_for_nothing():
    base = profile_of({"Shop.grind_271": 5, "Shop.add_5": 7, "pass_1": 1, "pass_2": 2})
    new = profile_of(
        {"Shop.grind_280": 6, "Shop.add_9": 8, "pass_1": 1, "pass_2": 2}, build_id="11"
    )
    expected = {"Shop.grind_280": (5, 6), "Shop.add_9": (7, 8), "pass_1": (1, 1), "pass_2": (2, 2)}
    assert changes(base, new) == {(name, "app"): costs for name, costs in expected.items()}


def test_overloads_and_dotted_names_stay_apart():
    periods = {"f(int)": 1, "f(long)": 2, "main.coldStart": 3, "main": 4}
    found = changes(profile_of(periods), profile_of(dict(reversed(periods.items())), build_id="11"))
    assert found == {(name, "app"): (period, period) for name, period in periods.items()}


def test_a_renamed_binary_is_known_by_its_functions():
    base = profile_of({"/a/old": {"work": 50, "_init": 1}, "/a/libx.so": {"_init": 5, "x": 1}})
    new = profile_of({"/b/new": {"work": 60}, "/b/liby.so": {"_init": 5, "y": 1}}, build_id="11")
    found = changes(base, new)
    assert found["work", "new"] == (50, 60)
    assert (found["_init", "libx.so"], found["_init", "liby.so"]) == ((5, 0), (0, 5))


def test_one_name_in_two_binaries_stays_two():
    base = profile_of({"/a/lib": {"f": 1}, "/b/lib": {"f": 20}})
    new = profile_of({"/b/lib": {"f": 30}, "/a/lib": {"f": 2}}, build_id="11")
    assert sorted((c.base, c.new) for c in cperf.diff(base, new).changes) == [(1, 2), (20, 30)]


def test_nameless_code_matches_only_within_one_build():
    base = profile_of({"sub_1000": 5})
    assert changes(base, profile_of({"sub_1000": 6})) == {("sub_1000", "app"): (5, 6)}
    rebuilt = cperf.diff(base, profile_of({"sub_1000": 6}, build_id="11"))
    assert sorted((c.base, c.new) for c in rebuilt.changes) == [(0, 6), (5, 0)]


def test_the_kernel_may_move_between_runs():
    base, new = (profile_of(p, binary="[kernel]") for p in ({"f": 1, "g": 2}, {"g": 3, "f": 4}))
    assert changes(base, new) == {("f", "[kernel]"): (1, 4), ("g", "[kernel]"): (2, 3)}


def helpers(folder, units, periods):
    """A program with a static `helper` in each unit, sampled as much as `periods` says."""
    folder.mkdir()
    for unit in units:
        (folder / f"{unit}.c").write_text(f"static void helper(){{}} void {unit}(){{helper();}}")
    (folder / "main.c").write_text("int main(){}")
    program = build(folder / "app", "-O0", *(folder / f"{unit}.c" for unit in [*units, "main"]))
    addresses = re.findall(r"(\w+) t helper", run("nm", "-n", program))
    recording = Recording().map_binary(program, base=BASE)
    for unit, address in zip(units, addresses, strict=True):
        recording.sample(BASE + int(address, 16), period=periods.get(unit), count=unit in periods)
    return cperf.load(recording.write(folder / "perf.data"))


def test_static_namesakes_are_matched_by_their_source_file(tmp_path):
    base = helpers(tmp_path / "base", "abc", {"a": 1, "b": 20})
    new = helpers(tmp_path / "new", "cba", {"b": 30, "c": 4})
    assert changes(base, new) == {
        ("helper (a.c)", "app"): (1, 0),
        ("helper (b.c)", "app"): (20, 30),
        ("helper (c.c)", "app"): (0, 4),
    }
    with pytest.raises(KeyError, match=r"helper \(a.c\)"):
        cperf.diff(base, new).function("helper")


@pytest.mark.parametrize(("old", "new"), [("a", "x"), ("ab", "xy")])
def test_source_files_may_be_renamed(tmp_path, old, new):
    sides = (helpers(tmp_path / u, u, dict(zip(u, (1, 20), strict=False))) for u in (old, new))
    assert {change.ratio for change in cperf.diff(*sides).changes} == {1}


def test_runs_that_cannot_be_compared_are_refused():
    one = profile_of({"f": 1})
    with pytest.raises(cperf.UsageError, match="no event in common"):
        cperf.diff(one, profile_of({"f": 1}, event="faults"))
    with pytest.raises(cperf.UsageError, match="one run twice"):
        cperf.diff([one, one], one)
    with pytest.raises(TypeError, match="Profiles or paths"):
        cperf.diff([1], [2])


def instances(build_id, *rows):
    """Functions of one name. Each row is a mangled name, a size and a period."""
    profile = profile_of({str(n): row[2] for n, row in enumerate(rows)}, build_id=build_id)
    symbols, sizes, _ = zip(*rows, strict=True)
    profile.tables["functions"] |= {"name": ["f"] * len(rows), "symbol": symbols, "size": sizes}
    return profile


def pairs(base, new):
    return sorted((change.base, change.new) for change in cperf.diff(base, new).changes)


def test_destructors_are_matched_by_their_mangled_names():
    new = instances("11", ("_ZN1AD2Ev", 8, 70), ("_ZN1AD0Ev", 9, 50))
    assert pairs(instances("00", ("_ZN1AD0Ev", 8, 50)), new) == [(0, 70), (50, 50)]


def test_rusts_instances_are_matched_by_size_or_else_summed():
    a, b, c, d = (f"_ZN1f17h{digit * 16}E" for digit in "abcd")
    base = instances("00", (a, 8, 1), (b, 9, 20))
    assert pairs(base, instances("11", (c, 9, 20), (d, 12, 2))) == [(1, 2), (20, 20)]
    assert pairs(base, instances("11", (c, 11, 20), (d, 12, 2))) == [(21, 22)]


def test_mixed_builds_on_one_side_are_pointed_out():
    runs = [profile_of({"f": 1}, build_id=build_id) for build_id in ("00", "11")]
    with pytest.warns(cperf.ProfileWarning, match="base runs are of several builds of app"):
        cperf.diff(runs, runs[0])


LAMBDAS = """
#include <string>
#include <vector>
#define APART __attribute__((noinline))
template <class F> APART int apply(F f, int n) { return f(n); }
APART std::string tagged(std::nullptr_t, std::vector<std::vector<int>> *) { return ""; }
volatile int v;
int main(int n, char **) {
#ifdef EXTRA
    v = [] { return 0; }();
#endif
    return apply([](int x) APART { return x * v; }, n)
         + apply([](int x) APART { return x * v + v / 3 + v * v; }, n);
}
"""


def lambdas(path, compiler, *flags, nm="nm"):
    """The short lambda has 10 samples, and the long one 200."""
    run(compiler, "-O1", "-xc++", "-", "-o", path, *flags, input=LAMBDAS)
    by_size = [line.split()[-1] for line in run("nm", "--size-sort", path).splitlines()]
    short, long = (name for name in by_size if name.startswith("_ZZ4main"))
    tagged = next(name for name in binutils.symbols(path) if "tagged" in name)
    scene = Scene(path).hit(short, 10).hit(long, 200).hit(tagged, 5)
    return cperf.load(scene.write(path.with_suffix(".data")), nm=nm)


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_lambdas_may_be_renumbered_and_demangled_by_another_nm(tmp_path, compiler):
    base = lambdas(tmp_path / "a", compiler)
    new = lambdas(tmp_path / "b", compiler, "-DEXTRA", nm="llvm-nm")
    assert pairs(base, new) == [(5, 5), (10, 10), (200, 200)]


def test_lambdas_match_across_compilers(tmp_path):
    diff = cperf.diff(lambdas(tmp_path / "a", "g++"), lambdas(tmp_path / "b", "clang++"))
    assert {change.ratio for change in diff.changes} == {1}


@pytest.mark.parametrize(
    "spellings",
    [
        ["f<g()::{lambda(int (*)())#2}>()", "f<g()::'lambda0'(int (*)())>()", "f<g()::$_7>()"],
        ["f(v<v<int> >, decltype(nullptr))", "f(v<v<int>>, std::nullptr_t) (.cold)"],
        ["a::f::{{closure}}", "a[5f2e8c1b90d3a4e7]::f::{closure#1}"],
        ["<a::T as b::U>::f", "_$LT$a..T$u20$as$u20$b..U$GT$::f::h0123456789abcdef"],
    ],
)
def test_spellings_of_one_name_have_one_key(spellings):
    assert len(set(map(match_key, spellings))) == 1
    assert match_key(spellings[0]) != match_key(spellings[0].replace("f", "h", 1))


def test_injected_code_is_pooled():
    base = profile_of({"/t/jitted-7-1.so": {"hot": 1}, "/t/jitted-7-2.so": {"hot": 2, "other": 9}})
    new = profile_of({"/t/jitted-8-5.so": {"other": 9}, "/t/jitted-8-6.so": {"hot": 6}})
    assert changes(base, new) == {("hot", "[jit]"): (3, 6), ("other", "[jit]"): (9, 9)}


def test_names_that_only_look_special_are_matched(tmp_path):
    def load(name, rounds):
        source = f"int sub_f32() {{ return {rounds}; }} int main() {{}}"
        run("gcc", "-xc", "-", "-o", tmp_path / name, input=source)
        return cperf.load(Scene(tmp_path / name).hit("sub_f32", rounds).write(tmp_path / "data"))

    assert changes(load("a.kokkos", 1), load("b.kokkos", 3)) == {("sub_f32", "b.kokkos"): (1, 3)}


def test_executables_match_though_no_function_does():
    base = profile_of({"old": {"work": 5, "main": 0}, "libc.so": {"x": 1}})
    new = profile_of({"new": {"main": 5}, "libc.so": {"x": 1}}, build_id="11")
    for profile, comm in (base, "old"), (new, "new"):
        profile.tables["threads"] = {"pid": [1], "tid": [1], "comm": [comm]}
    rows = cperf.diff(base, new).changes
    assert {row.name: row.binary for row in rows} == {"work": "old", "main": "new", "x": "libc.so"}
    assert len({row.unit.match.program for row in rows}) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [("cpu-clock", "cpu-clock:ppp"), ("cycles:uP", "cycles:u"), ("a/b/", "a/b/ppH")],
)
def test_precision_makes_no_other_event(old, new):
    diff = cperf.diff(profile_of({"f": 1}, event=old), profile_of({"f": 2}, event=new))
    assert [(change.event, change.ratio) for change in diff.changes] == [(old, 2)]
    with pytest.raises(cperf.UsageError, match="no event in common"):
        cperf.diff(profile_of({"f": 1}, event=old), profile_of({"f": 2}, event=new + ":k"))
