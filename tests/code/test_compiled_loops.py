"""The loops of tests/programs/loops.c, as compilers really make them."""

import re

import pytest

from cperf.code.architectures import FAMILIES
from cperf.code.instructions import architecture_of
from cperf.code.loops import find_loops
from support.code import inline_chains, listings, loops_of, source_loops
from support.tools import PROGRAMS, build, run

SOURCE = PROGRAMS / "loops.c"
X86, ARM, RISCV = "x86_64-linux-gnu", "arm-linux-gnueabihf", "riscv64-linux-gnu"
AARCH64, POWER, S390 = "aarch64-linux-gnu", "powerpc64le-linux-gnu", "s390x-linux-gnu"
CALLEES = "step", "note", "give_up", "abort"
FAMILY = {
    X86: "x86",
    "i686-linux-gnu": "x86",
    AARCH64: "aarch64",
    ARM: "arm",
    RISCV: "riscv",
    POWER: "ppc",
    S390: "s390",
}


def marked_loops():
    """{function: {(line, depth)}}"""
    marked = {}
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1):
        if function := re.match(r"(?:KEEP|static).*? (\w+)\((?!\()", line):
            marked[function[1]] = current = set()
        elif depth := re.search(r"/\* LOOP (\d)", line):
            current.add((number, int(depth[1])))
    marked["inlined_twice"] = marked.pop("mix_all")
    for name in "mix", "two_entries", "threaded":
        del marked[name]
    return marked


def compiled(folder, triple, compiler, *options):
    command = [f"{triple}-gcc"]
    if compiler == "clang":
        # This linker can't relax what clang makes for RISC-V.
        command = ["clang", f"--target={triple}", *(["-mno-relax"] if triple == RISCV else [])]
    run(*command, "-gdwarf-4", "-fPIC", *options, "-c", SOURCE, "-o", folder / "loops.o")
    return build(
        folder / "loops.so", "-shared", "-nostdlib", folder / "loops.o", compiler=f"{triple}-gcc"
    )


def depth_of(loop):
    return 1 + depth_of(loop.parent) if loop.parent else 1


def assert_marked(loops):
    marked = marked_loops()
    assert {n: {(loop.key[1], depth_of(loop)) for loop in loops[n]} for n in marked} == marked


def calls_in(loops):
    return sum(len(loop.calls) for loop in loops)


@pytest.mark.parametrize("level", ["-O1", "-O2", "-O3"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("triple", FAMILY)
def test_known_loops(tmp_path, triple, compiler, level):
    binary = compiled(tmp_path, triple, compiler, level)
    by_gnu, by_llvm = listings(binary, f"{triple}-objdump"), listings(binary, "llvm-objdump")
    chains = inline_chains(binary, {**by_gnu, **{(name,): v for name, v in by_llvm.items()}})
    marked = marked_loops()
    for functions in by_gnu, by_llvm:
        loops = {}
        for name in *marked, "two_entries", "threaded":
            addresses, texts = functions[name]
            assert architecture_of(None, texts) is FAMILIES[FAMILY[triple]], name
            loops[name] = find_loops(
                addresses, texts, FAMILY[triple], [*map(chains.get, addresses)]
            )
        assert_marked(loops)

        (both,) = source_loops(loops["inlined_twice"])
        assert {tuple(frame.function for frame in loop.source) for loop in both} == {
            ("mix_all", "inlined_twice")
        }
        assert len({loop.source[1].line for loop in both}) == 2
        assert calls_in(loops["switch_in_loop"]) == 9
        assert calls_in(loops["many_ways_round"]) == 1
        assert [len(loop.calls) for loop in loops["two_entries"]] == [2]
        (interpreter,) = loops["threaded"]
        assert len(interpreter.calls) == (3 if triple == ARM else 2)  # ARM calls to divide.
        assert all(loop.divisions and not loop.vector_bits for loop in loops["scalar_floats"])


@pytest.mark.parametrize(
    ("triple", "compiler", "options", "bits"),
    [
        (X86, "gcc", "-fno-tree-vectorize", 0),
        (X86, "gcc", "", 128),
        (X86, "gcc", "-mavx2", 256),
        (X86, "clang", "-mavx2", 256),
        (X86, "gcc", "-mavx512f -mprefer-vector-width=512", 512),
        (AARCH64, "gcc", "", 128),
        (AARCH64, "clang", "", 128),
        (AARCH64, "gcc", "-march=armv8-a+sve", 128),
        (ARM, "gcc", "-mfpu=neon", 128),
        (ARM, "gcc", "-mfpu=neon -marm", 128),
        (ARM, "gcc", "-mfpu=neon -mvectorize-with-neon-double", 64),
        (POWER, "gcc", "", 128),
        (POWER, "clang", "-mcpu=power9", 128),
        (S390, "gcc", "-march=z14", 128),
    ],
)
def test_vector_width(tmp_path, triple, compiler, options, bits):
    binary = compiled(tmp_path, triple, compiler, "-O3", *options.split())
    loops = loops_of(binary, f"{triple}-objdump")
    for name in "add", "may_overlap":
        (group,) = source_loops(loops[name])
        assert max(loop.vector_bits for loop in group) == bits
    assert {loop.vector_bits for loop in loops["scalar_floats"]} == {0}
    assert_marked(loops)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("triple", [AARCH64, S390])
def test_small_code_at_a_fixed_address(tmp_path, triple, compiler):
    """Here compilers share the calls that never return, and tables of cases hold addresses."""
    options = "-Os", "-fno-pic", "-c", SOURCE, "-gdwarf-4", "-o", tmp_path / "loops.o"
    run(*([f"{triple}-gcc"] if compiler == "gcc" else ["clang", f"--target={triple}"]), *options)
    stubs = [f"--defsym={name}={n << 8}" for n, name in enumerate(CALLEES, 1)]
    run(f"{triple}-ld", *stubs, "-e", "add", tmp_path / "loops.o", "-o", tmp_path / "loops")
    assert_marked(loops_of(tmp_path / "loops", f"{triple}-objdump"))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_code_at_a_fixed_address_and_without_lines(tmp_path, compiler):
    options = "-fno-pie", "-no-pie", "-nostdlib", "-Wl,--unresolved-symbols=ignore-all,-e,add"
    functions = listings(build(tmp_path / "loops", "loops.c", *options, compiler=compiler))
    assert find_loops(*functions["two_switches"]) == []
    assert [len(loop.calls) for loop in find_loops(*functions["switch_in_loop"])] == [9]
    assert [len(loop.calls) for loop in find_loops(*functions["threaded"])] == [2]
    loops = find_loops(*functions["nested"])
    assert max(map(depth_of, loops)) == 3
    assert [loop.source for loop in loops] == [None] * len(loops)
    assert len(source_loops(loops)) == len(loops)
