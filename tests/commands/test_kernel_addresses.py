"""Files for sharing don't tell where the kernel was in memory, which would undo KASLR.

So one run gives the same file in any boot, however the file stores its addresses.
"""

import base64
import gzip
import json
import re
import zlib

import pytest

from support.command import cperf_command
from support.scenes import with_chains
from support.tools import REPOSITORY
from support.writer import CHAIN_KERNEL, KERNEL, Recording, padded

TEXT, MODULE, BPF = 0xFFFFFFFF81000000, 0xFFFFFFFFC0400000, 0xFFFFFFFFC0800040
UNMAPPED = 0xFFFFFFFFC0900000
SHIFTS = 0x1A400000, 0x2600000
RECORD_KSYMBOL = 17
OUTPUTS = "page.html", "saved.json", "out.pb.gz", "diff.html"


def write_recording(folder, shift):
    """With samples in the kernel, a module, a BPF program and no map, named and not."""
    made = Recording(with_chains(), arch="x86_64", release="1.0-test")
    kernel = {"pid": -1, "mode": KERNEL}
    made.mmap(TEXT + shift, 1 << 20, "[kernel.kallsyms]_text", offset=TEXT + shift, **kernel)
    made.mmap(MODULE + shift, 0x4000, "[snd]", **kernel)
    made.mmap(MODULE + shift + 0x8000, 0x4000, "[unlisted]", **kernel)
    program = made.pack("QIHH", BPF + shift, 0x80, 1, 0) + padded("bpf_prog_12ab_filter")
    made.add_with_trailer(RECORD_KSYMBOL, program, KERNEL)
    for address in TEXT + 0x110, TEXT + 0x9000, MODULE + 8, MODULE + 0x8008, BPF + 4, UNMAPPED:
        chain = [CHAIN_KERNEL, *(at + shift for at in (address, TEXT + 0x190, UNMAPPED + 64))]
        made.sample(address + shift, mode=KERNEL, chain=chain, count=5)
    made.sample(TEXT + shift + 0x110)  # A user's sample may skid into the kernel.
    symbols = {"_text": 0, "do_syscall": 0x100, "entry": 0x180, "_etext": 0x200}
    lines = [f"{TEXT + shift + at:x} T {name}\n" for name, at in symbols.items()]
    (folder / "kallsyms").write_text("".join(lines) + f"{MODULE + shift:x} t play\t[snd]\n")
    made.write(folder / "input")
    return ["--kallsyms", "kallsyms"]


def write_version_1(folder, shift):
    """It has run-time addresses. A function with no name starts at 0."""
    old = json.loads((REPOSITORY / "tests" / "fixtures" / "profile-v1.json").read_text())
    places = [
        ("[kernel]", "do_syscall", TEXT + 0x100, TEXT + 0x110),
        ("[kernel]", "[unknown]", None, TEXT + 0x9000),
        ("[snd]", "play", MODULE, MODULE + 8),
        ("[unlisted]", "[unknown]", None, MODULE + 0x8008),
        ("bpf_prog_12ab_filter", "bpf_prog_12ab_filter", BPF, BPF + 4),
        ("[unknown]", "[unknown]", None, UNMAPPED),
    ]
    binaries = list(dict.fromkeys(place[0] for place in places))
    one, total = [0, 1, 1], [0, len(places), len(places)]
    old["binaries"] = [{"name": n, "path": n, "build_id": None, "problem": None} for n in binaries]
    old["functions"] = [
        {
            "name": name, "binary": binaries.index(binary), "unit": None, "symbol": None,
            "address": start + shift if start else 0, "size": 0x80 if start else 0,
            "instructions": [[address + shift, None, one]],
        }
        for binary, name, start, address in places
    ]  # fmt: skip
    old["stacks"] = [[[0, n], one] for n in range(len(places))]
    old["counts"] = old["threads"][0]["counts"] = total
    (folder / "input").write_text(json.dumps(old))
    return []


def unpacked(path):
    data = path.read_bytes()
    if path.suffix == ".html":
        return zlib.decompress(base64.b64decode(re.search(rb'id="data"[^>]*>([^<]+)', data)[1]))
    return gzip.decompress(data) if path.suffix == ".gz" else data


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("write", [write_recording, write_version_1])
def test_every_boot_gives_the_same_file(tmp_path, write, output):
    command = ["diff", "input", "input", "-n", "0"] if "diff" in output else ["export", "input"]
    contents = []
    for shift in SHIFTS:
        cperf_command(*command, *write(tmp_path, shift), "-o", output, cwd=tmp_path)
        contents.append(unpacked(tmp_path / output))
    assert all(name in contents[0] for name in (b"do_syscall", b"play", b"bpf_prog_12ab_filter"))
    assert contents[0] == contents[1]
