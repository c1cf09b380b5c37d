"""Instruction.source: file, line and inline chain."""

import os
import shutil

import pytest

import cperf
from support import binutils
from support.checks import record_and_check, total
from support.sampled import (
    build_impostor,
    build_text,
    copy_to,
    id_path,
    only_on_path,
    sampled,
    spy,
)
from support.tools import PROGRAMS, build, need, script

LINES = (PROGRAMS / "inlined.c").read_text().splitlines()
CHAIN = [
    (name, "inlined.c", next(n for n, line in enumerate(LINES, 1) if f"/* in {name} */" in line))
    for name in ("step", "churn", "main")
]


def chains(function):
    sources = [each.source for each in function.instructions if each.source]
    return [
        [
            (frame.function, os.path.basename(frame.file), frame.line)
            for frame in source.inline_chain
        ]
        for source in sources
    ]


def load_main(program, **options):
    address = next(at & ~1 for at, *_, name in binutils.symbol_rows(program) if name == "main")
    recording = sampled(program, {address: 1}).write(program.with_name("perf.data"))
    return cperf.load(recording, **options).function("main")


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
        "gcc -gz",
        "gcc -flto",
        "gcc -Wl,--compress-debug-sections=zstd",
        "clang -gdwarf-5",
        "aarch64-linux-gnu-gcc",
        "arm-linux-gnueabihf-gcc",
        "riscv64-linux-gnu-gcc",
        "s390x-linux-gnu-gcc",
    ],
)
def test_compilers_and_architectures(tmp_path, command):
    need("llvm-addr2line")
    compiler, *options = command.split()
    assert CHAIN in chains(
        load_main(build(tmp_path / "program", "inlined.c", *options, compiler=compiler))
    )


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_every_chain_of_templates_in_dwarf_5(tmp_path, compiler):
    """Whatever was inlined into main, from whichever header, ends in main's one line."""
    need("llvm-addr2line")
    text = """#include <algorithm>
        int main(int n, char **words) { std::sort(words, words + n); return **words; }
    """
    program = build_text(tmp_path / "sort", text, "-gdwarf-5", suffix=".cpp", compiler=compiler)
    found = chains(load_main(program))
    assert {chain[-1] for chain in found} == {("main", "sort.cpp", 2)}
    names = {name for chain in found for name, _, _ in chain}
    assert any("std::sort<char**>(char**, char**)" in name for name in names), names


def test_binutils_alone_is_enough(tmp_path, monkeypatch):
    program = build(tmp_path / "program", "inlined.c", "-gdwarf-4")
    only_on_path(tmp_path / "bin", monkeypatch, "nm", "objdump", "addr2line", "readelf")
    assert CHAIN in chains(load_main(program))


def test_one_run_for_each_binary_and_only_when_asked(tmp_path, monkeypatch, three_to_one):
    other, log = build_impostor(tmp_path / "other"), tmp_path / "log"
    recording = sampled(three_to_one).map_binary(other).sample(binutils.symbols(other)["wrong"])
    path = recording.write(tmp_path / "perf.data")
    stand_in = spy(tmp_path / "addr2line", "addr2line", log)
    shutil.copy(stand_in, only_on_path(tmp_path / "bin", monkeypatch, "nm", "objdump"))
    cperf.importPerf(path)
    instructions = [each for f in cperf.load(path).functions for each in f.instructions]
    assert not log.exists()
    assert all(each.source for each in instructions)
    assert [line.split()[-1] for line in log.read_text().splitlines()] == [
        str(three_to_one),
        str(other),
    ]


def test_none_without_debug_information(tmp_path):
    assert chains(load_main(build(tmp_path / "program", "inlined.c", "-g0"))) == []


@pytest.mark.parametrize(
    ("body", "cause"),
    [(None, "addr2line: it is not on PATH"), ("exit 2", "status 2"), ("true", "no answer")],
)
def test_addr2line_is_missing_or_fails(tmp_path, monkeypatch, body, cause):
    program = build(tmp_path / "program", "inlined.c")
    folder = only_on_path(tmp_path / "bin", monkeypatch, "nm", "objdump", "readelf")
    if body:
        script(folder / "addr2line", body)
    with pytest.raises(cperf.ToolError, match=cause):
        chains(load_main(program))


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
