"""What plain binutils say about a binary."""

import re

from support.tools import run


def symbols(binary, nm="nm", *options):
    """{name: address}"""
    lines = run(nm, "--defined-only", *options, binary).splitlines()
    return {name: int(address, 16) for address, _, name in (line.split(None, 2) for line in lines)}


def build_id(binary):
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", binary))
    return found and found[1]


def code_segments(binary):
    """(offset, address, size) of each executable segment."""
    pattern = r"LOAD +(0x\w+) (0x\w+) 0x\w+ (0x\w+) 0x\w+ [R ][W ]E"
    found = re.findall(pattern, run("readelf", "-lW", binary))
    return [tuple(int(number, 16) for number in segment) for segment in found]


def disassembly(binary, objdump="objdump", *options):
    """{address: text}"""
    output = run(objdump, "-d", "--no-show-raw-insn", *options, binary)
    return {int(a, 16): text for a, text in re.findall(r"^ *([0-9a-f]+):(\s.*)$", output, re.M)}
