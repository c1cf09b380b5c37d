"""ELF code that doesn't run from a file of its own: in a memfd, deleted, copied, or in a zip."""

import subprocess
import sys
import zipfile
from contextlib import contextmanager

import pytest

import cperf
from support import binutils
from support.checks import counts, record_user, total
from support.command import cperf_command, started
from support.identity import every_way, record_running
from support.reading import load
from support.sampled import (
    BASE,
    THREE_TO_ONE,
    build_text,
    copy_to,
    load_with_warning,
    sampled,
    under,
)
from support.tools import build, run
from support.writer import Recording

HUGE = 2 << 20
SPIN = "void spin(void) { for (volatile long i = 0;; i++); }"
FROM_MEMFD = """
import ctypes, os, sys
memory = ctypes.CDLL(None).memfd_create(b"plugin", 0)
os.write(memory, open(sys.argv[1], "rb").read())
library = ctypes.CDLL(f"/proc/self/fd/{memory}")
print(flush=True)
library.spin()
"""


@contextmanager
def ready(*command):
    """A process, once it has printed a line."""
    with started(*command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process


@every_way
def test_library_in_a_memfd(tmp_path, way):
    library = build_text(tmp_path / "plugin.so", SPIN, "-shared", "-fPIC")
    with ready(sys.executable, "-c", FROM_MEMFD, library) as process:
        recording = record_running(tmp_path, [process], way)
        spin = cperf.load(recording).functions[0]
        assert (spin.name, spin.binary.kind) == ("spin", "file")
        cperf_command("archive", recording, tmp_path / "root")
    assert cperf.load(recording, root=tmp_path / "root").functions[0].name == "spin"
    gone = load_with_warning(recording, "memfd:plugin was only in memory")
    assert gone.binaries[0].kind == "file"


def test_deleted_file_under_a_root(tmp_path, three_to_one):
    program = tmp_path / "program"
    copy_to(under(tmp_path / "root", program), three_to_one)
    copy_to(program, three_to_one)
    recording = sampled(three_to_one, path=f"{program} (deleted)", with_id=False, inode=1)
    path = recording.write(tmp_path / "perf.data")
    assert counts(cperf.load(path, root=tmp_path / "root")) == THREE_TO_ONE
    for root in None, "/":
        load_with_warning(path, "program was deleted", root=root)
    # The root's file may now be either of two.
    recording.map_binary(three_to_one, path=program, with_id=False, inode=2, pid=7).write(path)
    load_with_warning(path, r"\.inodes", root=tmp_path / "root")


def test_program_that_is_deleted_after_the_recording_began(tmp_path):
    text = f'#include <unistd.h>\n{SPIN} int main(void) {{ write(1, "\\n", 1); spin(); }}'
    program = build_text(tmp_path / "program", text, "-O0")
    with ready(program) as process:
        recording = record_running(tmp_path, [process], "none")
        program.unlink()
        assert cperf.load(recording).functions[0].name == "spin"


def test_program_on_huge_pages(tmp_path):
    program = build(tmp_path / "program", "on_huge_pages.c", "-no-pie")
    profiles = [cperf.load(record_user(tmp_path, program))]
    with ready(program, "for ever") as process:
        profiles.append(cperf.load(record_running(tmp_path, [process], "listed")))
    for profile in profiles:
        heavy = profile.functions[0]
        assert (heavy.name, heavy.binary.path) == ("heavy", str(program))
        assert total(heavy) > total(profile) / 2


@pytest.mark.parametrize(
    ("memory", "binary"), [("//anon", "[jit]"), ("/anon_hugepage (deleted)", "library.so")]
)
def test_memory_in_the_place_of_a_library(memory, binary):
    """The library may have been unloaded, and a JIT compiler given its addresses."""
    recording = Recording().comm("app", is_exec=True).mmap(0x1000, 0x1000, "/no/app")
    recording.mmap(8 * HUGE - 4096, 3 * HUGE, "/no/library.so").mmap(8 * HUGE, HUGE, memory)
    assert [b.name for b in load(recording.sample(8 * HUGE).as_file()).binaries] == [binary]


def zip_of(path, members, start=b""):
    """Aligns them as zipalign does, and returns the offset of each one's contents."""
    offsets = {}
    with open(path, "wb") as stream:
        stream.write(start)
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr("classes.dex", "dex" * 100, zipfile.ZIP_DEFLATED)
            for name, file in members.items():
                entry = zipfile.ZipInfo(name)
                entry.extra = bytes(-(stream.tell() + 30 + len(name)) % 4096)
                offsets[name] = stream.tell() + 30 + len(name) + len(entry.extra)
                archive.writestr(entry, file.read_bytes())
            archive.comment = b"a comment"
    return offsets


@pytest.mark.parametrize("start", [b"", b"#!/bin/sh\n"])
def test_libraries_in_a_zip(tmp_path, three_to_one, start):
    other = build_text(tmp_path / "other.so", SPIN, "-shared", "-fPIC")
    members = {"lib/one.so": three_to_one, "lib/other.so": other}
    apk = tmp_path / "base.apk"
    offsets = zip_of(apk, members, start)
    recording = Recording()
    for base, (name, file), hot in zip(
        (BASE, 2 * BASE), members.items(), ("heavy", "spin"), strict=True
    ):
        ((offset, address, size),) = binutils.code_segments(file)
        recording.mmap(
            base + address, size, apk, offset=offsets[name] + offset, inode=apk.stat().st_ino
        )
        recording.sample(base + binutils.symbols(file)[hot])
    path = recording.write(tmp_path / "perf.data")
    cperf_command("archive", path, tmp_path / "root")
    for root in None, tmp_path / "root":
        profile = cperf.load(path, root=root)
        assert {f.name: f.binary.path for f in profile.functions} == {
            "heavy": f"{apk}!/lib/one.so",
            "spin": f"{apk}!/lib/other.so",
        }
        assert all(each.text and each.source for each in profile.function("spin").instructions)
        zip_of(tmp_path / "new.apk", members, start)
        (tmp_path / "new.apk").rename(apk)
    load_with_warning(path, "base.apk is not the file that ran|is not an ELF file")


def test_library_in_an_apk_as_simpleperf_has_it(tmp_path):
    """Stripped ARM code takes a run of objdump on the whole library."""
    library = build_text(
        tmp_path / "lib.so", SPIN, "-shared", "-fPIC", compiler="arm-linux-gnueabihf-gcc"
    )
    address = binutils.symbols(library)["spin"] & ~1
    run("arm-linux-gnueabihf-strip", library)
    zip_of(tmp_path / "base.apk", {"lib/arm/lib.so": library})
    recording = sampled(library, {address: 2}, path=f"{tmp_path}/base.apk!/lib/arm/lib.so")
    path = recording.write(tmp_path / "perf.data")
    plain = binutils.disassembly(library, "arm-linux-gnueabihf-objdump")
    assert cperf.load(path).function("spin").instructions[0].text == plain[address]
    zip_of(tmp_path / "base.apk", {})
    load_with_warning(path, "is not in that zip file")
