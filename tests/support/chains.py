"""Inline chains: cperf's, and LLVM's for the same addresses."""

import json
import os

import cperf
from support import binutils
from support.sampled import sampled
from support.tools import PROGRAMS, run

_LINES = (PROGRAMS / "inlined.c").read_text().splitlines()
#: The chain of the hot loop in inlined.c.
CHAIN = [
    (name, "inlined.c", next(n for n, line in enumerate(_LINES, 1) if f"/* in {name} */" in line))
    for name in ("step", "churn", "main")
]


def chain_of(source):
    return [
        (frame.function, os.path.basename(frame.file), frame.line) for frame in source.inline_chain
    ]


def chains(function):
    return [chain_of(each.source) for each in function.instructions if each.source]


def load_main(program, names_from=None, **options):
    address = next(
        at & ~1 for at, *_, name in binutils.symbol_rows(names_from or program) if name == "main"
    )
    recording = sampled(program, {address: 1}).write(program.with_name("perf.data"))
    return cperf.load(recording, **options).function("main")


def llvm_chains(program, addresses):
    """A list of (function, path, line) for each address. Functions have their plain names."""
    output = run(
        "llvm-symbolizer", "--output-style=JSON", "--functions=short", f"--obj={program}",
        input="".join(f"{address:#x}\n" for address in addresses),
    )  # fmt: skip
    return [
        [(each["FunctionName"], each["FileName"], each["Line"]) for each in answer["Symbol"]]
        for answer in map(json.loads, output.splitlines())
    ]
