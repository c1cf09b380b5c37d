"""Binaries of other architectures, under a root."""

import functools
import platform
import re

import pytest

import cperf
from cperf.model.parts import prepare_listings
from support import binutils
from support.checks import assert_objdumps_text, counts, listing, rows_of, without_label
from support.sampled import blind, build_text, only_on_path, sampled, spy
from support.tools import build, need, run

ARM, POWER, RISCV = "arm-linux-gnueabihf", "powerpc64le-linux-gnu", "riscv64-linux-gnu"
MACHINES = {
    "aarch64-linux-gnu": "aarch64",
    ARM: "armv7l",
    RISCV: "riscv64",
    POWER: "ppc64le",
    "s390x-linux-gnu": "s390x",
    "i686-linux-gnu": "i686",
}


def default_objdump(triple):
    """An x86-64 host's own objdump serves for i386."""
    is_native = (platform.machine(), MACHINES[triple]) == ("x86_64", "i686")
    return "objdump" if is_native else f"{triple}-objdump"


@pytest.fixture(scope="module")
def libc_user(tmp_path_factory):
    @functools.cache
    def libc_user(triple, *options):
        program = tmp_path_factory.mktemp(triple) / "program"
        return build(program, "much_of_libc.c", "-lm", *options, compiler=f"{triple}-gcc")

    return libc_user


def functions_of(program, triple):
    """{address: name}. In an ARM symbol, the low bit says Thumb."""
    rows = binutils.symbol_rows(program, f"{triple}-nm")
    return {
        at & ~int(triple == ARM): name for at, size, kind, name in rows if size and kind in "TtW"
    }


@pytest.fixture
def load(tmp_path):
    def load(program, triple, addresses, **options):
        places = dict.fromkeys(addresses, 1)
        recording = sampled(program, places, path=f"/{program.name}", arch=MACHINES[triple])
        profile = cperf.load(recording.write(tmp_path / "data"), root=program.parent, **options)
        prepare_listings(profile.functions)
        return profile

    return load


def is_cut_off_data(ours, plain):
    """A run over the whole file reads on past a function's last bytes."""
    return ours.split()[0] in (".short", ".byte") and plain.split()[0] == ".long"


def has_stale_note(ours, plain):
    """In a run over the whole file, RISC-V's notes use values from the functions before."""
    return "#" not in ours and ours == plain.partition(" #")[0]


@pytest.mark.parametrize("triple", MACHINES)
def test_slices_give_the_cross_objdumps_text_for_a_static_libc(load, libc_user, triple):
    program = libc_user(triple, "-static")
    functions = functions_of(program, triple)
    profile = load(program, triple, functions)
    assert {function.address for function in profile.functions} == set(functions)
    rows = rows_of(profile.functions)
    assert len(rows) > 50000
    excuse = has_stale_note if triple == RISCV else is_cut_off_data
    assert_objdumps_text(rows, program, default_objdump(triple), f"{triple}-nm", excuse)


@pytest.mark.parametrize("triple", MACHINES)
def test_slices_are_used_and_direct_runs_agree(tmp_path, load, libc_user, triple):
    program, log = libc_user(triple, "-static"), tmp_path / "log"
    addresses = sorted(functions_of(program, triple))[::120]
    objdump = spy(tmp_path / "spy", f"{triple}-objdump", log)
    sliced = load(program, triple, addresses, objdump=objdump)
    assert "--start-address" not in log.read_text()
    direct = load(program, triple, addresses, objdump=blind(tmp_path / "blind", objdump))
    assert list(map(listing, direct.functions)) == list(map(listing, sliced.functions))


@pytest.mark.parametrize("triple", MACHINES)
def test_plt_names(load, libc_user, triple):
    program = libc_user(triple)
    if triple == POWER:  # Its stubs have symbols. What objdump calls name@plt runs only once.
        symbols = binutils.symbols(program, f"{triple}-nm").items()
        found = [(at, re.search(r"\.plt_call\.(\w+)", name)) for name, at in symbols]
        stubs = {at: f"{match[1]}@plt" for at, match in found if match}
    else:
        stubs = binutils.plt_stubs(program, f"{triple}-objdump")
    profile = load(program, triple, [*stubs, *functions_of(program, triple)])
    assert {f.address: f.name for f in profile.functions}.items() >= stubs.items()
    assert any(t.endswith(" <regcomp@plt>") for _, t in rows_of([profile.function("main")]))
    excuse = has_stale_note if triple == RISCV else is_cut_off_data
    tools = default_objdump(triple), f"{triple}-nm"
    assert_objdumps_text(rows_of(profile.functions), program, *tools, excuse)


@pytest.mark.parametrize("triple", MACHINES)
def test_llvm_stands_in_for_missing_cross_tools(tmp_path, monkeypatch, load, libc_user, triple):
    program = libc_user(triple)
    (main,) = (at for at, name in functions_of(program, triple).items() if name == "main")
    plain = binutils.disassembly(program, "llvm-objdump")
    only_on_path(tmp_path / "bin", monkeypatch, "llvm-nm", "llvm-objdump", "readelf")
    rows = rows_of([load(program, triple, [main]).function("main")])
    assert [without_label(text) for _, text in rows] == [without_label(plain[a]) for a, _ in rows]


MIXED = """
    __attribute__((target("arm"))) int in_arm(int x) { return x * 0x12345679 + (int)&in_arm; }
    __attribute__((target("thumb"))) int in_thumb(int x) { return x ? in_arm(x) : (int)&in_thumb; }
    __attribute__((target("arm"))) int arm_again(int x) { return in_thumb(x) + 1; }
"""


@pytest.mark.parametrize("stripped", [False, True])
def test_arm_thumb_and_data_in_one_file(tmp_path, load, stripped):
    library = build_text(tmp_path / "lib.so", MIXED, "-shared", "-fPIC", compiler=f"{ARM}-gcc")
    functions = functions_of(library, ARM)
    if stripped:
        run(f"{ARM}-strip", library)
    profile = load(library, ARM, functions)
    assert counts(profile) == {"in_arm": 1, "in_thumb": 1, "arm_again": 1}
    steps = {f.name: {each.address % 4 for each in f.instructions} for f in profile.functions}
    assert steps == {"in_arm": {0}, "in_thumb": {0, 2}, "arm_again": {0}}
    rows = rows_of(profile.functions)
    assert stripped or any(".word" in text for _, text in rows)
    assert_objdumps_text(rows, library, f"{ARM}-objdump", f"{ARM}-nm")


@pytest.mark.parametrize("triple", ["aarch64-linux-gnu", RISCV])
def test_data_in_code(tmp_path, load, triple):
    text = "f: nop; .word 0x13, 0xd503201f; nop; ret; .type f, %function; .size f, . - f\n"
    options = {"suffix": ".s", "compiler": f"{triple}-gcc"}
    library = build_text(tmp_path / "lib.so", text, "-shared", "-nostdlib", **options)
    rows = rows_of(load(library, triple, functions_of(library, triple)).functions)
    assert [text.split()[0] for _, text in rows] == ["nop", ".word", ".word", "nop", "ret"]
    assert_objdumps_text(rows, library, f"{triple}-objdump", f"{triple}-nm")


def test_riscv_text_does_not_depend_on_what_else_is_listed(tmp_path, load):
    text = "".join(
        f"{name}: {code}; ret; .size {name}, . - {name}\n"
        for name, code in (("first", "lui a1, 0x12"), ("second", "ld t0, 8(a1)"))
    )
    options = {"suffix": ".s", "compiler": f"{RISCV}-gcc"}
    library = build_text(tmp_path / "lib.so", text, "-shared", "-nostdlib", **options)
    second = load(library, RISCV, functions_of(library, RISCV)).function("second")
    assert second.instructions[0].text == "\tld\tt0,8(a1)"


def test_message_names_the_package(tmp_path, monkeypatch, load, libc_user):
    triple = "s390x-linux-gnu"
    program = libc_user(triple)
    functions = functions_of(program, triple)
    narrow = need(f"{ARM}-objdump")  # The host's own may be a multiarch build.
    (only_on_path(tmp_path / "bin", monkeypatch, "nm", "readelf") / "objdump").symlink_to(narrow)
    with pytest.raises(cperf.ToolError, match=f"package binutils-{triple}.*package llvm"):
        load(program, triple, functions)


def test_objdump_on_path_cannot_read_the_hosts_code(tmp_path, monkeypatch, three_to_one):
    recording = sampled(three_to_one).write(tmp_path / "perf.data")
    expected = cperf.importPerf(recording, objdump=need("llvm-objdump"))
    cross = need("s390x-linux-gnu-objdump")
    folder = only_on_path(tmp_path / "bin", monkeypatch, "nm", "llvm-objdump")
    (folder / "objdump").symlink_to(cross)
    assert cperf.importPerf(recording) == expected
