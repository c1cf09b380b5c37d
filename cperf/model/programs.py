"""Which runs are repeats of one program: the same command, and the same executable."""

from __future__ import annotations

import os
import re
from itertools import pairwise

from cperf.base.perf_words import split_at_command
from cperf.base.text import plural
from cperf.errors import UsageError, warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from cperf.model.profile import Profile

# A program's options whose values differ from one repeat to the next.
_PER_RUN = re.compile(r"-o|--?(\w+[-_])*(seed|out|output|log|port)([-_]?(file|dir|path))?")
# The names that mktemp and Python's tempfile make.
_TEMPORARY = re.compile(r"/tmp(\.\w{10}|\w{8})\b")
_NUMBER = re.compile(r"(?<![^=])(0x[0-9a-fA-F]+|\d+)$")
_LIBRARY = re.compile(r"\.so(\.|$)")
_LEAST_SHARE = 0.05


def recorded_command(run: Profile) -> list[str]:
    """The command that perf ran, if the recording tells of one."""
    words = run.machine.command
    return split_at_command(words[words.index("record") + 1 :])[1] if "record" in words else []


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

        #: Likewise, with the executable's path, to tell it from a namesake.
        self.long_text = " ".join([*[b.path for b in executables[:1]], *words[1:]]) or self.text

    def repeats(self, other: Program, *, but_for_numbers: bool = False) -> bool:
        """What either recording doesn't tell counts as the same."""
        first, second = (
            (each.name, _without_numbers(each.arguments) if but_for_numbers else each.arguments)
            for each in (self, other)
        )
        if self.name and other.name and first != second:
            return False
        ours, theirs = self._executables, other._executables
        return not (ours and theirs and ours.isdisjoint(theirs))


def _without_numbers(arguments: Iterable[str]) -> list[str]:
    return [_NUMBER.sub("0", word) for word in arguments]


def group_by_program(programs: Sequence[Program], *, is_series: bool = True) -> list[list[int]]:
    """The positions of each program's runs.

    In a series, runs that each have another number among their arguments are repeats with seeds.
    """
    groups: list[list[int]] = []
    for position, program in enumerate(programs):
        own = next((group for group in groups if program.repeats(programs[group[0]])), None)
        if own is None:
            groups.append(own := [])
        own.append(position)
    may_have_seeds = is_series and len(groups) == len(programs) > 1
    if may_have_seeds and all(each.repeats(programs[0], but_for_numbers=True) for each in programs):
        return [list(range(len(programs)))]
    return groups


def shared_arguments(runs: list[Profile]) -> tuple[str, ...]:
    """Those of repeat runs, with nothing in the place of a seed."""
    first, last = Program(runs[0]).arguments, Program(runs[-1]).arguments
    return tuple(a if a == b else "" for a, b in zip(first, last or first, strict=False))


def warn_of_other_work(base: list[Profile], new: list[Profile]) -> None:
    """Each build may have its own folder, so only the last part of a path counts."""
    old_one, new_one = Program(base[0]), Program(new[0])
    first, second = (list(map(os.path.basename, shared_arguments(side))) for side in (base, new))
    if old_one.name and new_one.name and first != second:
        both = f"the base ran `{old_one.text}`, and the new build `{new_one.text}`"
        warn([f"{both}; with other arguments, they may not have done the same work"])


def repeat_runs(side: list[Profile], what: str) -> list[Profile]:
    """One side of a diff, checked. `what` names the side."""
    runs = repeats_of_one_program(side, what, "cperf.diff_suite compares each with its like")
    if pooled := [run for run in runs if run.tables.get("runs", 1) > 1]:
        raise UsageError(
            f"a {what} profile is the sum of {pooled[0].tables['runs']} runs, which hides the "
            "spread between them; save each run on its own, as `cperf export -o FOLDER/` does"
        )
    return runs


def repeats_of_one_program(runs: list[Profile], what: str, cure: str) -> list[Profile]:
    """The runs, if they are repeats of one program. `what` names them in messages."""
    if not runs:
        raise UsageError(f"there are no {what} runs")
    if len(set(map(id, runs))) < len(runs):
        raise UsageError(f"the {what} runs have one run twice, which would count it twice")
    programs = list(map(Program, runs))
    if len(groups := group_by_program(programs)) > 1:
        two = [programs[group[0]] for group in groups[:2]]
        first, second = (p.long_text if two[0].text == two[1].text else p.text for p in two)
        raise UsageError(
            f"the {what} runs are of {plural(len(groups), 'program')}, such as `{first}` and "
            f"`{second}`, and so are no repeats; {cure}"
        )
    if not programs[0].repeats(programs[-1]):
        some = f"`{programs[0].text}` and `{programs[-1].text}`"
        warn([f"taking the {what} runs as repeats with other seeds, such as {some}"])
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
