"""Instruction.source: file, line and inline chain."""

import pytest

import cperf
from support import binutils
from support.chains import CHAIN, chain_of, chains, load_main
from support.checks import record_and_check, total
from support.sampled import build_impostor, build_text, copy_to, id_path, sampled
from support.tools import PROGRAMS, build, run


def test_hot_loop_inlined_into_main(tmp_path):
    program = build(tmp_path / "program", "inlined.c")
    profile = record_and_check(tmp_path, [program], program)
    main = profile.functions[0]
    assert main.name == "main"
    assert total(main) > total(profile) / 2
    assert CHAIN in chains(main)
    hottest = max(main.instructions, key=total).source
    assert [frame.function for frame in hottest.inline_chain][-2:] == ["churn", "main"]
    assert hottest.file == str(PROGRAMS / "inlined.c")


@pytest.mark.parametrize(
    "command",
    [
        "gcc -gdwarf-4",
        "i686-linux-gnu-gcc -gz",
        "clang -gdwarf-5",
        "aarch64-linux-gnu-gcc",
        "arm-linux-gnueabihf-gcc",
        "riscv64-linux-gnu-gcc",
        "s390x-linux-gnu-gcc -gz",
        "s390x-linux-gnu-gcc -gsplit-dwarf",
        "powerpc64le-linux-gnu-gcc",
    ],
)
def test_compilers_and_architectures(tmp_path, command):
    compiler, *options = command.split()
    assert CHAIN in chains(
        load_main(build(tmp_path / "program", "inlined.c", *options, compiler=compiler))
    )


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_every_chain_of_templates_in_dwarf_5(tmp_path, compiler):
    """Whatever was inlined into main, from whichever header, ends in main's one line."""
    text = """#include <algorithm>
        int main(int n, char **words) { std::sort(words, words + n); return **words; }
    """
    program = build_text(tmp_path / "sort", text, "-gdwarf-5", suffix=".cpp", compiler=compiler)
    found = chains(load_main(program))
    assert {chain[-1] for chain in found if chain[-1][2]} == {("main", "sort.cpp", 2)}
    names = {name for chain in found for name, _, _ in chain}
    assert any("std::sort<char**>(char**, char**)" in name for name in names), names


def test_line_0_keeps_its_chain(tmp_path):
    """clang makes one division of the two, which then belongs to neither line."""
    text = """volatile unsigned odd, even;
        static inline unsigned halve(unsigned n, unsigned by) {
            odd = n;
            if (n & 1)
                { n /= by; odd = n; }
            else
                { n /= by; even = n; even = by; }
            return n;
        }
        int main(int n, char **words) { return halve(n, **words) + 1; }
    """
    main = load_main(build_text(tmp_path / "app", text, compiler="clang"))
    (division,) = [each for each in main.instructions if "div" in each.text]
    assert chain_of(division.source) == [("halve", "app.c", 0), ("main", "app.c", 10)]


def test_names_without_a_linkage_name_are_qualified(tmp_path):
    """gcc gives none to what is local to a unit."""
    text = """volatile int sink;
        namespace shop { namespace { struct Till { struct Drawer; }; } }
        struct shop::Till::Drawer { void open(int n) { sink = n; } };
        int main(int n, char **) {
            auto first = [](int x) { sink = x * 3; };
            { auto second = [](int x) { sink = x * 5; }; second(n); }
            first(n);
            shop::Till::Drawer().open(n);
        }
    """
    main = load_main(build_text(tmp_path / "app", text, suffix=".cpp", compiler="g++"))
    assert {chain[0][0] for chain in chains(main)} == {
        "main",
        "main::{lambda at line 5}::operator()",
        "main::{lambda at line 6}::operator()",
        "shop::(anonymous namespace)::Till::Drawer::open",
    }


def test_function_defined_inside_another(tmp_path):
    text = """volatile int sink;
        static inline void store(int x) { sink = x; }
        int main(int n, char **words) {
            __attribute__((noinline, noclone)) void inner(int x) { store(x); }
            inner(n);
        }
    """
    program = build_text(tmp_path / "app", text)
    recording = sampled(program, {"inner.0": 1}).write(tmp_path / "perf.data")
    chain = chains(cperf.load(recording).functions[0])[0]
    assert [line for *_, line in chain] == [2, 4]
    assert chain[0][0] == "store"


def test_first_copy_of_an_inline_function_is_the_one_that_was_kept(tmp_path):
    """The two are of one size, so the linker points the debug information of both at it."""
    text = "inline __attribute__((noipa)) int twice(int x) { return 2 * x; }\n"
    (tmp_path / "first.cpp").write_text(text + "int use(int x) { return twice(x); }")
    (tmp_path / "second.cpp").write_text(text + "int main(int n, char **) { return twice(n); }")
    program = build(tmp_path / "app", tmp_path / "first.cpp", tmp_path / "second.cpp")
    recording = sampled(program, {"_Z5twicei": 1}).write(tmp_path / "perf.data")
    assert chains(cperf.load(recording).functions[0])[0] == [("twice(int)", "first.cpp", 1)]


def test_rust(tmp_path):
    (tmp_path / "app.rs").write_text(
        """#[inline(always)] fn cube(x: u64) -> u64 { x.wrapping_mul(x).wrapping_mul(x) }
        #[no_mangle] pub fn entry(x: u64) -> u64 { cube(x) }"""
    )
    options = "-O", "-g", "--crate-type=cdylib"
    run("rustc", *options, "app.rs", "-o", "app.so", cwd=tmp_path)
    address = binutils.symbols(tmp_path / "app.so")["entry"]
    recording = sampled(tmp_path / "app.so", {address: 1}).write(tmp_path / "perf.data")
    inner, *outer = max(chains(cperf.load(recording).function("entry")), key=len)
    assert "wrapping_mul" in inner[0]
    assert outer[0][0].startswith("app::cube")
    assert [place for _, *place in outer] == [["app.rs", 1], ["app.rs", 2]]


def test_none_without_debug_information(tmp_path):
    assert chains(load_main(build(tmp_path / "program", "inlined.c", "-g0"))) == []


def test_rebuilt_after_load(tmp_path, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "cache"))
    program = build(tmp_path / "program", "inlined.c")
    first, second = load_main(program), load_main(program)
    cached = copy_to(id_path(tmp_path / "cache", program, "/elf"), program)
    build_impostor(program)
    assert CHAIN in chains(first)
    cached.unlink()
    with pytest.warns(cperf.ProfileWarning, match="no source lines .* has changed"):
        assert chains(second) == []
