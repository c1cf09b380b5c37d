"""From two lists of files to benchmarks: each program's runs in both builds, under one name."""

from __future__ import annotations

from collections import Counter

from cperf.errors import Error, UsageError
from cperf.model.programs import Program, group_by_program, shared_arguments
from cperf.reading.workers import map_on_all_cores

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterator

    from cperf._types import Progress
    from cperf.benchmarks.files import RunFiles
    from cperf.model.profile import Profile
    from cperf.reading.loading import Loader

    Pair = tuple["Group | None", "Group | None"]


class Group:
    """One program's runs in one build."""

    def __init__(self, runs: dict[str, Profile], listed: RunFiles, program: Program) -> None:
        self.files = list(runs)
        self.runs = list(runs.values())
        self.program = program
        #: What its runs' arguments have in common, which seeds are not.
        self.arguments = shared_arguments(self.runs)
        exact, loose = ({listed.names[file][n] for file in runs} for n in (0, 1))
        #: What its files' paths have in common, if anything. `loose_name` has no run's number.
        self.loose_name = loose.pop() if len(loose) == 1 else ""
        self.name = exact.pop() if len(exact) == 1 else self.loose_name


class Side:
    """What came of loading one build's files. If it `is_named`, their paths name benchmarks."""

    def __init__(self, listed: RunFiles, loaded: list[Profile | Exception], is_named: bool) -> None:
        self.is_named = is_named
        self.errors = [error for error in loaded if isinstance(error, Exception)]
        results = zip(listed.files, loaded, strict=True)
        runs = {file: run for file, run in results if not isinstance(run, Exception)}
        self.groups = list(_groups(runs, listed, is_named))


def _groups(runs: dict[str, Profile], listed: RunFiles, is_named: bool) -> Iterator[Group]:
    """Runs are repeats if they are of one program and, where names count, have one name."""
    by_name: dict[str, list[str]] = {}
    for file in runs:
        by_name.setdefault(listed.names[file][1] if is_named else "", []).append(file)
    for files in by_name.values():
        programs = [Program(runs[file]) for file in files]
        # In a folder, sha-1.data and sha-256.data are no series, but sha.data.1 and .2 are.
        is_series = len({listed.names[file][0 if is_named else 1] for file in files}) == 1
        for own in group_by_program(programs, is_series=is_series):
            yield Group({files[n]: runs[files[n]] for n in own}, listed, programs[own[0]])


def load_sides(
    base: RunFiles,
    new: RunFiles,
    load: Callable[[str], Profile],
    loader: Loader,
    progress: Progress | None,
) -> tuple[Side, Side]:
    if base.files != new.files and (both := set(base.files) & set(new.files)):
        raise UsageError(f"{min(both)} is on both sides")

    def attempt(file: str) -> Profile | Exception:
        try:
            run = load(file)
        except (Error, OSError) as error:
            return error
        if not run.samples:
            return UsageError(f"{file}: it has no samples; check the filters, or record for longer")
        return run

    files = base.files + new.files
    results = map_on_all_cores(
        attempt, files, loader, lambda done: progress and progress("loading", done, len(files))
    )
    # One command may serve several benchmarks, as when only its input differs.
    have_series = len(base.series() & new.series()) > 1
    return (
        Side(base, results[: len(base.files)], base.is_named or have_series),
        Side(new, results[len(base.files) :], new.is_named or have_series),
    )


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
    paths = [_shared_path(groups[0], groups[-1], are_named) for groups in members]
    counts = Counter(paths)
    seen: Counter[str] = Counter()
    names = []
    for name, groups in zip(paths, members, strict=True):
        if name in ("", ".") or counts[name] > 1:
            text = groups[-1].program.text
            name = f"{name} ({text})" if are_named and name.strip(".") else text or name
        seen[name] += 1
        names.append(f"{name} #{seen[name]}" if seen[name] > 1 else name)
    return names


def _shared_path(old: Group, new: Group, are_named: bool) -> str:
    if old.name == new.name:
        return new.name
    return new.loose_name if are_named else ""
