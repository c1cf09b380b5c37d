"""A profile's stacks as plain values, and a recording whose stacks are known."""

import os
import re
from collections import Counter

from support import binutils
from support.scenes import BASE, Scene, with_chains
from support.tools import build, run
from support.writer import CHAIN_DEFERRED, CHAIN_USER


def inlined_calls(folder):
    """Of leaf's samples, 5 come through inlined code, 2 and 1 from main, and 4 are truncated."""
    program = build(folder / "program", "inlined_calls.c")
    code = binutils.disassembly(program, "objdump", "--disassemble=main")
    returns = [min(at for at in code if at > call) for call in code if "<leaf>" in code[call]]
    scene = Scene(program, with_chains())
    leaf = scene.at("leaf")
    for address, count in zip(returns, (5, 2, 1), strict=True):
        scene.sample(leaf, chain=[CHAIN_USER, leaf, BASE + address], count=count)
    scene.sample(leaf, chain=[CHAIN_USER, leaf, CHAIN_DEFERRED, 1], count=4)
    return scene.write(folder / "perf.data")


def raw_stacks(profile):
    """Each stack's (functions, addresses, whether it is truncated), innermost first: samples."""
    tables, functions = profile.tables, profile.location_functions()
    frames, stacks = iter(tables["frames"]["location"]), []
    for depth, truncated in zip(*tables["stacks"].values(), strict=True):
        rows = [next(frames) for _ in range(depth)][::-1]
        addresses = tuple(tables["locations"]["address"][row] for row in rows)
        stacks.append((tuple(functions[row] for row in rows), addresses, bool(truncated)))
    found = Counter()
    for row, _, samples, _ in zip(*tables["stack_counts"].values(), strict=True):
        found[stacks[row]] += samples
    return found


def named_stacks(profile):
    """{"outer;inner": samples}."""
    found = Counter()
    for (functions, _, truncated), samples in raw_stacks(profile).items():
        found[";".join(["[truncated]"] * truncated + [f.name for f in functions[::-1]])] += samples
    return found


def share_with(profile, text):
    stacks = named_stacks(profile)
    return sum(samples for stack, samples in stacks.items() if text in stack) / stacks.total()


def _place(path, address):
    """perf gives offsets in files, and cperf addresses. The two agree within a page."""
    return os.path.basename(path), address % 4096


def placed_stacks(profile):
    """As `perf_stacks`."""
    found = Counter()
    for (functions, addresses, _), samples in raw_stacks(profile).items():
        paths = [function.binary.path for function in functions]
        found[tuple(map(_place, paths, addresses))] += samples
    return found


def perf_stacks(path, perf="perf"):
    """{the place of each frame, innermost first: samples}, from perf script."""
    options = "--no-inline", "--max-stack", 100_000, "-F", "ip,dso"
    found = Counter()
    for block in run(perf, "script", "-i", path, *options).strip("\n").split("\n\n"):
        frames = re.findall(r"^\s*([0-9a-f]+) \((.*)\)$", block, re.M)
        places = [_place(name, int(address, 16)) for address, name in frames]
        # It ends a stack that it can't finish with an address in no file.
        found[tuple(places[:-1] if frames and frames[-1][1] == "[unknown]" else places)] += 1
    return found
