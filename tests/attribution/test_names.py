"""A function is an address in a binary, and has one plain name."""

import pytest

import cperf
from support import binutils
from support.checks import counts, total
from support.sampled import BASE, build_text, sampled
from support.tools import build, need, run

LIBRARY = "-shared", "-fPIC"


@pytest.fixture(params=["nm", "llvm-nm"])
def load(request, tmp_path):
    need(request.param)
    return lambda recording: cperf.load(recording.write(tmp_path / "perf.data"), nm=request.param)


def imported(recording, folder):
    functions = cperf.importPerf(recording.write(folder / "perf.data"))["functions"]
    return {name: function["counters"]["cpu-clock"] for name, function in functions.items()}


def test_one_static_name_in_two_files_and_two_binaries(tmp_path):
    sources = [tmp_path / f"{number}.c" for number in range(2)]
    for number, source in enumerate(sources):
        source.write_text(f"__attribute__((used)) static int work(void) {{ return {number}; }}")
    both = build(tmp_path / "both.so", *sources, *LIBRARY)
    single = build(tmp_path / "single.so", sources[0], *LIBRARY)
    low, high = sorted(row[0] for row in binutils.symbol_rows(both) if row[3] == "work")
    recording = sampled(both, {low: 1, high: 2}).map_binary(single)
    recording.sample(binutils.symbols(single)["work"], count=4)
    expected = {"work (both.so)": 1, "work (both.so) #2": 2, "work (single.so)": 4}
    assert imported(recording, tmp_path) == expected
    profile = cperf.load(tmp_path / "perf.data")
    assert [function.name for function in profile.functions] == ["work"] * 3
    assert {name: total(profile.function(name)) for name in expected} == expected


def test_constructors_that_differ_stay_two(tmp_path):
    text = """
        struct Base { int base = 1; };
        struct Thing : virtual Base { Thing(); int own; };
        Thing::Thing() : own(2) {}
    """
    library = build_text(tmp_path / "lib.so", text, *LIBRARY, suffix=".cpp", compiler="g++")
    recording = sampled(library, {"_ZN5ThingC1Ev": 2, "_ZN5ThingC2Ev": 2})
    assert imported(recording, tmp_path) == {
        "Thing::Thing() (lib.so)": 2,
        "Thing::Thing() (lib.so) #2": 2,
    }


def test_overloads_and_templates_keep_their_full_names(tmp_path, load):
    text = """
        enum E { A, B };
        template <E e> int f() { return e; }
        template int f<A>();
        template int f<B>();
        int g(int x) { return x + 5; }
        int g(double x) { return x * 7; }
        namespace space { struct S { bool operator>(int) const; }; }
        bool space::S::operator>(int x) const { return g(x) > f<B>(); }
    """
    library = build_text(tmp_path / "lib.so", text, *LIBRARY, suffix=".cpp", compiler="g++")
    names = {
        "_Z1fIL1E0EEiv": "int f<(E)0>()",
        "_Z1fIL1E1EEiv": "int f<(E)1>()",
        "_Z1gi": "g(int)",
        "_Z1gd": "g(double)",
        "_ZNK5space1SgtEi": "space::S::operator>(int) const",
    }
    profile = load(sampled(library, {name: n for n, name in enumerate(names, 1)}))
    assert counts(profile) == {name: n for n, name in enumerate(names.values(), 1)}
    texts = [each.text for each in profile.function("space::S::operator>").instructions]
    assert any(text.endswith(" <g(int)@plt>") for text in texts), texts


def test_aliases_are_one_function_with_the_public_name(tmp_path, load):
    text = """
        int work(int x) { return x + 1; }
        int __internal_work(int) __attribute__((alias("work")));
        int weak_name_for_work(int) __attribute__((weak, alias("work")));
        static int local_name_for_work(int) __attribute__((used, alias("work")));
        __attribute__((visibility("hidden"))) int hidden(int x) { return x + 2; }
        __attribute__((visibility("protected"))) int guarded(int x) { return x + 3; }
    """
    library = build_text(tmp_path / "lib.so", text, *LIBRARY)
    places = {"work": 1, "weak_name_for_work": 2, "hidden": 4, "guarded": 8}
    assert counts(load(sampled(library, places))) == {"work": 3, "hidden": 4, "guarded": 8}


def test_folded_code_is_counted_once(tmp_path, load):
    need("ld.lld")
    text = "int one(int x) { return x * 9; } int two(int x) { return x * 9; } int main(void) {}"
    options = "-ffunction-sections", "-fno-ipa-icf", "-fuse-ld=lld", "-Wl,--icf=all"
    program = build_text(tmp_path / "program", text, *options)
    assert counts(load(sampled(program, {"one": 1, "two": 2}))) in ({"one": 3}, {"two": 3})


@pytest.mark.parametrize("stripped", [False, True])
def test_versions_are_left_off_and_the_default_one_wins(tmp_path, load, stripped):
    text = """
        int old_code(void) { return 1; }
        int new_code(void) { return 2; }
        __asm__(".symver old_code, get@V1");
        __asm__(".symver new_code, get@@V2");
        int obsolete_code(void) __attribute__((alias("new_code")));
        __asm__(".symver obsolete_code, obsolete_get@V1");
    """
    versions = tmp_path / "versions"
    versions.write_text("V1 { global: get; obsolete_get; local: *; }; V2 { global: get; } V1;")
    library = build_text(tmp_path / "lib.so", text, *LIBRARY, f"-Wl,--version-script={versions}")
    symbols = binutils.symbols(library)
    if stripped:
        run("strip", library)
    profile = load(sampled(library, {symbols["new_code"]: 2, symbols["old_code"]: 1}))
    new, old = profile.functions
    assert (new.name, total(new), total(old)) == ("get", 2, 1)
    assert old.name == ("get" if stripped else "old_code")


def test_thread_local_variable_is_no_function(tmp_path, load):
    """Its offset is made to equal an address inside `heavy`."""
    text = """
        #include "spin.h"
        SPINNER(heavy, 3)
        __asm__(".pushsection .tbss, \\"awT\\", %%nobits; .zero %d; .weak variable;"
                ".type variable, %%tls_object; variable: .zero 64; .size variable, 64;"
                ".popsection");
    """
    inside = binutils.symbols(build_text(tmp_path / "lib.so", text % 8, *LIBRARY))["heavy"] + 4
    library = build_text(tmp_path / "lib.so", text % inside, *LIBRARY)
    symbols = binutils.symbols(library)
    assert symbols["variable"] == symbols["heavy"] + 4
    assert counts(load(sampled(library, {inside: 3}))) == {"heavy": 3}


def test_sample_inside_an_instruction(tmp_path, three_to_one):
    start, size, *_ = next(row for row in binutils.symbol_rows(three_to_one) if row[3] == "heavy")
    addresses = [a for a in binutils.disassembly(three_to_one) if start <= a < start + size]
    long = next(a for a in addresses if a + 1 not in addresses)
    recording = sampled(three_to_one, {long: 1, long + 1: 2, addresses[-1]: 4})
    recording.sample(BASE + start + size - 1, count=8)
    function = cperf.load(recording.write(tmp_path / "perf.data")).function("heavy")
    assert [each.address for each in function.instructions] == addresses
    assert {each.address: total(each) for each in function.instructions if each.samples} == {
        long: 3,
        addresses[-1]: 12,
    }
