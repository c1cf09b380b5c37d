"""Go programs that have nothing but Go's own table."""

import os
import re

import pytest

import cperf
from support import binutils
from support.chains import chains
from support.checks import assert_objdumps_text, counts, record_user, rows_of, total
from support.name_seeds import GO_RELEASES, GO_TABLE
from support.sampled import copy_to, load_with_warning, sampled
from support.tools import PROGRAMS, build, run

SOURCE = PROGRAMS / "inlined.go"
CHAIN = [
    (found[1], "inlined.go", number)
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if (found := re.search(r"// in (\S+)", line))
]


def build_go(output, *options):
    run("go", "build", "-o", output, *options, SOURCE, env={**os.environ, "GOTOOLCHAIN": "local"})
    return output


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """With a symbol table to check the names by, and no DWARF."""
    return build_go(tmp_path_factory.mktemp("go") / "whole", "-ldflags=-w")


@pytest.fixture
def stripped(tmp_path, whole):
    run("strip", "-o", tmp_path / "stripped", whole)
    return tmp_path / "stripped"


def functions_of(program):
    """{address: (size, name)} of those that Go compiled, with their padding."""
    marks = binutils.symbols(program)
    return {
        address: (size, name)
        for address, size, letter, name in binutils.symbol_rows(program)
        if letter in "tT" and size and marks["runtime.text"] <= address < marks["runtime.etext"]
    }


def load_at(program, addresses):
    recording = sampled(program, dict.fromkeys(addresses, 1), with_id=False)
    return cperf.load(recording.write(program.with_name("perf.data")))


def test_release_build(tmp_path, whole):
    program = build_go(tmp_path / "program", "-ldflags=-s -w")
    profile = cperf.load(record_user(tmp_path, program))
    grind = profile.functions[0]
    assert (grind.name, grind.kind, grind.binary.problem) == ("main.grind", "symbol", None)
    assert total(grind) > total(profile) / 2
    assert CHAIN in chains(grind)
    assert_objdumps_text(rows_of([grind]), whole)


def test_every_function_is_as_go_says(whole, stripped):
    expected = functions_of(whole)
    assert len(expected) > 500
    places = [a + offset for a, (size, _) in expected.items() for offset in range(0, size, 97)]
    profile = load_at(stripped, places)
    named = [f for f in profile.functions if f.kind == "symbol"]
    assert {f.address for f in named} == set(expected)
    assert all(0 <= expected[f.address][0] - f.size < 64 for f in named)

    found = {
        address: (function.name, f"{source.file}:{source.line}")
        for address, function, source in zip(
            profile.tables["locations"]["address"],
            profile.location_functions(),
            profile.location_sources(),
            strict=True,
        )
        if source
    }
    assert len(found) > 0.95 * len(places)
    lines = run("go", "tool", "addr2line", whole, input="".join(f"{a:x}\n" for a in found))
    lines = lines.splitlines()
    assert list(found.values()) == list(zip(lines[::2], lines[1::2], strict=True))


def test_lines_of_a_program_with_symbols_and_no_dwarf(tmp_path, whole):
    profile = load_at(copy_to(tmp_path / "whole", whole), [binutils.symbols(whole)["main.grind"]])
    assert CHAIN in chains(profile.function("main.grind"))


@pytest.mark.parametrize("offset", [0, 8, 40], ids=["magic", "count", "part"])
def test_damaged_table_gives_no_names(whole, stripped, offset):
    data = bytearray(stripped.read_bytes())
    start = int(re.search(r"\.gopclntab +\w+ +\w+ (\w+)", run("readelf", "-SW", stripped))[1], 16)
    data[start + offset] ^= 4
    data[start + offset + 2] ^= 0x70
    stripped.write_bytes(data)
    recording = sampled(stripped, {"main.grind": 1}, names=whole, with_id=False)
    path = recording.write(stripped.with_name("perf.data"))
    assert counts(load_with_warning(path, "its Go table is damaged")) == {"[unknown]": 1}


@pytest.mark.parametrize("release", [*GO_RELEASES, "unknown"])
def test_each_layout_of_the_runtime_s_data(tmp_path, release):
    """A machine has one release of Go, so these tables are written out."""
    layout = GO_RELEASES.get(release, {**GO_RELEASES["1.27"], "gap": 18})
    (tmp_path / "go.s").write_text(GO_TABLE.format(word="quad", size=8, **layout))
    library = build(tmp_path / "go", tmp_path / "go.s", "-g0", "-shared", "-nostdlib")
    text = binutils.symbols(library)["text"]
    run("strip", library)
    profile = load_at(library, [text + 1, text + 5])
    assert counts(profile) == {"f": 2}
    found = [
        s and [(f.function, f.line) for f in s.inline_chain] for s in profile.location_sources()
    ]
    assert found == [[("f", 9)], [("inner", 10), ("f", 9)] if release in GO_RELEASES else None]
