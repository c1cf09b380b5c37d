"""The words of a `perf record` command line: where the command starts, and which pair it is of."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

# The options whose value is the next word.
_TAKES_VALUE = re.compile(
    "-[abdginqsvBNPRTW]*[ceFGjkmoprtuCD]|--(event|filter|pid|tid|uid|cpu|realtime|count|output|freq"
    "|mmap-pages|mmap-flush|call-graph|cgroup|delay|branch-filter|clockid|proc-map-timeout|affinity"
    "|switch-max-files|switch-output-event|max-size|num-thread-synthesize|control|synth|vmlinux"
    "|clang-path|clang-opt|pfm-events|setup-filter|off-cpu-thresh|runs)"
)
#: How the name starts of the folder in which perf writes a recording until it is whole.
SCRATCH = "cperf-recording-"
_PAIR = re.compile(rf"/{SCRATCH}pair-([0-9a-f]+)-(\d{{1,9}})-[^/]*/[^/]*$")


def split_at_command(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The options, and the command that follows them, with or without a `--`."""
    at = 0
    while at < len(words) and words[at].startswith("-"):
        if words[at] == "--":
            return list(words[:at]), list(words[at + 1 :])
        at += 2 if _TAKES_VALUE.fullmatch(words[at]) else 1
    return list(words[:at]), list(words[at:])


def without_scratch(words: Sequence[str]) -> list[str]:
    """Less the `-o PATH` that cperf added, which is another for each run, and long gone."""
    at = next((n for n, word in enumerate(words) if n and f"/{SCRATCH}" in word), None)
    return list(words) if at is None else [*words[: at - 1], *words[at + 1 :]]


def pair_mark(series: str, number: int) -> str:
    """What to put after SCRATCH for both runs of a pair. `series` is a random hexadecimal name.

    A recording has no field for notes. But it keeps perf's command line, with the path that perf
    wrote to, however it is renamed or saved.
    """
    return f"pair-{series}-{number}-"


def marked_pair(words: Sequence[str]) -> tuple[str, int] | None:
    """The series and the number of the `pair_mark` in perf's command line."""
    return next(((found[1], int(found[2])) for w in words if (found := _PAIR.search(w))), None)
