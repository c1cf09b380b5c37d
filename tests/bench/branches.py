"""A million samples of 32 branches each: against `perf report -b`, and in bounded memory."""

import random
import re
from bisect import bisect_left

from bench.table import alone, row, section, versus
from bench.timing import CPERF, PERF, command, medians, peak_megabytes
from bench.workloads import PYTHON, kept
from support import binutils
from support.branches import Entry, add_window, with_branches
from support.tools import run
from support.writer import Recording

BASE = 0x7F00_0000_0000
BLOCK = 20_000  # samples, which are repeated


def interpreter():
    found = re.search(r"libpython\S+ => (\S+)", run("ldd", PYTHON))
    return found[1] if found else PYTHON


def wander(binary, chooser):
    """Endless windows of paths that the binary's direct jumps and calls allow."""
    texts = binutils.disassembly(binary)
    exits = {
        at: found
        for at, text in texts.items()
        if (found := re.match(r"\s*(j\w+|call|ret)\s*(\w*)", text))
    }
    sources = sorted(exits)
    targets = {at: int(found[2], 16) for at, found in exits.items() if found[2]}
    starts = sorted({targets[at] for at in targets if exits[at][1] == "call"})[:-1]
    starts = chooser.sample(starts, min(len(starts), 500))
    while True:
        window, calls, n = [], [], bisect_left(sources, chooser.choice(starts))
        while len(window) < 32:
            source, kind = sources[n], exits[sources[n]][1]
            if kind not in ("jmp", "call", "ret") and chooser.random() < 0.6:
                n = (n + 1) % len(sources)
                continue
            calls += [source + 5] * (kind == "call" and source in targets)
            target = calls.pop() if kind == "ret" and calls else targets.get(source)
            target = target or chooser.choice(starts)
            window.append(Entry(BASE + source, BASE + target, 0, 1, cycles=chooser.randrange(1, 9)))
            n = bisect_left(sources, target) % len(sources)
        yield window


@kept
def branch_stacks(path, samples):
    recording = Recording(with_branches(), arch="x86_64").map_binary(interpreter(), base=BASE)
    recording.features[15] = b""  # It has branch stacks.
    start = len(recording.records)
    for _, window in zip(range(BLOCK), wander(interpreter(), random.Random(1)), strict=False):
        add_window(recording, window)
    block = recording.records[start:]
    del recording.records[start:]
    for number in range(samples):
        sample = block[number % BLOCK]
        recording.records.append(sample[:32] + recording.pack("Q", 10 + number) + sample[40:])
        if number % 1000 == 0:  # Without rounds, perf would hold all samples to sort them.
            recording.end_round()
    recording.write(path)


def main():
    small, large = branch_stacks(100_000), branch_stacks(1_000_000)
    section("Branch stacks: a million samples of 32, against `perf report -b --stdio`")
    rival = command(PERF, "report", "-i", large, "-b", "--stdio")
    ours, theirs = medians(command(CPERF, "report", "-b", large), rival)
    versus(
        "`report --branches`", ours, theirs, 5, run(CPERF, "report", "-b", large).partition("\n")[0]
    )
    for words in ["annotate"], ["report", "--by", "loop"]:
        alone(f"`{' '.join(words)}`", *medians(command(CPERF, *words, large)))
    less, more = (peak_megabytes(CPERF, "report", "-b", path) for path in (small, large))
    limit = f"{1.25 * less:.0f} MB" + ", **missed**" * (more > 1.25 * less)
    note = f"{less:.0f} MB for a tenth of the samples, with the same branches"
    row("peak memory", f"{more:.0f} MB", "", "", limit, note)
