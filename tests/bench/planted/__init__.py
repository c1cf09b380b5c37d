"""Scores diff on regressions that were planted in real libraries, and on harmless rebuilds."""

import sys

import cperf
from bench import table
from bench.planted.builds import recordings
from bench.planted.cases import HARMLESS, REGRESSIONS


def diff_of(base, new):
    return cperf.diff(*([cperf.load(path) for path in side] for side in recordings(base, new)))


def names(name, function):
    """Whether a demangled name is this function's, and doesn't just have it as an argument."""
    return function in (name if function == "operator()" else name.partition("(")[0])


def holds(change, function):
    """Whether a change is the function's or, if both builds inline that, its host's."""
    return names(change.name, function) or all(
        any(
            names(frame.function or "", function)
            for compiled in functions
            for source in filter(None, compiled.sampled.sources)
            for frame in source.inline_chain[:-1]
        )
        for functions in (change.base_functions, change.new_functions)
    )


def is_at(loop, build, file, text, length):
    """Whether a loop's line is where a text is, in any place that has it."""
    lines = (build.folder / file).read_text().split("\n")
    near = lines[max((loop.line or 0) - length, 0) : loop.line or 0]
    return (loop.file or "").endswith(file) and any(text in line for line in near)


def miss(case):
    """What is wrong with the first finding, if anything."""
    diff = diff_of(case.base, case.new)
    first = diff.changes[0]
    if not holds(first, case.function):
        return f"first is {first!r:.100}"
    if first.verdict != "regressed":
        return f"first, but {first.summary()}"
    if case.loop and not (diff.loops and is_at(diff.loops[0], case.new, *case.loop)):
        return f"the first loops are {diff.loops[:1]!r:.100}"
    if case.fact and case.fact not in diff.loops[0].facts:
        return f"the first loop's facts are {diff.loops[0].facts}"
    return None


def score(label, misses, limit):
    wrong = {name: why for name, why in misses.items() if why}
    for name, why in wrong.items():
        print(f"({name}: {why})", file=sys.stderr)
    right = f"{len(misses) - len(wrong)} of {len(misses)}"
    table.row(label, right, "", "", limit, "; ".join(wrong))


def main():
    table.section("`diff` on real libraries, five runs a side")
    score("planted regressions that come first", {c.name: miss(c) for c in REGRESSIONS}, "90%")
    gates = {name: "; ".join(diff_of(*builds).failures(10)) for name, *builds in HARMLESS}
    score("harmless rebuilds that pass `--fail-over 10`", gates, "all but one")
