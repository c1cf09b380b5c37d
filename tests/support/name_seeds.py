"""The fuzzers' seeds for sources of names that are no ELF symbol table."""

import gzip
import io
import lzma
import zipfile

import zstandard

from support.embedded import debug_data, strip_leaving
from support.jitdump import JitDump
from support.tools import build

# Go's table for two functions, the first with an inlined call. A real one is far too large.
GO_TABLE = r"""
.text
text: .fill 32, 1, 0x90
.section .gopclntab, "a"
header: .long {magic}; .byte 0, 0, 1, {size}
    .{word} 2, 1, 0, names - header, units - header, files - header, values - header, index - header
names: .asciz "f", "g", "inner"
units: .long 0
files: .asciz "a.go"
values: .byte 0,  2, 12, 0,  20, 4, 2, 12, 0,  0, 4, 2, 4, 1, 8, 0
    .balign 8
index: .long 0, f - index, 16, g - index, 32
f: .long 0, 0, 0, 0, 1, 1, 4, 3, 0{more}; .byte 0, 0, 0, 4; .long 0, 0, 9, -1, -1, -1, 0
g: .long 16, 2, 0, 0, 1, 1, 4, 0, 0{more}; .byte 0, 0, 0, 0
calls: .long {call}
end:
.section .noptrdata, "aw"; .long 0
.section {module}, "aw"; .balign 8
    .{word} 0, header, names; .fill 19, {size}; .{word} text + 32, text
    .fill {gap}, {size}; .{word} calls, end; .fill 6, {size}
"""
_1_18 = {"magic": 0xFFFFFFF0, "more": "", "call": "-1, 0, 0, 4, 1", "module": ".noptrdata"}
_1_20 = {**_1_18, "magic": 0xFFFFFFF1, "more": ", 1", "call": "0, 4, 1, 1"}
GO_RELEASES = {
    "1.18": {**_1_18, "gap": 15},
    "1.20": {**_1_20, "gap": 17},
    "1.26": {**_1_20, "gap": 17, "module": ".go.module"},
    "1.27": {**_1_20, "gap": 20, "module": ".go.module"},
}
SMALL = "-g0", "-nostdlib", "-Wl,-e0,-z,max-page-size=16,-z,noseparate-code,-z,norelro"


def stripped_files(folder):
    for release, layout in GO_RELEASES.items():
        for option, word, size in (
            ("-shared", "quad", 8),
            ("-static", "quad", 8),
            ("-m32", "long", 4),
        ):
            source = folder / "go.s"
            source.write_text(GO_TABLE.format(word=word, size=size, **layout))
            linking = ["-static"] if option == "-m32" else []
            file = build(folder / "go", source, *SMALL, "-s", option, *linking)
            yield f"go-{release}{option}", file.read_bytes()
    whole = build(folder / "whole", "one_spinner.c", *SMALL, "-shared", "-fPIC")
    section = lzma.compress(debug_data(whole, "heavy"), check=lzma.CHECK_NONE, preset=0)
    yield "debug-data", strip_leaving(folder / "stripped", whole, section).read_bytes()


def jit_dumps():
    for name, dump in ("little", JitDump()), ("big-untimed", JitDump(">", flags=1)):
        dump.frames(16, b"").load(5, 0x1000, "f").add(2, 6, bytes(24)).load(7, 0x1008, "g").load(
            3, 0x2000, "h"
        )
        yield name, dump.move(9, 1, 0x3000).add(3, 10, b"").data


def packed_files():
    text = b"\x7fELF" + bytes(5000)
    yield "xz", lzma.compress(text, preset=0)
    yield "gzip", gzip.compress(text)
    yield "zstd", zstandard.ZstdCompressor().compress(text)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("stored", text[:8])
        archive.writestr("deflated", text, zipfile.ZIP_DEFLATED)
    yield "zip", stream.getvalue()
