"""Code that has no ELF symbols: a stripped Go compiler, and node with a jitdump."""

import os
import shutil

import cperf
from bench.table import section, versus
from bench.timing import CPERF, PERF, command, medians, perf
from bench.workloads import FOLDER, NODE_WORK, kept, record
from support.tools import run

REPORT = "--stdio", "--sort", "dso,sym"
GO_FUNCTION = """
func sum{0}(table map[string][]int, key string) (sum int) {{
    for i, each := range table[key] {{ if each%{0} > i {{ sum += len(append(table[key], i)) }} }}
    return
}}
"""


@kept
def stripped_go_compiler(path):
    compiler, source = FOLDER / "stripped-compile", FOLDER / "work.go"
    run("strip", "-o", compiler, os.path.join(run("go", "env", "GOTOOLDIR").strip(), "compile"))
    source.write_text("package work\n" + "".join(map(GO_FUNCTION.format, range(2, 3000))))
    record(path, compiler, "-p", "work", "-o", FOLDER / "work.o", source)


@kept
def node_with_jitdump(path):
    folder = FOLDER / "jitdump"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    record(path, "env", "-C", folder, "node", "--perf-prof", "-e", NODE_WORK, options="-k mono")


def named(path, binary):
    profile = cperf.load(path)
    own = [f for f in profile.functions if f.binary.name == binary]
    share = sum(profile.share(f) for f in own if f.kind == "symbol") / sum(map(profile.share, own))
    return f"cperf names {share:.1%} of {binary}"


def main():
    section("`cperf report` of code with no ELF symbols, against `perf report`")
    path = stripped_go_compiler()
    times = medians(command(CPERF, "report", path), perf("report", path, *REPORT))
    versus("a stripped Go compiler", *times, 1, named(path, "stripped-compile"))

    path, injected, cache = node_with_jitdump(), FOLDER / "injected", FOLDER / "jit-cache"
    own_cache = PERF, "--buildid-dir", cache
    inject = command(*own_cache, "inject", "--jit", "-i", path, "-o", injected, fills=cache)
    ours, *theirs = medians(
        command(CPERF, "report", path), inject, perf("report", injected, *REPORT)
    )
    note = f"{named(path, '[jit]')}; `perf inject` is {theirs[0] / sum(theirs):.0%} of perf's time"
    versus("node with a jitdump, against `perf inject --jit` too", ours, sum(theirs), 1, note)
