"""Recordings with branch stacks, which are written: few machines that run tests can record any."""

import itertools
import os
import re
import subprocess
from array import array
from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

from support import binutils
from support.tools import build, run
from support.writer import BRANCH_STACK, Event, Recording

# Bits of branch_sample_type.
USER_ONLY, ANY, ANY_CALL, NO_TRANSACTION, CONDITIONAL = 1, 1 << 3, 1 << 4, 1 << 9, 1 << 10
CALL_STACK, HARDWARE_INDEX, COUNTERS = 1 << 11, 1 << 17, 1 << 19
#: The first bit and the width of each of an entry's flags.
FLAGS = {
    "mispredicted": (0, 1), "predicted": (1, 1), "abort": (3, 1), "cycles": (4, 16),
    "type": (20, 4), "speculation": (24, 2), "not_taken": (33, 1),
}  # fmt: skip


class Entry(NamedTuple):
    source: int
    target: int
    mispredicted: int = 0
    predicted: int = 0
    abort: int = 0
    cycles: int = 0
    type: int = 0
    speculation: int = 0
    not_taken: int = 0


def with_branches(name="cycles", branch_type=ANY, fields=0, **options):
    sample_type = Event.sample_type | BRANCH_STACK | fields
    return Event(name, sample_type, type=0, branch_type=branch_type, **options)


def branch_stack(recording, entries, event=0):
    """A sample's bytes for these entries, which come oldest first."""
    kind = recording.events[event].branch_type
    words = [len(entries), *[7] * bool(kind & HARDWARE_INDEX)]
    for entry in [Entry(*entry) for entry in reversed(entries)]:
        flags = sum(
            getattr(entry, name) << (first if recording.order == "<" else 64 - first - width)
            for name, (first, width) in FLAGS.items()
        )
        words += entry.source, entry.target, flags
    words += [0x55] * len(entries) * bool(kind & COUNTERS)
    return recording.pack(f"{len(words)}Q", *words)


def add_window(recording, entries, ip=None, event=0, **fields):
    tail = branch_stack(recording, entries, event)
    return recording.sample(ip or entries[-1][1], tail=tail, event=event, **fields)


def perf_branches(path, perf="perf"):
    """(count, mispredicted, cycles) by source and target, at run time, from `perf script`."""
    output = run(perf, "script", "-f", "-i", path, "--no-itrace", "-F", "brstack")
    found = {}
    for *ends, flag, cycles in re.findall(r"0x(\w+)/0x(\w+)/(.)\w*/././(\d+)", output):
        key = tuple(int(end, 16) for end in ends)
        before = found.get(key, (0, 0, 0))
        found[key] = before[0] + 1, before[1] + (flag == "M"), before[2] + int(cycles)
    return found


def single_steps(folder, binary, arguments):
    with open(folder / "steps", "w+b") as steps:
        stepper = build(folder / "stepper", "stepper.c")
        subprocess.run([stepper, binary, *arguments], stdout=steps, check=True)
    return array("Q", (folder / "steps").read_bytes())


def emulated_steps(folder, binary, target):
    """The option for single steps has two names, by qemu's version."""
    variables = {**os.environ, "QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}
    run(f"qemu-{target}", "-d", "exec,nochain", "-D", folder / "steps", binary, env=variables)
    return [int(at, 16) for at in re.findall(r"\[\w+/(\w+)/", (folder / "steps").read_text())]


class Trace:
    """Every instruction that tests/programs/trips.c ran of its own code, here or under qemu."""

    def __init__(self, folder, *options, arguments=(), target=None):
        tools = f"{target}-linux-gnu-" if target else ""
        options += ("-static", "-Draise=abs") if target else ()
        self.binary = build(
            folder / "trips", "trips.c", "-no-pie", "-fno-pie", *options, compiler=f"{tools}gcc"
        )
        self.texts = binutils.disassembly(self.binary, f"{tools}objdump")
        if target:
            everywhere = emulated_steps(folder, self.binary, target)
        else:
            everywhere = single_steps(folder, self.binary, arguments)
        own = itertools.groupby(everywhere, self.texts.__contains__)
        steps = max((list(steps) for is_own, steps in own if is_own), key=len)
        # From the first round's first call up to the last round's, which could be the first again.
        first = binutils.symbols(self.binary)["brief"]
        starts = [n for n, at in enumerate(steps) if at == first]
        self.steps = steps[starts[0] : starts[-1]]
        self.executions = Counter(self.steps)
        following = dict(itertools.pairwise(sorted(self.texts)))
        #: The step that each branch led to.
        self.arrivals = [
            n for n in range(len(self.steps)) if following.get(self.steps[n - 1]) != self.steps[n]
        ]

    def branches(self, cost=None):
        """`cost` gives the cycles of the instruction at an address."""
        steps = self.steps
        return [
            Entry(
                steps[n - 1],
                steps[n],
                cycles=sum(map(cost, steps[start : n or None])) if cost else 0,
            )
            for start, n in itertools.pairwise([self.arrivals[-1], *self.arrivals])
        ]

    def recording(self, event=None, **how):
        return Recording(event or with_branches(), **how).map_binary(self.binary)

    def windows(self, size=32, cost=None, *, ends=None, event=None, edit=list):
        """A recording with a sample after each of some branches, or of all. The trace repeats."""
        recording, branches = self.recording(event), self.branches(cost) * 2
        for end in range(len(self.arrivals)) if ends is None else ends:
            add_window(recording, edit(branches[end : end + size]))
        return recording

    def by_time(self, cost, period=1, size=32):
        """A recording with a sample after every so many cycles."""
        recording, branches = self.recording(), self.branches(cost) * 2
        clock = 0
        for n, address in enumerate(self.steps):
            before, clock = clock, clock + cost(address)
            end = len(self.arrivals) + bisect_right(self.arrivals, n)
            if count := clock // period - before // period:
                add_window(
                    recording, branches[end - size : end], address, count=count, period=period
                )
        return recording
