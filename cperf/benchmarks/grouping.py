"""From two lists of files to benchmarks: each program's runs in both builds, under one name."""

from __future__ import annotations

import os
from collections import Counter

from cperf.benchmarks.files import is_folder_of_runs, names_of, runs_among
from cperf.errors import Error, UsageError
from cperf.model.programs import Program, group_by_program, shared_arguments
from cperf.reading.workers import map_on_all_cores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Sequence

    from cperf._types import Progress
    from cperf.model.profile import Profile
    from cperf.reading.loading import Loader

    Pair = tuple["Group | None", "Group | None"]


SIDES = "base", "new"


class Side:
    """One build's files, with folders looked into, and what came of loading each."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.files = runs_among(paths)
        folders = set(filter(is_folder_of_runs, paths))
        top = os.path.commonpath(
            [os.path.abspath(path if path in folders else os.path.dirname(path)) for path in paths]
        )
        #: For each file, the two names that `names_of` gives.
        self.names = {file: names_of(os.path.relpath(file, top)) for file in self.files}
        self.runs: dict[str, Profile] = {}
        self.errors: dict[str, Exception] = {}
        self.groups: list[Group] = []
        #: Whether its paths name benchmarks. Loose files may be called anything.
        self.is_named = bool(folders)

    def may_be_suite(self) -> bool:
        """By its paths alone."""
        return self.is_named and len({loose for _, loose in self.names.values()}) > 1

    def series(self) -> set[str]:
        """The names that several files have."""
        counts = Counter(loose for _, loose in self.names.values())
        return {name for name, count in counts.items() if count > 1}

    def group(self) -> None:
        """Runs are repeats if they are of one program and, where names count, have one name."""
        by_name: dict[str, list[str]] = {}
        for file in self.runs:
            by_name.setdefault(self.names[file][1] if self.is_named else "", []).append(file)
        for files in by_name.values():
            programs = [Program(self.runs[file]) for file in files]
            # In a folder, sha-1.data and sha-256.data are no series, but sha.data.1 and .2 are.
            is_series = len({self.names[file][not self.is_named] for file in files}) == 1
            for own in group_by_program(programs, is_series=is_series):
                self.groups.append(Group(self, [files[n] for n in own], programs[own[0]]))


class Group:
    """One program's runs in one build."""

    def __init__(self, side: Side, files: list[str], program: Program) -> None:
        self.files = files
        self.runs = [side.runs[file] for file in files]
        self.program = program
        #: What its runs' arguments have in common, which seeds are not.
        self.arguments = shared_arguments(self.runs)
        exact, loose = ({side.names[file][n] for file in files} for n in (0, 1))
        #: What its files' paths have in common, if anything. `loose_name` has no run's number.
        self.loose_name = loose.pop() if len(loose) == 1 else ""
        self.name = exact.pop() if len(exact) == 1 else self.loose_name


def kept_sides(folder: str) -> tuple[Side, Side]:
    """The runs that `compare` kept in a folder. With one in each folder below, they are a suite."""
    runs = runs_among([folder])
    files = [[f for f in runs if os.path.basename(f).startswith(f"{side}.")] for side in SIDES]
    if not all(files):
        raise UsageError(
            f"{folder} lacks the base.data.N and new.data.N that `cperf compare --keep` writes; "
            "give the other build's runs after --vs"
        )
    base, new = map(Side, files)
    for side in base, new:
        side.is_named = True
        places = {file: os.path.relpath(os.path.dirname(file), folder) for file in side.files}
        side.names = {file: (place, place) for file, place in places.items()}
    return base, new


def load_sides(
    base: Side,
    new: Side,
    load: Callable[[str], Profile],
    loader: Loader,
    progress: Progress | None,
) -> None:
    """Fill in each side's runs, errors and groups."""
    if base.files != new.files and (both := set(base.files) & set(new.files)):
        raise UsageError(f"{min(both)} is on both sides")

    def attempt(file: str) -> Profile | Exception:
        try:
            return load(file)
        except (Error, OSError) as error:
            return error

    files = base.files + new.files
    results = map_on_all_cores(
        attempt, files, loader, lambda done: progress and progress("loading", done, len(files))
    )
    sides = [base] * len(base.files) + [new] * len(new.files)
    for side, file, result in zip(sides, files, results, strict=True):
        if isinstance(result, Exception):
            side.errors[file] = result
        elif not result.samples:
            problem = "it has no samples; check the filters, or record for longer"
            side.errors[file] = UsageError(f"{file}: {problem}")
        else:
            side.runs[file] = result
    # One command may serve several benchmarks, as when only its input differs.
    if len(base.series() & new.series()) > 1:
        base.is_named = new.is_named = True
    base.group()
    new.group()


def pair_groups(base: Side, new: Side) -> dict[str, Pair]:
    """Each benchmark's runs in both builds, by name. A build may lack it.

    Two groups pair up by the first key that they share, and that no other group has.
    """
    are_named = base.is_named and new.is_named
    keys: list[Callable[[Group], Hashable]] = [
        lambda g: (g.program.name or g.program.text, g.arguments),
        lambda g: "" if g.name.isdigit() else g.name,
        lambda g: g.arguments,
    ]
    if are_named:
        keys = [
            lambda g: (g.loose_name, g.program.name, g.arguments, g.name),
            lambda g: (g.loose_name, g.program.name, g.arguments),
            lambda g: g.name,
            lambda g: (g.loose_name, g.arguments or g.program.text),
        ]
    pairs: list[Pair] = []
    old_ones, new_ones = base.groups, new.groups
    for key in keys:
        olds, news = _by_unique(key, old_ones), _by_unique(key, new_ones)
        found = [(olds[each], news[each]) for each in olds if each in news]
        pairs += found
        taken = {group for pair in found for group in pair}
        old_ones, new_ones = ([g for g in own if g not in taken] for own in (old_ones, new_ones))
    pairs += [(group, None) for group in old_ones] + [(None, group) for group in new_ones]
    return dict(sorted(zip(_names(pairs, are_named), pairs, strict=True)))


def _by_unique(key: Callable[[Group], Hashable], groups: list[Group]) -> dict[Hashable, Group]:
    counts = Counter(map(key, groups))
    return {own: group for group in groups if (own := key(group)) and counts[own] == 1}


def _names(pairs: list[Pair], are_named: bool) -> list[str]:
    """By their paths where those tell them apart, else by their commands, else by number."""
    members = [[group for group in pair if group] for pair in pairs]
    paths = [
        new.name if old.name == new.name else new.loose_name * are_named
        for old, new in ((groups[0], groups[-1]) for groups in members)
    ]
    counts = Counter(paths)
    seen: Counter[str] = Counter()
    names = []
    for name, groups in zip(paths, members, strict=True):
        if name in ("", ".") or counts[name] > 1:
            text = groups[-1].program.text
            name = f"{name} ({text})" if are_named and name.strip(".") else text or name
        seen[name] += 1
        names.append(name + f" #{seen[name]}" * (seen[name] > 1))
    return names
