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


def symbol_rows(binary, nm="nm", *options):
    """(address, size, letter, name) of each symbol, with no version in its name."""
    output = run(nm, "--defined-only", "-S", *options, binary)
    found = re.findall(r"^([0-9a-f]{8,}) (?:([0-9a-f]{8,}) )?(\S) ([^@\n]+)", output, re.M)
    return [(int(at, 16), int(size or "0", 16), letter, name) for at, size, letter, name in found]


def plt_stubs(binary, objdump="objdump"):
    """{address: name@plt}"""
    found = re.findall(r"^([0-9a-f]+) <(.*@plt)>:$", run(objdump, "-d", binary), re.M)
    return {int(address, 16): name for address, name in found}
