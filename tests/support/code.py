"""Listings and loops of compiled programs, from plain objdump and llvm-symbolizer."""

import json
import re
from collections import namedtuple

from cperf.code.loops import find_loops
from support.tools import run

Frame = namedtuple("Frame", "function file line")


def listings(binary, objdump="objdump"):
    """{symbol: (addresses, texts)}"""
    found, current = {}, ([], [])
    for line in run(objdump, "-d", "-z", "--no-show-raw-insn", binary).splitlines():
        if heading := re.fullmatch(r"[0-9a-f]+ <(?!\$|\.L)(.*)>:", line):
            found[heading[1]] = current = [], []
        elif row := re.match(r" *([0-9a-f]+):(\s.*)", line):
            current[0].append(int(row[1], 16))
            current[1].append(row[2])
    return found


def inline_chains(binary, functions):
    """{address: frames}"""
    addresses = [address for each, _ in functions.values() for address in each]
    asked = "".join(f"{address:#x}\n" for address in addresses)
    answers = run("llvm-symbolizer", "--output-style=JSON", "-e", binary, input=asked).splitlines()
    return {
        address: [Frame(f["FunctionName"], f["FileName"], f["Line"]) for f in answer["Symbol"]]
        for address, answer in zip(addresses, map(json.loads, answers), strict=True)
    }


def loops_of(binary, objdump="objdump", family=None):
    """{symbol: its loops}"""
    functions = listings(binary, objdump)
    chains = inline_chains(binary, functions)
    return {
        symbol: find_loops(addresses, texts, family, [chains[address] for address in addresses])
        for symbol, (addresses, texts) in functions.items()
    }


def source_loops(loops):
    """One function's loops, in groups of those with the same `key`."""
    keys = dict.fromkeys(loop.key for loop in loops)
    return [[loop for loop in loops if loop.key == key] for key in keys]


def written(*lines):
    """(addresses, texts) of lines such as `top: dec %eax` and `jne @top`."""
    parts = [re.fullmatch(r"(?:(\w+): )?(.*)", line).groups() for line in lines]
    labels = {label: 0x1000 + 4 * row for row, (label, _) in enumerate(parts)}
    texts = [re.sub(r"@(\w+)$", lambda at: f"{labels[at[1]]:x} <f>", text) for _, text in parts]
    return [0x1000 + 4 * row for row in range(len(lines))], texts
