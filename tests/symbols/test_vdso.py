"""The code that the kernel maps into each process."""

import os
import re
from pathlib import Path

import pytest

import cperf
from support import binutils
from support.checks import (
    assert_objdumps_text,
    binary_named,
    counts,
    perf_samples,
    record_user,
    rows_of,
    total,
    without_label,
)
from support.command import cperf_command
from support.sampled import copy_to, id_path, load_with_warning
from support.tools import build, run
from support.writer import KERNEL, Recording

START = 0x7F0000000000
HOSTNAME = 3  # a feature's number


@pytest.fixture(scope="module")
def own_vdso(tmp_path_factory):
    span = re.search(r"^(\w+)-(\w+) .*\[vdso\]$", Path("/proc/self/maps").read_text(), re.M)
    start, end = int(span[1], 16), int(span[2], 16)
    path = tmp_path_factory.mktemp("vdso") / "vdso.so"
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        path.write_bytes(os.pread(memory.fileno(), end - start, start))
    return path


def in_vdso(address, *, build_id=None, start=START, host=None):
    recording = Recording(arch=os.uname().machine, release=os.uname().release)
    if host:
        recording.features[HOSTNAME] = recording.string(host)
    if build_id:
        recording.list_build_id("[vdso]", build_id)
    return recording.mmap(start, 0x10000, "[vdso]").sample(start + address)


@pytest.mark.parametrize("options", [[], ["-z"], ["--buildid-mmap"]], ids=str)
def test_clock_gettime_loop(tmp_path, own_vdso, options):
    program = build(tmp_path / "program", "system_calls.c")
    recording = record_user(tmp_path, program, "vdso", options=options)
    profile = cperf.load(recording)
    vdso = binary_named(profile, "[vdso]")
    assert total(vdso) == sum(each.path == "[vdso]" for each in perf_samples(recording))
    assert vdso.build_id == binutils.build_id(own_vdso)
    functions = [f for f in profile.functions if f.binary is vdso]
    assert all(re.fullmatch(r"sub_\w+|\w*clock_gettime\w*", f.name) for f in functions), functions
    plain = binutils.disassembly(own_vdso)
    for address, text in rows_of(functions):
        assert without_label(text) == without_label(plain[address])
    assert functions[0].name in cperf.importPerf(recording)["functions"]


def test_another_machines_vdso_from_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path))
    vdso = build(tmp_path / "vdso.so", "one_spinner.c", "-shared", "-fPIC")
    recording = in_vdso(binutils.symbols(vdso)["heavy"], build_id=binutils.build_id(vdso))
    path = recording.write(tmp_path / "perf.data")
    assert counts(load_with_warning(path, "not this machine's.*copy ~/.debug")) == {"[unknown]": 1}
    assert cperf.importPerf(path)["functions"] == {}

    copy_to(id_path(tmp_path, vdso, "/vdso"), vdso)
    debug = copy_to(id_path(tmp_path / "debug", vdso, ".debug"), vdso)
    run("objcopy", "--only-keep-debug", debug)
    profile = cperf.load(path, debug_dirs=tmp_path / "debug")
    assert counts(profile, "[vdso]") == {"heavy": 1}
    assert_objdumps_text(rows_of(profile.functions), vdso)


@pytest.mark.parametrize("doubt", ["another host", "another boot", "32-bit process", "root"])
def test_without_an_id_only_this_boots_vdso_is_named(tmp_path, own_vdso, doubt):
    rows = binutils.symbol_rows(own_vdso, "nm", "-D")
    address = next(at for at, _, _, name in rows if name.endswith("clock_gettime"))
    here = os.uname().nodename
    path = in_vdso(address, host=here).write(tmp_path / "perf.data")
    assert cperf.load(path).functions[0].name.endswith("clock_gettime")

    host = here + "-2" if doubt == "another host" else here
    in_vdso(address, host=host, start=0xF7000000 if "32" in doubt else START).write(path)
    if doubt == "another boot":
        os.utime(path, (1000, 1000))
    root = tmp_path if doubt == "root" else None
    assert counts(load_with_warning(path, "no build id for the vdso", root=root)) == {
        "[unknown]": 1
    }


def test_other_kernel_pages_say_that_there_is_no_file(tmp_path):
    recording = Recording().mmap(START, 4096, "[uprobes]").sample(START)
    load_with_warning(recording.write(tmp_path / "perf.data"), "maps from no file")


def test_the_kernels_id_stands_for_that_of_its_vdso(tmp_path, own_vdso):
    rows = binutils.symbol_rows(own_vdso, "nm", "-D")
    address = next(at for at, _, _, name in rows if name.endswith("clock_gettime"))
    running = run("perf", "buildid-list", "--kernel").strip()

    def write(kernel_id, host):
        recording = in_vdso(address, host=host)
        recording.mmap(
            1 << 63, 4096, "[kernel.kallsyms]_text", pid=-1, mode=KERNEL, build_id=kernel_id
        )
        return recording.write(tmp_path / "perf.data")

    profile = cperf.load(write(running, "a container"), root=tmp_path)
    assert profile.functions[0].name.endswith("clock_gettime")
    profile = load_with_warning(write("ab" * 20, os.uname().nodename), "no build id for the vdso")
    assert counts(profile) == {"[unknown]": 1}


def test_archived_vdso_serves_on_another_machine(tmp_path, own_vdso):
    rows = binutils.symbol_rows(own_vdso, "nm", "-D")
    address = next(at for at, _, _, name in rows if name.endswith("clock_gettime"))
    path = in_vdso(address, host=os.uname().nodename).write(tmp_path / "perf.data")
    for _ in "once", "again":
        cperf_command("archive", path, tmp_path / "root")
    in_vdso(address, host="another").write(path)
    load_with_warning(path, "run `cperf archive` on the recorded machine")
    assert cperf.load(path, root=tmp_path / "root").functions[0].name.endswith("clock_gettime")
