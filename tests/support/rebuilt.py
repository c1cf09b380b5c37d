"""Builds of a few lines of source, and runs of them with known counts on known lines."""

import re
from itertools import pairwise

import cperf
from support import code
from support.sampled import build_text, copy_to, sampled
from support.scenes import BASE, Scene, with_chains
from support.tools import run
from support.writer import CHAIN_USER

RUNS = 3
CALLED = "-DHOW=__attribute__((noinline))"
INLINED = "-DHOW=inline __attribute__((always_inline))"


def runs_of(program, source, costs, *flags, debug=True, **how):
    """Builds a program, and returns the files of its runs.

    `costs` has the samples of a run for each line, which is known by the comment that ends it. A
    key may go on with a pattern for the instruction, as in "scale mulps". The places come from
    llvm-symbolizer and objdump.
    """
    program.parent.mkdir(exist_ok=True)
    build_text(program, source, *flags, **how)
    listings = code.listings(program)
    chains = code.inline_chains(program, listings)
    comments = [None, *(line.partition("// ")[2] for line in source.split("\n"))]
    places = {}
    for key, samples in costs.items():
        comment, _, pattern = key.partition(" ")
        address = next(
            address
            for addresses, texts in listings.values()
            for address, text in zip(addresses, texts, strict=True)
            if comments[chains[address][0].line] == comment and re.search(pattern or "mul", text)
        )
        places[address] = samples
    if not debug:
        run("strip", "--strip-debug", program)
    return [
        sampled(program, {at: samples + n - 1 for at, samples in places.items()}).write(
            program.with_suffix(f".{n}")
        )
        for n in range(RUNS)
    ]


def diff_of(base, new, stacks=False, **options):
    sides = ([cperf.load(path, stacks=stacks) for path in side] for side in (base, new))
    return cperf.diff(*sides, **options)


def costs_of(diff):
    return {change.name: (change.base, change.new) for change in diff.changes}


_LOOPS = """
volatile unsigned k;
float a[4096], b[4096];
__attribute__((noinline)) unsigned helper(unsigned s) { return s + k; }
static inline __attribute__((always_inline)) void scale(unsigned n, float factor) {
    for (unsigned i = 0; i < n; i++) {
        a[i] = b[i] * factor; // scale
        BARRIER;
    }
}
__attribute__((noinline)) unsigned work(unsigned n) {
    unsigned s = 1;
    for (unsigned i = 0; i < k; i++) s = s * k + (s >> 3 ^ i); // first
    scale(n, s);
    for (unsigned i = 0; i < k; i++) s = (s * k - 1) EXTRA; // last
    return s;
}
int main(int c, char **v) { return work(c); }
"""
SCALE, FIRST, LAST = 6, 13, 15
SCALAR = '-DBARRIER=asm volatile("" ::: "memory")'
_PLAIN = ["-O3", "-DBARRIER=", "-DEXTRA="]
_COSTS = {"first": 2000, "last": 1000}


def loop_runs(folder, shift, costs, *flags, **how):
    """Of a function with three loops, whose lines are `shift` further down."""
    return runs_of(
        folder / "k", "\n" * shift + _LOOPS, _COSTS | costs, *_PLAIN, *flags, "-w", **how
    )


def lost_vectors(folder, costs=()):
    """The new build's lines have shifted, so that `first` is where `last` was."""
    return (
        loop_runs(folder / "base", 0, {"scale mulps": 900, "scale mulss": 100, **dict(costs)}),
        loop_runs(folder / "new", LAST - FIRST, {"scale mulss": 3600, **dict(costs)}, SCALAR),
    )


_CALLS = """
volatile unsigned k;
#define FUNCTION __attribute__((noipa)) unsigned
FUNCTION copy(unsigned s) { return s * k; }
static HOW unsigned wrapper(unsigned s) { return copy(s * k) + k; }
FUNCTION emit(unsigned s);
FUNCTION parse(unsigned s) { return wrapper(s) + copy(s) + emit(s) * k; }
FUNCTION emit(unsigned s) { return s ? wrapper(s * k) + copy(s) * k + parse(s - 1) : 0; }
int main(int c, char **v) { return parse(c) + emit(c); }
"""


def stack_runs(folder, stacks, *flags):
    """`stacks` has the samples of a run for each chain of calls in the source, outermost first."""
    folder.mkdir()
    program = build_text(folder / "app", _CALLS, *flags)
    # It calls main, and has a sample of its own in one run only.
    library = copy_to(folder / "libstart.so", program)
    listings = code.listings(program)
    chains = code.inline_chains(program, listings)

    def address(names, pattern):
        """Of an instruction that the first of these functions has from the others."""
        return next(
            address
            for address, text in zip(*listings[names[0]], strict=True)
            if [frame.function for frame in chains[address]][::-1] == names
            and re.search(pattern, text)
        )

    def addresses(stack):
        compiled = []
        for name in stack.split():
            compiled += [[name] if name in listings else [*compiled.pop(), name]]
        calls = [address(names, f"call.*<{to[0]}>") + 5 for names, to in pairwise(compiled)]
        return [BASE + each for each in (address(compiled[-1], "mul"), *calls[::-1])]

    paths = []
    for n in range(RUNS):
        scene = Scene(program, with_chains()).map_binary(library, base=2 * BASE)
        start = 2 * BASE + address(["main"], "call") + 5
        scene.sample(start, count=int(n == 0), chain=[CHAIN_USER, start])
        for stack, samples in stacks.items():
            chain = [*addresses(stack), start]
            scene.sample(chain[0], count=samples + n - 1, chain=[CHAIN_USER, *chain])
        paths.append(scene.write(folder / f"app.{n}"))
    return paths
