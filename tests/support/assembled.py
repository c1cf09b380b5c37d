"""Libraries whose symbols and frames are just where a test wants them, and what importPerf does."""

import json

import cperf
from support import binutils
from support.checks import assert_objdumps_text
from support.native import standalone
from support.sampled import build_text

FILLER = "nop\n" * 15 + "ret\n"


def framed(body=FILLER):
    return f".cfi_startproc\n{body}\n.cfi_endproc\n"


def function(name, body=None, *, sized=True):
    """By default, it is one frame of 16 instructions."""
    size = f'.size "{name}", . - "{name}"\n' if sized else ""
    return f'.globl "{name}"\n.type "{name}", %function\n"{name}":\n{body or framed()}\n{size}'


def assemble(output, text, *options, compiler="gcc"):
    options = "-g0", "-nostdlib", "-Wl,-z,noexecstack", *(options or ["-shared"])
    return build_text(output, ".text\n" + text, *options, suffix=".s", compiler=compiler)


def imported(path, **tools):
    """(importPerf's functions, the arguments of each nm and objdump, the log).

    The sanitized program, which gives the last two, must agree with the extension.
    """
    options = [f"--{name}={command}" for name, command in tools.items()]
    result = standalone(path, "--verbose", *options, flavour="sanitized")
    log = result.stderr.decode(errors="replace")
    assert result.returncode == 0, log
    ours = cperf.importPerf(path, **tools)
    assert json.loads(result.stdout) == ours
    runs = [line.split("run ", 1)[1].split() for line in log.splitlines() if "run /" in line]
    return ours["functions"], runs, log


def periods(functions):
    return {name: sum(entry["counters"].values()) for name, entry in functions.items()}


def assert_whole(entry, binary, name, objdump="objdump", nm="nm"):
    """A listing has the instructions that plain objdump finds within a symbol's size."""
    ((start, size),) = (row[:2] for row in binutils.symbol_rows(binary, nm) if row[3] == name)
    plain = binutils.disassembly(binary, objdump, "-z")
    assert [row[1] for row in entry["data"]] == [at for at in plain if 0 <= at - start < size]
    assert_objdumps_text([row[1:] for row in entry["data"]], binary, objdump, nm)
