"""The recordings that the benchmarks read. Each is made once, under build/bench."""

import functools
import os
import shutil
import struct
import sys
from array import array

from support.tools import PROGRAMS, REPOSITORY, run

FOLDER = REPOSITORY / "build" / "bench"
MANY_SYMBOLS = FOLDER / "programs" / "many-symbols"
PYTHON = os.path.realpath(sys.executable)

PYTHON_WORK = """
import json, re
table = {str(i): [i, i * 2.5, "x" * (i % 20)] for i in range(20000)}
for _ in range(25):
    text = json.dumps(table)
    json.loads(text)
    sorted(table, key=lambda key: key[::-1])
    re.findall(r"\\d+\\.5", text)
    sum(i * i for i in range(200000))
"""
NODE_WORK = """
const table = Array.from({length: 20000}, (_, i) => ({id: i, name: "x".repeat(i % 20)}));
for (let turn = 0; turn < 120; turn++) {
  const text = JSON.stringify(table);
  JSON.parse(text).sort((a, b) => a.name.length - b.name.length);
  new Map(text.split(",").map((word, i) => [word, i]));
}
"""
CPP_WORK = """
#include <iostream>
#include <map>
#include <regex>
int main() {
    std::map<int, std::string> words{{1, "aab"}};
    std::cout << std::regex_match(words[1], std::regex("a+b"));
}
"""
RUST_WORK = """
use std::collections::{BTreeMap, HashMap};
fn main() {
    let lengths: HashMap<_, _> = std::env::args().map(|word| (word.len(), word)).collect();
    let mut sorted: Vec<_> = lengths.into_iter().collect::<BTreeMap<_, _>>().into_iter().collect();
    sorted.sort_by(|a, b| a.1.cmp(&b.1));
    println!("{sorted:?}");
}
"""
DEEP_WORK = """
#include "spin.h"
SPINNER(leaf, 7)
#define LEVEL(name, left, right) __attribute__((noinline)) long name(long path, int depth) { \\
    long sum = leaf(300); \\
    return sum + (depth ? (path & 1 ? left : right)(path >> 1, depth - 1) : 0); }
long odd(long, int);
LEVEL(even, odd, even)
LEVEL(odd, even, odd)
int main(void) {
    long sum = 0;
    for (long i = 0; i < 500000; i++) sum += even(i % 1000 * 2654435761, 10 + i % 20);
    return sum == 1;
}
"""


def kept(make):
    """Makes a file unless it is there. `make` gets a temporary path, then the other arguments."""

    @functools.wraps(make)
    def path_of(*arguments):
        path = FOLDER / "".join([make.__name__, *(f"-{a}".replace(" ", "") for a in arguments)])
        if not path.exists():
            print(f"(making {path.name})", file=sys.stderr)
            unfinished = FOLDER / "unfinished" / path.name
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.parent.mkdir(parents=True, exist_ok=True)
            make(unfinished, *arguments)
            unfinished.rename(path)
        return path

    return path_of


def record(path, *command, options=""):
    words = ["perf", "record", "-q", "-N", "-e", "cpu-clock", *options.split()]
    if "-o -" in options:
        run("sh", "-c", '"$@" > "$0"', path, *words, "--", *command)
    else:
        run(*words, "-o", path, "--", *command)


def compile_c(name, source, *flags):
    program = FOLDER / "programs" / name
    program.parent.mkdir(exist_ok=True)
    run("gcc", "-O2", "-g", f"-I{PROGRAMS}", *flags, "-xc", "-", "-o", program, input=source)
    return program


def small_source(salt):
    functions = [f"step_{salt}_{number}" for number in range(6)]
    return "\n".join(
        [
            '#include "spin.h"',
            *(f"SPINNER({name}, {salt * 6 + n})" for n, name in enumerate(functions)),
            "int main(void) { for (int i = 0; i < TURNS; i++) {",
            *(f"{name}({(n + 1) * 100000});" for n, name in enumerate(functions)),
            "} }",
        ]
    )


@kept
def small_c(path, options=""):
    name = "small" + "".join(options.split())
    record(path, compile_c(name, small_source(0), "-DTURNS=200"), options=options)


@kept
def cpython(path, options="", run_number=0):
    record(path, PYTHON, "-c", PYTHON_WORK, options=options)


@kept
def clang(path):
    source = FOLDER / "work.cpp"
    source.write_text(CPP_WORK)
    record(path, "clang++", "-O2", "-c", source, "-o", os.devnull)


@kept
def node(path):
    record(path, "node", "-e", NODE_WORK)


@kept
def gcc_runs(path):
    loop = 'for i in $(seq 150); do gcc -O2 -c "$0" -o /dev/null; done'
    record(path, "sh", "-c", loop, PROGRAMS / "three_to_one.c")


@kept
def ten_million(path):
    repeat(cpython(), path, samples=10_000_000)


@kept
def million_symbols(path):
    cold = FOLDER / "cold.s"
    function = ".globl f{0}; .type f{0}, @function; f{0}: ret; .size f{0}, . - f{0}\n"
    cold.write_text("".join(map(function.format, range(1_000_000))))
    source = '#include "spin.h"\nSPINNER(hot, 7)\nint main(void) { return hot(200000000) == 1; }'
    record(path, compile_c(MANY_SYMBOLS.name, source, cold, "-Wa,--noexecstack"))


@kept
def processes(path, count):
    if count == 20_000:
        record(path, "sh", "-c", "for i in $(seq 20000); do /bin/true; done", options="-m 2048")
    else:
        repeat(processes(20_000), path, times=count // 20_000)


def deep_program(name):
    return compile_c(name, DEEP_WORK, "-O1", "-fno-omit-frame-pointer")


@kept
def deep_stacks(path):
    record(path.with_suffix(".once"), deep_program("deep"), options="-g -F 2000")
    repeat(path.with_suffix(".once"), path, samples=500_000)


@kept
def build_id_cache(path):
    """As a recording without -N leaves it: with a copy of the kernel's symbols."""
    path.mkdir()
    work = "dd", "if=/dev/zero", "of=/dev/null", "count=100000"
    run(
        "perf", "--buildid-dir", path, "record", "-q", "-e", "cpu-clock", "-o", path / "data", *work
    )


@kept
def small_programs(path):
    path.mkdir()
    for number in range(200):
        program = compile_c(f"small{number}", small_source(number), "-DTURNS=40")
        record(path / f"{number:03}.data", program, options="--no-bpf-event")


@kept
def go_compiler(path, scale):
    """Go's own tools, building a part of its library."""
    record(path, "go", "build", "-a", "fmt", options=f"-m 4096 -F {2000 * scale}")


@kept
def rust_compiler(path, scale):
    source = FOLDER / "work.rs"
    source.write_text(RUST_WORK)
    command = "rustc", "-O", "--emit=metadata,obj", "--out-dir", FOLDER / "programs", source
    record(path, *command, options=f"-m 4096 -F {4000 * scale}")


@kept
def java_machine(path, scale):
    """libjvm.so is a large C++ library, with its debug information in a file of its own."""
    source = FOLDER / "Work.java"
    source.write_text("class Work { public static void main(String[] words) {} }")
    record(path, "java", "-Xcomp", source, options=f"-m 4096 -F {500 * scale}")


@kept
def deep_calls(path, scale):
    record(path, deep_program(f"deep{scale}"), options=f"-g -m 4096 -F {2000 * scale}")


@kept
def system_wide(path, scale):
    jobs = '"$0" -c "$1" & node -e "$2"; wait'
    record(
        path,
        "sh",
        "-c",
        jobs,
        PYTHON,
        PYTHON_WORK,
        NODE_WORK,
        options=f"-a -m 4096 -F {2000 * scale}",
    )


@kept
def fifty_events(path, scale):
    events = "".join(f" -e cpu-clock/name=clock{number}/" for number in range(49))
    record(path, PYTHON, "-c", PYTHON_WORK, options=f"-m 4096 -F {100 * scale}{events}")


def repeat(source, path, *, samples=None, times=None):
    """Repeat a one-event recording's samples, or all its records, each time later than the last."""
    data = source.read_bytes()
    start, size = struct.unpack_from("<QQ", data, 40)
    words, clocks, count = array("Q"), [], 0
    position = start
    while position < start + size:
        kind, _, length = struct.unpack_from("<IHH", data, position)
        if kind in (9, 68) or (times and kind < 64):
            first = len(words)
            words.frombytes(data[position : position + length])
            clock = first + 3 if kind == 9 else len(words) - 1
            clocks += [clock] * (kind != 68 and words[clock] > 0)
            count += kind == 9
        position += length
    span = max(words[c] for c in clocks) - min(words[c] for c in clocks) + 1
    times = times or -(-samples // count)

    growth = (times - 1) * len(words) * 8
    features = bytearray(data[start + size :])
    for entry in range(int.from_bytes(data[72:104], "little").bit_count()):
        (offset,) = struct.unpack_from("<Q", features, 16 * entry)
        struct.pack_into("<Q", features, 16 * entry, offset + growth)
    with open(path, "wb") as out:
        out.write(data[:48] + struct.pack("<Q", size + growth) + data[56 : start + size])
        for _ in range(times - 1):
            for clock in clocks:
                words[clock] += span
            out.write(words)
        out.write(features)


SIX = {
    "small C program": small_c,
    "CPython": cpython,
    "clang++": clang,
    "node": node,
    "150 gcc runs": gcc_runs,
    "10 million samples": ten_million,
}

UNTUNED = {
    "Go's compiler": go_compiler,
    "Rust's compiler": rust_compiler,
    "the JVM": java_machine,
    "system-wide": system_wide,
    "deep stacks": deep_calls,
    "50 events": fifty_events,
}
