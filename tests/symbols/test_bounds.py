"""Where functions start and end: stripped code, assembly, ifuncs and PLT stubs."""

import os

import pytest

import cperf
from support import binutils
from support.assembled import FILLER, assemble, function
from support.checks import (
    assert_objdumps_text,
    counts,
    perf_samples,
    record_and_check,
    rows_of,
    total,
    without_label,
)
from support.sampled import build_text, load_with_warning, sampled
from support.tools import build, need, run

ON_X86 = os.uname().machine == "x86_64"


@pytest.fixture(params=["nm", "llvm-nm"])
def load(request, tmp_path):
    need(request.param)
    return lambda recording: cperf.load(recording.write(tmp_path / "perf.data"), nm=request.param)


def strip(binary, *options, tool="objcopy"):
    stripped = binary.with_name("stripped")
    run(tool, *(options or ["--strip-all"]), binary, stripped)
    return stripped


@pytest.mark.parametrize("options", [[], ["-static"]], ids=str)
def test_stripped_code_is_bounded_by_its_frames(tmp_path, options):
    whole = build(tmp_path / "whole", "three_to_one.c", *options)
    stripped = strip(whole)
    rows = {name: (address, size) for address, size, _, name in binutils.symbol_rows(whole)}
    places = {rows["heavy"][0] + rows["heavy"][1] - 1: 3, rows["light"][0]: 2, rows["main"][0]: 1}
    recording = sampled(stripped, places).write(tmp_path / "perf.data")
    profile = cperf.load(recording)
    expected = [(f"sub_{rows[name][0]:x}", *rows[name]) for name in ("heavy", "light", "main")]
    assert [(f.name, f.address, f.size) for f in profile.functions] == expected
    assert "is stripped" in profile.binaries[0].problem

    plain = binutils.disassembly(whole)
    for address, text in rows_of(profile.functions):
        assert without_label(text) == without_label(plain[address])
    assert any(text.endswith(f"<{expected[0][0]}>") for _, text in rows_of(profile.functions[2:]))
    assert list(cperf.importPerf(recording)["functions"]) == [name for name, _, _ in expected]


def test_file_without_section_headers(tmp_path):
    whole = build(tmp_path / "whole", "three_to_one.c")
    bare = strip(whole, "--strip-sections", tool="llvm-objcopy")
    address = binutils.symbols(whole)["heavy"]
    (found,) = cperf.load(sampled(bare, {address: 1}).write(tmp_path / "perf.data")).functions
    assert found.name == f"sub_{address:x}"
    assert found.instructions[0].text == binutils.disassembly(whole)[address]


def test_stripped_without_frames_is_worth_a_warning(tmp_path):
    whole = build(tmp_path / "whole", "three_to_one.c")
    stripped = strip(whole, "--strip-all", "-R.eh_frame", "-R.eh_frame_hdr")
    recording = sampled(stripped, names=whole).write(tmp_path / "perf.data")
    assert counts(load_with_warning(recording, "is stripped")) == {"[unknown]": 4}
    with pytest.warns(cperf.ProfileWarning, match="is stripped"):
        assert cperf.importPerf(recording)["functions"] == {}


def test_the_warning_counts_only_the_samples_that_have_no_name(tmp_path):
    text = function("exported", FILLER) + function("hidden", FILLER) + ".hidden hidden\n"
    whole = assemble(tmp_path / "whole", text)
    stripped = strip(whole, "--strip-all", "-R.eh_frame", "-R.eh_frame_hdr")
    recording = sampled(stripped, {"exported": 3, "hidden": 1}, names=whole)
    profile = load_with_warning(recording.write(tmp_path / "perf.data"), r"no names for 25\.0%")
    assert counts(profile) == {"exported": 3, "[unknown]": 1}


def test_assembly_symbols(tmp_path, load):
    library = build(tmp_path / "lib.so", "labels.S", "-shared")
    at = binutils.symbols(library)
    names = ["bare", "unsized", "outer", "local_label", "inner", "after_inner", "exported_label"]
    profile = load(sampled(library, {at[name] + 8: 1 << n for n, name in enumerate(names)}))
    expected = {"bare": 1, "unsized": 2, "outer": 4 + 8 + 32, "inner": 16, "exported_label": 64}
    assert counts(profile) == expected
    assert profile.function("bare").size == at["unsized"] - at["bare"]
    for each in profile.functions:
        assert sum(map(total, each.instructions)) == expected[each.name]
    assert_objdumps_text(rows_of(profile.functions), library)


def test_static_code_does_not_take_an_exported_labels_name(tmp_path, load):
    library = build(tmp_path / "lib.so", "labels.S", "-shared")
    places = {"static_with_frame": 1, "static_without_frame": 2, "outer": 4}
    profile = load(sampled(strip(library), places, names=library))
    framed = f"sub_{binutils.symbols(library)['static_with_frame']:x}"
    assert counts(profile) == {framed: 1, "[unknown]": 2, "outer": 4}


def test_memcpy_is_the_variant_that_ran(tmp_path):
    text = """
        #include <string.h>
        static char from[1 << 14], to[1 << 14];
        int main(int argc, char **argv)
        {
            for (int i = 0; i < 300000; i++) {
                memcpy(to, from, sizeof to - argc);
                __asm__ volatile("" :: "r"(to), "r"(from) : "memory");
            }
        }
    """
    program = build_text(tmp_path / "program", text, "-static", "-fno-builtin")
    hottest = record_and_check(tmp_path, [program], program).functions[0]
    assert hottest.name.startswith(("__memcpy_", "__memmove_"))
    aliases = {name for name, at in binutils.symbols(program).items() if at == hottest.address}
    samples = perf_samples(tmp_path / "perf.data")
    assert total(hottest) == sum(sample.symbol in aliases for sample in samples)


def test_cold_part_is_its_own_function(tmp_path, load):
    text = """
        __attribute__((cold)) void complain(int);
        int f(int x) { if (x < 0) { complain(x); complain(x + 1); return 7; } return x + 1; }
    """
    options = "-shared", "-fPIC", "-freorder-blocks-and-partition"
    library = build_text(tmp_path / "lib.so", text, *options)
    assert counts(load(sampled(library, {"f": 1, "f.cold": 2}))) == {"f": 1, "f.cold": 2}


PLT_STYLES = [[], ["-Wl,-z,now"], ["-no-pie"], ["-fuse-ld=gold"], ["-fuse-ld=lld"]]
PLT_STYLES += (
    [["-fcf-protection", "-Wl,-z,ibtplt"], ["-fcf-protection", "-fuse-ld=lld", "-Wl,-z,force-ibt"]]
    if ON_X86
    else [["-mbranch-protection=standard", "-no-pie", "-Wl,-z,force-bti,-z,pac-plt"]]
)


@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize("options", PLT_STYLES, ids=str)
def test_plt_stubs(tmp_path, options, stripped):
    for option in options:
        if option.startswith("-fuse-ld="):
            need(option.replace("-fuse-ld=", "ld."))
    program = build(tmp_path / "program", "much_of_libc.c", "-lm", *options)
    stubs = binutils.plt_stubs(program)
    assert {"strftime@plt", "regcomp@plt"} <= set(stubs.values())
    places = {address + offset: 1 for address in stubs for offset in (0, 4)}
    recording = sampled(strip(program) if stripped else program, places)
    profile = cperf.load(recording.write(tmp_path / "perf.data"))
    assert {f.address: (f.name, total(f)) for f in profile.functions} == {
        address: (name, 2) for address, name in stubs.items()
    }
    assert_objdumps_text(rows_of(profile.functions), program)


@pytest.mark.parametrize("options", [[], ["-static"], ["-fuse-ld=lld"]], ids=str)
def test_stub_of_an_ifunc_has_its_name(tmp_path, load, options):
    if "-fuse-ld=lld" in options:
        need("ld.lld")
    text = """
        static int variant(void) { return 4; }
        void *resolver_with_a_long_name(void) { return variant; }
        int chosen(void) __attribute__((ifunc("resolver_with_a_long_name")));
        int main(void) { return chosen() + 1; }
    """
    program = build_text(tmp_path / "program", text, *options)
    main = load(sampled(program, {"main": 1})).functions[0]
    (call,) = (each.text for each in main.instructions if "<" in each.text)
    *_, target, label = call.split()
    assert label == "<chosen@plt>"
    places = {int(target, 16): 1, "variant": 2}
    assert counts(load(sampled(program, places))) == {"chosen@plt": 1, "variant": 2}
