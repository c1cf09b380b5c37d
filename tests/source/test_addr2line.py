"""Where libdw is absent or can't read a file, addr2line serves."""

import pytest

from support.chains import load_main
from support.command import cperf_command, error_of
from support.sampled import only_on_path
from support.tools import build, run, script

HOT_LINE = "inlined.c:4 (in step, inlined at inlined.c:10, inlined.c:19)"


def annotating(program):
    load_main(program)
    return "annotate", program.with_name("perf.data"), "main", "--source"


def hide_library(name, folder, monkeypatch):
    (folder / name).touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))


@pytest.mark.parametrize("tool", ["addr2line", "llvm-addr2line"])
def test_without_libdw(tmp_path, monkeypatch, tool):
    command = annotating(build(tmp_path / "program", "inlined.c", "-gdwarf-4"))
    expected = cperf_command(*command).stdout
    only_on_path(tmp_path / "bin", monkeypatch, "nm", "objdump", tool)
    hide_library("libdw.so.1", tmp_path, monkeypatch)
    assert HOT_LINE in expected
    assert cperf_command(*command).stdout == expected


def test_zlib_will_do_without_libdeflate(tmp_path, monkeypatch):
    command = annotating(build(tmp_path / "program", "inlined.c", "-gz"))
    only_on_path(tmp_path / "bin", monkeypatch, "nm", "objdump")
    hide_library("libdeflate.so.0", tmp_path, monkeypatch)
    assert HOT_LINE in cperf_command(*command).stdout


@pytest.mark.parametrize(
    ("body", "cause"),
    [(None, "addr2line: it is not on PATH"), ("exit 2", "status 2"), ("true", "no answer")],
)
def test_addr2line_is_missing_or_fails_too(tmp_path, monkeypatch, body, cause):
    command = annotating(build(tmp_path / "program", "inlined.c"))
    folder = only_on_path(tmp_path / "bin", monkeypatch, "nm", "objdump")
    hide_library("libdw.so.1", tmp_path, monkeypatch)
    if body:
        script(folder / "addr2line", body)
    message = error_of(*command)
    assert "package libdw1" in message
    assert cause in message


def test_a_unit_that_cant_be_read(tmp_path, monkeypatch):
    """Its job fails on a thread of its own, and that mustn't end the call."""
    program = build(tmp_path / "program", "inlined.c")
    (tmp_path / "junk").write_bytes(b"\x08\0\0\0\x63\0" + bytes(64))
    run("objcopy", "--update-section", f".debug_line={tmp_path / 'junk'}", program)
    command = annotating(program)
    folder = only_on_path(tmp_path / "bin", monkeypatch, "nm", "objdump")
    script(folder / "addr2line", r'while read at; do printf "$at\nmain\n/told.c:77\n"; done')
    assert "told.c:77" in cperf_command(*command).stdout
