"""Listings of real recordings have perf's counts and objdump's text, by any tool and any route."""

import os
import sys

import pytest

import cperf
from cperf.model.parts import prepare_listings
from support import binutils
from support.checks import (
    assert_like_perf,
    assert_objdumps_text,
    listing,
    record_user,
    rows_of,
)
from support.sampled import blind, build_text, only_on_path, sampled, spy
from support.tools import build, need

WORK = "for i in range(60000): sorted(str(i * 7.5).split('.'), key=lambda part: {part: i}[part])"
TOOLS = [("nm", "objdump"), ("llvm-nm", "llvm-objdump")]


@pytest.fixture(scope="module", params=["C", "CPython"])
def recorded(request, tmp_path_factory, three_to_one):
    """A recording, and the path of its hottest binary."""
    command = [three_to_one, 40] if request.param == "C" else [sys.executable, "-Sc", WORK]
    path = record_user(tmp_path_factory.mktemp("listings"), *command)
    return path, cperf.load(path).binaries[0].path


@pytest.mark.parametrize(("nm", "objdump"), TOOLS)
def test_counts_and_text(recorded, nm, objdump):
    recording, binary = recorded
    need(nm), need(objdump)
    profile = cperf.load(recording, nm=nm, objdump=objdump)
    assert_like_perf(profile, recording, binary)
    functions = [f for f in profile.functions if f.binary.path == binary and f.size]
    assert_objdumps_text(rows_of(functions), binary, objdump)

    imported = cperf.importPerf(recording, nm, objdump)["functions"].values()
    hot = [function for function in profile.hot_functions() if function.size]
    assert [function["data"] for function in imported] == [
        [[each.period, each.address, each.text] for each in function.instructions]
        for function in hot
    ]


@pytest.mark.parametrize("objdump", ["objdump", "llvm-objdump"])
def test_direct_runs_give_what_slices_give(tmp_path, recorded, objdump):
    recording, binary = recorded
    log = tmp_path / "log"
    wrapper = blind(tmp_path / "blind", spy(tmp_path / "spy", objdump, log))
    direct, sliced = (
        [f for f in cperf.load(recording, objdump=tool).functions if f.binary.path == binary][:5]
        for tool in (wrapper, need(objdump))
    )
    assert list(map(listing, direct)) == list(map(listing, sliced))
    assert f"--start-address={direct[0].address:#x}" in log.read_text()


@pytest.mark.parametrize("objdump", ["objdump", "llvm-objdump"])
def test_labels_of_calls_jumps_and_data(tmp_path, objdump):
    text = """
        #include <stdio.h>
        double table[4];
        __attribute__((noinline)) static double helper(double x) { return x * x + table[2]; }
        int main(int argc, char **argv)
        {
            while (helper(argc--) > 1)
                puts(argv[argc]);
        }
    """
    fused = ["-mfma"] if os.uname().machine == "x86_64" else []  # LLVM adds a comment to these.
    program = build_text(tmp_path / "program", text, *fused)
    recording = sampled(program, {"main": 1, "helper": 1}).write(tmp_path / "perf.data")
    rows = rows_of(cperf.load(recording, objdump=need(objdump)).functions)
    assert_objdumps_text(rows, program, objdump)
    texts = "\n".join(text for _, text in rows)
    for label in "<helper>", "<puts@plt>", "<main+0x":
        assert label in texts
    plain = "\n".join(binutils.disassembly(program, objdump).values())
    assert ("<table+0x10>" in texts) == ("<table+0x10>" in plain)


def test_one_objdump_run_lists_a_small_program(tmp_path, three_to_one):
    log = tmp_path / "log"
    recording = sampled(three_to_one).write(tmp_path / "perf.data")
    imported = cperf.importPerf(recording, objdump=spy(tmp_path / "spy", "objdump", log))
    assert list(imported["functions"]) == ["heavy", "light"]
    assert len(log.read_text().splitlines()) == 1


def test_llvm_alone_is_enough(tmp_path, monkeypatch, three_to_one):
    recording = sampled(three_to_one).write(tmp_path / "perf.data")
    expected = cperf.importPerf(recording, need("llvm-nm"), need("llvm-objdump"))
    only_on_path(tmp_path / "bin", monkeypatch, "llvm-nm", "llvm-objdump")
    assert cperf.importPerf(recording) == expected != {}


def test_more_functions_than_fit_one_slice(tmp_path):
    source = tmp_path / "many.s"
    source.write_text("".join(f"f{n}: nop; nop; .size f{n}, . - f{n}\n" for n in range(1200)))
    library = build(tmp_path / "many.so", source, "-shared", "-Wl,-z,noexecstack")
    places = {address: 1 for name, address in binutils.symbols(library).items() if name[0] == "f"}
    profile = cperf.load(sampled(library, places).write(tmp_path / "perf.data"))
    prepare_listings(profile.functions)
    assert len(profile.functions) >= 1200
    assert_objdumps_text(rows_of(profile.functions), library)
