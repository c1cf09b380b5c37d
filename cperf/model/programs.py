"""Which runs are repeats of one program: the same command, and the same executable."""

from __future__ import annotations

import os
import re
from itertools import pairwise

from cperf.base.text import plural
from cperf.errors import UsageError, warn
from cperf.model.profile import Profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

# The options of `perf record` whose value is the next word.
_TAKES_VALUE = re.compile(
    "-[abdginqsvBNPRTW]*[ceFGjkmoprtuCD]|--(event|filter|pid|tid|uid|cpu|realtime|count|output|freq"
    "|mmap-pages|mmap-flush|call-graph|cgroup|delay|branch-filter|clockid|proc-map-timeout|affinity"
    "|switch-max-files|switch-output-event|max-size|num-thread-synthesize|control|synth|vmlinux"
    "|clang-path|clang-opt|pfm-events|setup-filter|off-cpu-thresh)"
)
# A program's options whose values differ from one repeat to the next.
_PER_RUN = re.compile(r"-o|--?(\w+[-_])*(seed|out|output|log|port)([-_]?(file|dir|path))?")
# The names that mktemp and Python's tempfile make.
_TEMPORARY = re.compile(r"/tmp(\.\w{10}|\w{8})\b")
_LIBRARY = re.compile(r"\.so(\.|$)")
_LEAST_SHARE = 0.05


def recorded_command(run: Profile) -> tuple[str, ...]:
    """The command that perf ran, if the recording tells of one."""
    words = run.machine.command
    at = words.index("record") + 1 if "record" in words else len(words)
    while at < len(words) and words[at].startswith("-"):
        if words[at] == "--":
            return words[at + 1 :]
        at += 2 if _TAKES_VALUE.fullmatch(words[at]) else 1
    return words[at:]


class Program:
    """What a run ran, as far as its recording tells."""

    def __init__(self, run: Profile) -> None:
        words = recorded_command(run)
        busy = [b for b in run.binaries if b.kind == "file" and run.share(b) > _LEAST_SHARE]
        executables = [binary for binary in busy if not _LIBRARY.search(binary.name)]
        self.name = os.path.basename(words[0]) if words else ""
        self.arguments = tuple(
            option
            if _PER_RUN.fullmatch(option := word.partition("=")[0])
            else _TEMPORARY.sub("", word)
            for before, word in pairwise(words)
            if not _PER_RUN.fullmatch(before)
        )
        self.builds = {binary.path: binary.build_id for binary in busy if binary.build_id}
        self._executables = {key for b in executables for key in (b.path, b.build_id) if key}
        #: For people to read.
        self.text = " ".join([self.name, *words[1:]]) or "".join(b.name for b in executables[:1])

    def repeats(self, other: Program) -> bool:
        """What either recording doesn't tell counts as the same."""
        if (
            self.name
            and other.name
            and (self.name, self.arguments) != (other.name, other.arguments)
        ):
            return False
        ours, theirs = self._executables, other._executables
        return not (ours and theirs and ours.isdisjoint(theirs))


def group_by_program(programs: Sequence[Program]) -> list[list[int]]:
    """The positions of each program's runs."""
    groups: list[list[int]] = []
    for position, program in enumerate(programs):
        own = next((group for group in groups if program.repeats(programs[group[0]])), None)
        if own is None:
            groups.append(own := [])
        own.append(position)
    return groups


def repeat_runs(side: Profile | Iterable[Profile], what: str) -> list[Profile]:
    """One side of a diff, checked. `what` names the side."""
    runs = repeats_of_one_program(side, what, "cperf.diff_suite compares each with its like")
    if pooled := [run for run in runs if run.tables.get("runs", 1) > 1]:
        raise UsageError(
            f"a {what} profile is the sum of {pooled[0].tables['runs']} runs, which hides the "
            "spread between them; save each run on its own, as `cperf export -o FOLDER/` does"
        )
    return runs


def repeats_of_one_program(
    given: Profile | Iterable[Profile], what: str, cure: str
) -> list[Profile]:
    """The runs, if they are repeats of one program. `what` names them in messages."""
    runs = [given] if isinstance(given, Profile) else list(given)
    if not all(isinstance(run, Profile) for run in runs):
        raise TypeError(f"the {what} runs must be Profiles; cperf.load reads one from a file")
    if not runs:
        raise UsageError(f"there are no {what} runs")
    if len(set(map(id, runs))) < len(runs):
        raise UsageError(f"the {what} runs have one run twice, which would count it twice")
    programs = list(map(Program, runs))
    if len(groups := group_by_program(programs)) > 1:
        first, second = (programs[group[0]].text for group in groups[:2])
        raise UsageError(
            f"the {what} runs are of {plural(len(groups), 'program')}, such as `{first}` and "
            f"`{second}`, and so are no repeats; {cure}"
        )
    warn(
        [
            f"the {what} runs are of several builds of {path}; leave out the stale ones"
            for path in mixed_builds(programs)
        ]
    )
    return runs


def mixed_builds(programs: Iterable[Program]) -> list[str]:
    """The paths at which these runs have more than one build."""
    builds: dict[str, set[str]] = {}
    for program in programs:
        for path, build_id in program.builds.items():
            builds.setdefault(path, set()).add(build_id)
    return [path for path, ids in builds.items() if len(ids) > 1]
