"""importPerf finds the hot functions, whatever the shapes of their symbols and frames."""

import gc
import re
import sys

import pytest

import cperf
from support import binutils
from support import writer as w
from support.assembled import FILLER, assemble, assert_whole, framed, function, imported, periods
from support.sampled import BASE, blind, sampled
from support.tools import need, run, script

TOTAL = 100_000
COLD = "".join(function(f"cold{number}") for number in range(8))
AARCH64 = "aarch64-linux-gnu"


def thinly(library, places, *, events=None):
    """`places` is {(symbol, offset): period}, of TOTAL. Each cold function gets 0.4% too."""
    symbols = binutils.symbols(library)
    places = {**{(name, 0): 400 for name in symbols if name.startswith("cold")}, **places}
    recording = w.Recording(*events or []).map_binary(library, base=BASE)
    for (name, offset), period in places.items():
        recording.sample(BASE + symbols[name] + offset, period=period)
    return recording.sample(1, period=TOTAL - sum(places.values()))


def edit_section(library, name, edit):
    copy = library.with_name("section")
    run("objcopy", "-Obinary", f"-j{name}", library, copy)
    library.write_bytes(library.read_bytes().replace(copy.read_bytes(), edit(copy.read_bytes())))


def tools_of(runs):
    return sorted(words[0].rpartition("/")[2] for words in runs)


@pytest.fixture
def data(tmp_path):
    return tmp_path / "perf.data"


@pytest.mark.parametrize("options", [["-shared"], ["-static", "-Wl,-e0,--no-eh-frame-hdr"]])
@pytest.mark.parametrize("period", [499, 500, 501])
def test_around_half_a_percent(tmp_path, data, options, period):
    library = assemble(tmp_path / "lib", function("edge") + COLD, *options)
    places = {("edge", 0): 200, ("edge", 7): 200, ("edge", 15): period - 400}
    functions, runs, _ = imported(thinly(library, places).write(data))
    assert periods(functions) == ({"edge": 501} if period > 500 else {})
    assert tools_of(runs) == (["nm", "objdump"] if period > 500 else [])


SHAPES = {
    "several frames": function("hot", framed() * 3),
    "a frame at the start only": function("hot", framed() + FILLER * 2),
    "a frame at the end only": function("hot", FILLER * 2 + framed()),
    "no frame": function("hot", FILLER * 3),
    "inside a frame": framed(function("a", FILLER) + function("hot", FILLER * 3) + FILLER),
    "at the start of a frame": framed(function("hot", FILLER * 3) + function("z", FILLER)),
    "a small alias": function("hot", ".type h, %function\nh:\n.size h, 1\n" + framed() * 3),
}


@pytest.mark.parametrize("period", [200, 20_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_symbol_that_is_not_one_frame(tmp_path, data, shape, period):
    """With the lower period, each third is cold by itself."""
    library = assemble(tmp_path / "lib", function("first") + SHAPES[shape] + COLD)
    places = {("hot", offset): period for offset in (1, 17, 47)}
    functions, _, _ = imported(thinly(library, places).write(data))
    assert periods(functions) == {"hot": 3 * period}
    assert_whole(functions["hot"], library, "hot")


@pytest.mark.parametrize("body", [framed(FILLER * 3), FILLER * 3])
def test_a_symbol_without_a_size(tmp_path, data, body):
    library = assemble(tmp_path / "lib", function("a") + function("hot", body, sized=False) + COLD)
    places = {("hot", offset): 200 for offset in (1, 17, 47)}
    functions, _, _ = imported(thinly(library, places).write(data))
    assert periods(functions) == {"hot": 600}
    assert len(functions["hot"]["data"]) == 48


def test_an_empty_frame_ends_no_function(tmp_path, data):
    """The linker drops empty frames, so this one is emptied afterwards."""
    body = FILLER + framed("nop\n" * 0x123)
    library = assemble(tmp_path / "lib", function("a") + function("hot", body, sized=False) + COLD)
    edit_section(library, ".eh_frame", lambda frames: frames.replace(b"\x23\1\0\0", bytes(4)))
    functions, _, _ = imported(thinly(library, {("hot", 1): 300, ("hot", 17): 300}).write(data))
    assert periods(functions) == {"hot": 600}


def test_a_debug_file_has_the_symbol_that_spans_frames(tmp_path, data):
    library = assemble(tmp_path / "lib", ".hidden hot\n" + SHAPES["several frames"] + COLD)
    recording = thinly(library, {("hot", offset): 200 for offset in (1, 17, 47)})
    run("objcopy", "--only-keep-debug", library, tmp_path / "lib.debug")
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={tmp_path}/lib.debug", library)
    assert periods(imported(recording.write(data))[0]) == {"hot": 600}


def test_a_hot_stub(tmp_path, data):
    library = assemble(tmp_path / "lib", function("a", "call far@PLT\ncall near@PLT") + COLD)
    stubs = {name: at for at, name in binutils.plt_stubs(library).items()}
    recording = thinly(library, {}).sample(BASE + stubs["far@plt"], period=600)
    recording.sample(BASE + stubs["near@plt"], period=100)
    assert periods(imported(recording.write(data))[0]) == {"far@plt": 600}


def test_a_rare_event_makes_a_function_hot(tmp_path, data):
    library = assemble(tmp_path / "lib", COLD)
    recording = thinly(library, {}, events=[w.Event("cycles"), w.Event("faults")])
    recording.sample(BASE + binutils.symbols(library)["cold3"], event=1)
    functions, runs, _ = imported(recording.sample(1, event=1, period=150).write(data))
    assert functions.keys() == {"cold3"}
    assert functions["cold3"]["counters"] == {"cycles": 400, "faults": 1}
    assert tools_of(runs) == ["nm", "objdump"]


DAMAGE = {
    "version": lambda header: b"\xff" + header[1:],
    "huge count": lambda header: header[:8] + b"\xff" * 4 + header[12:],
    "low count": lambda header: header[:8] + b"\1\0\0\0" + header[12:],
    "zeros": lambda header: header[:12] + bytes(len(header) - 12),
    "reversed": lambda header: header[:12] + b"".join(re.findall(b"(?s).{8}", header[12:])[::-1]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_of_frames(tmp_path, data, damage):
    library = assemble(tmp_path / "lib", function("hot") + COLD)
    edit_section(library, ".eh_frame_hdr", DAMAGE[damage])
    functions, _, _ = imported(thinly(library, {("hot", 0): 300, ("hot", 9): 300}).write(data))
    assert periods(functions) == {"hot": 600}
    assert_whole(functions["hot"], library, "hot")


def together(data, libraries):
    """Each library has one hot function, with its own name."""
    recording = w.Recording()
    for number, library in enumerate(libraries, 1):
        recording.map_binary(library, base=number * BASE)
        recording.sample(number * BASE + binutils.symbols(library)[library.name], period=number)
    return recording.write(data)


@pytest.mark.parametrize("objdump", ["objdump", "llvm-objdump"])
def test_binaries_with_the_same_addresses(tmp_path, data, objdump):
    need(objdump)
    libraries = []
    for number in range(4):
        body = f"mov ${number}, %eax\ncall own{number}\n" + "nop\n" * number + "jmp . - 5"
        text = function(f"f{number}", framed(body)) + f"own{number}: ret\n.size own{number}, 1"
        libraries.append(assemble(tmp_path / f"f{number}", text))
    assert len({binutils.symbols(library)[library.name] for library in libraries}) == 1
    functions, runs, _ = imported(together(data, libraries), objdump=objdump)
    assert tools_of(runs).count(objdump) < len(libraries)
    for library in libraries:
        assert_whole(functions[library.name], library, library.name, objdump)


@pytest.mark.parametrize("step", [1, -1])
def test_mixed_architectures_and_a_literal_pool(tmp_path, data, step):
    pool = framed("ldr x0, =0xd503201fd503201f\nret\n.ltorg")
    x86 = framed("inc %eax\n.byte 0x48\nnop\nret")
    cross = {"compiler": f"{AARCH64}-gcc"}
    libraries = {
        assemble(tmp_path / "wide", function("wide", x86)): "",
        assemble(tmp_path / "narrow", function("narrow", x86), "-shared", "-m32"): "",
        assemble(tmp_path / "plain", function("plain"), **cross): f"{AARCH64}-",
        assemble(tmp_path / "pool", function("pool", pool), **cross): f"{AARCH64}-",
    }
    functions, _, _ = imported(together(data, list(libraries)[::step]))
    assert ".word" in functions["pool"]["data"][-1][2]
    for library, prefix in libraries.items():
        name = library.name
        assert_whole(functions[name], library, name, f"{prefix}objdump", f"{prefix}nm")


def test_a_named_nm_is_asked_even_about_cold_code(tmp_path, data):
    library = assemble(tmp_path / "lib", COLD)
    nm = script(tmp_path / "nm", f"echo {binutils.symbols(library)['cold0']:016x} 0020 T both")
    assert periods(imported(thinly(library, {}).write(data), nm=str(nm))[0]) == {"both": 800}


def test_an_objdump_that_fails_on_a_slice(tmp_path, data, three_to_one):
    sampled(three_to_one).write(data)
    functions, _, _ = imported(data, objdump=str(blind(tmp_path / "blind", "objdump")))
    assert_whole(functions["heavy"], three_to_one, "heavy")
    with pytest.raises(cperf.ToolError, match=r"cannot disassemble .*three_to_one.*: no luck"):
        cperf.importPerf(data, objdump=script(tmp_path / "bad", "echo no luck >&2; exit 1"))


def test_a_binary_that_is_replaced_while_nm_reads_it(tmp_path, data):
    library = assemble(tmp_path / "lib", function("hot"))
    other = assemble(tmp_path / "other", function("wrong"))
    nm = script(tmp_path / "nm", f'mv {other} {library}; exec nm "$@"')
    with pytest.warns(cperf.ProfileWarning, match="changed while it was being read"):
        assert cperf.importPerf(sampled(library, {"hot": 1}).write(data), nm)["functions"] == {}


@pytest.mark.parametrize("line", ["nop", "movabs $0x1122334455667788, %rax"])
def test_long_listings_share_no_rows_and_leak_none(tmp_path, data, line):
    body = framed(f"{line}\n" * 6000 + "".join(f"mov ${n}, %al\n" for n in range(100)))
    library = assemble(tmp_path / "lib", function("a", body) + function("b", body))
    sampled(library, {"a": 2, "b": 1}).write(data)
    functions, _, _ = imported(data)
    assert_whole(functions["b"], library, "b")
    rows = functions["a"]["data"] + functions["b"]["data"]
    assert [row[0] for row in rows if row[0]] == [{"cpu-clock": 2}, {"cpu-clock": 1}]
    assert len({id(part) for row in rows for part in (row, row[0])}) == 2 * len(rows)

    def blocks_after_a_run():
        cperf.importPerf(data)
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after_a_run()
    assert max(blocks_after_a_run() for _ in range(3)) - before < 50


def test_names_that_differ_only_in_bytes_that_are_no_text(tmp_path, data):
    names = [b"f\xff", b"f\xfe", b"f\\xff", b"f\xef\xbf\xbd", b"g"]
    library = assemble(tmp_path / "lib", "".join(function(f"name_{n}_") for n in range(5)))
    recording = sampled(library, {f"name_{n}_": 5 - n for n in range(5)})
    contents = library.read_bytes()
    for number, name in enumerate(names):
        contents = contents.replace(b"name_%d_" % number, name.ljust(7, b"\0"))
    library.write_bytes(contents)
    functions = cperf.importPerf(recording.write(data))["functions"]
    assert sorted(periods(functions).values()) == [1, 2, 3, 4, 5]
