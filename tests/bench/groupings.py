"""Source lines and loops: against perf and llvm-addr2line, and as their input grows."""

import gzip
import json
import sys
import warnings

import cperf
from bench import table, workloads
from bench.table import milliseconds, section, versus
from bench.timing import CPERF, PERF, command, medians, peak_megabytes, perf
from support.nested import nested_recording
from support.scenes import Scene
from support.tools import build, run

SIZES = 20_000, 200_000
JOBS = (
    "report --by line",
    "report --by loop",
    "annotate --source",
    "annotate --hot",
    "export -f html",
)
MEGABYTES = 10, 100

LOOK_UP = """
import sys, time, warnings, cperf
warnings.simplefilter("ignore")
profile = cperf.load(sys.argv[1])
start = time.perf_counter()
profile.location_sources()
print(time.perf_counter() - start)
"""


def small_nests(size):
    """Loops of ten instructions, five to an outer loop. Each has its own lines."""
    inner = (
        ".loc 1 {}\n2: .rept 7; add $1, %eax; .endr\n.loc 1 {}\nimul %eax, %eax; dec %ecx; jnz 2b\n"
    )
    return "".join(
        "1: nop\n" + "".join(inner.format(n + 1, n) for n in range(line, line + 10, 2)) + "jc 1b\n"
        for line in range(1, size // 5, 10)
    )


def one_deep_nest(size):
    lines = range(1, size // 4)
    heads = [f".loc 1 {line}\n.L{line}: add $1, %eax; add $2, %eax\n" for line in lines]
    return "".join(heads + [f".loc 1 {line}\ndec %ecx; jnz .L{line}\n" for line in lines[::-1]])


def copies_of_one_loop(size):
    return ".loc 1 1\n" + "1: add $1, %eax; add $2, %eax; dec %ecx; jnz 1b\n" * (size // 4)


SHAPES = {each.__name__: each for each in (small_nests, one_deep_nest, copies_of_one_loop)}


@workloads.kept
def long_function(path, shape, size):
    start = '.file 1 "long.c"\n.globl f; .type f, @function\nf:\n'
    source = workloads.FOLDER / f"{shape}-{size}.s"
    source.write_text(start + SHAPES[shape](size) + "ret; .size f, . - f\n")
    scene = Scene(build(source.with_suffix(".so"), source, "-shared", "-nostdlib"))
    for offset in range(0, size * 2, 25):
        scene.sample(scene.at("f", offset))
    scene.write(path)


@workloads.kept
def many_remarks(path, compiler, megabytes):
    """A recording, and one file of its compiler's remarks, repeated to this size unpacked."""
    program = workloads.FOLDER / "programs" / f"nested-{compiler}-{megabytes}"
    program.mkdir(parents=True, exist_ok=True)
    path.mkdir()
    nested_recording(program, compiler).rename(path / "perf.data")
    (file,) = program.glob("*.opt*")
    if compiler == "clang":
        data = file.read_bytes()
        data *= megabytes * 2**20 // len(data) + 1
    else:
        about, passes, remarks = json.loads(gzip.decompress(file.read_bytes()))
        remarks *= megabytes * 2**20 // len(json.dumps(remarks)) + 1
        data = gzip.compress(json.dumps([about, passes, remarks]).encode(), 1)
    (path / file.name).write_bytes(data)


def by_line():
    section(
        f"`cperf report --by line`, against `--sort srcline` in {run(PERF, '--version').strip()}"
    )
    path = workloads.cpython()
    rival = perf("report", path, "--stdio", "--no-children", "-g", "none", "--sort", "srcline")
    versus("CPython", *medians(command(CPERF, "report", path, "--by", "line"), rival), 1.5)


def jvm_lines():
    """cperf's time is that of a loaded profile, and includes the few samples outside libjvm.so."""
    section("Inline chains of sampled addresses, against `llvm-addr2line -a -f -i`")
    path = workloads.java_machine(4)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        profile = cperf.load(path)
    functions = [f for f in profile.functions if f.binary.name == "libjvm.so"]
    if not functions[0].instructions[0].source:
        sys.exit("libjvm.so has no debug information; install openjdk-17-dbg")
    addresses = sorted(address for f in functions for address in f.sampled.addresses)
    rival = command("llvm-addr2line", "-afi", "-e", functions[0].binary.path, *map(hex, addresses))
    times = medians(lambda: float(run(sys.executable, "-c", LOOK_UP, path)), rival, rounds=3)
    versus("the JVM", *times, 3, f"{len(addresses):,} addresses")


def growth(label, tenth, whole):
    """A row for a command, which also gives the figures for a tenth of its input."""
    small, large = medians(command(CPERF, *tenth), command(CPERF, *whole), rounds=3)
    memory = [f"{peak_megabytes(CPERF, *words):.0f} MB" for words in (whole, tenth)]
    table.alone(label, large, f"{memory[0]}; with a tenth, {milliseconds(small)} and {memory[1]}")


def main():
    by_line()
    jvm_lines()
    for shape in SHAPES:
        section(f"One function of {SIZES[1]:,} instructions: {shape.replace('_', ' ')}")
        for job in JOBS:
            growth(f"`{job}`", *([*job.split(), long_function(shape, size)] for size in SIZES))
    section(f"`report --remarks`, with {MEGABYTES[1]} MB of them")
    for compiler in "gcc", "clang":
        folders = [many_remarks(compiler, size) for size in MEGABYTES]
        growth(compiler, *(["report", each / "perf.data", "--remarks", each] for each in folders))
