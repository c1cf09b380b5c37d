"""Finding recordings and saved profiles in folders, and the benchmarks that their paths name."""

from __future__ import annotations

import os
import re
from collections import Counter

from cperf.base.perf_words import SCRATCH
from cperf.comparing.words import SIDES
from cperf.errors import UsageError, describe, warn
from cperf.reading.loading import is_recording

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

# What `cperf record` and perf leave of failed and earlier recordings.
_LEFT_OVERS = ".failed", ".old"
_FORMAT_SUFFIXES = r"(?:\.(?:data|perf|perf_data|prof|profile|json|gz|test))*"
_SUFFIXES = re.compile(rf"{_FORMAT_SUFFIXES}(\.(?:run[-_]?)?\d+)?{_FORMAT_SUFFIXES}$")
_LAST_NUMBER = re.compile(r"(^|[-_]|(^|[-_])run[-_]?)\d+$")
_RECORDING_NAME = re.compile(r"(\.perf_data|\.data\.\d+|perf\.data)$")


class RunFiles:
    """One build's runs. `names` has each file, with the two names that `names_of` gives."""

    def __init__(self, names: dict[str, tuple[str, str]], is_named: bool) -> None:
        self.names = names
        self.files = list(names)
        self.is_named = is_named  #: Whether paths name benchmarks. Loose files may have any name.

    def may_be_suite(self) -> bool:
        return self.is_named and len({loose for _, loose in self.names.values()}) > 1

    def series(self) -> set[str]:
        """The names that several files have."""
        counts = Counter(loose for _, loose in self.names.values())
        return {name for name, count in counts.items() if count > 1}


def both_builds(base: Sequence[str], new: Sequence[str] | None) -> list[RunFiles]:
    """From each build's files and folders or, without `new`, from a folder that `compare` kept."""
    if new is not None:
        return [_given_runs(base), _given_runs(new)]
    if len(base) != 1 or not is_folder_of_runs(base[0]):
        raise UsageError("give both builds' runs, or one folder that `compare` kept")
    return _kept_runs(base[0])


def _given_runs(paths: Sequence[str]) -> RunFiles:
    files = runs_among(paths)
    folders = set(filter(is_folder_of_runs, paths))
    kept = [{os.path.dirname(file) for file in files if _is_kept(file, side)} for side in SIDES]
    if folders and (both := kept[0] & kept[1]):
        raise UsageError(
            f"{min(both)} has the runs of two builds; give it alone to compare them, or give only "
            "one build's files, such as new.data.*"
        )
    top = os.path.commonpath(
        [os.path.abspath(path if path in folders else os.path.dirname(path)) for path in paths]
    )
    return RunFiles({file: names_of(os.path.relpath(file, top)) for file in files}, bool(folders))


def _kept_runs(folder: str) -> list[RunFiles]:
    """Both builds' runs that `compare` kept. Each folder below this one is a benchmark."""
    places = {f: os.path.relpath(os.path.dirname(f), folder) for f in runs_among([folder])}
    sides = [{f: (at, at) for f, at in places.items() if _is_kept(f, side)} for side in SIDES]
    if not all(sides):
        raise UsageError(
            f"{folder} lacks the base.data.N and new.data.N that `cperf compare --keep` writes; "
            "give the other build's runs after --vs"
        )
    return [RunFiles(names, is_named=True) for names in sides]


def _is_kept(file: str, side: str) -> bool:
    return os.path.basename(file).startswith(f"{side}.data")


def is_folder_of_runs(path: str) -> bool:
    """A folder may also be one recording, as `perf record --threads` makes."""
    return os.path.isdir(path) and not is_recording(_head(os.path.join(path, "data")))


def runs_among(paths: Sequence[str]) -> list[str]:
    """These files, and the runs in these folders. A pattern such as base.* easily takes in more."""
    files: dict[str, str] = {}  # by where they really are
    for path in paths:
        if path.endswith(_LEFT_OVERS) and len(paths) > 1 and not is_folder_of_runs(path):
            raise UsageError(f"{path} is left from a failed or earlier recording; leave it out")
        real = os.path.realpath(path)
        for file in _runs_in(path) if is_folder_of_runs(path) else [path]:
            if (place := os.path.normpath(f"{real}/{file[len(path) :]}")) in files:
                raise UsageError(f"{file} is given twice, which would hide the spread between runs")
            files[place] = file
    if not files:
        raise UsageError(f"there are no recordings or saved profiles in {', '.join(paths)}")
    return list(files.values())


def _runs_in(folder: str) -> list[str]:
    """At any depth, with run 2 before run 10. A benchmark's links to one file are one run."""
    runs: dict[object, str] = {}
    for path in sorted(_walk(folder, [os.path.realpath(folder)]), key=_in_order_of_numbers):
        status = os.stat(path)
        runs.setdefault((names_of(path[len(folder) :])[1], status.st_dev, status.st_ino), path)
    return list(runs.values())


def _in_order_of_numbers(path: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path)


def _walk(folder: str, trees: list[str]) -> Iterator[str]:
    """A link to a folder is followed, unless that is in or above one of the `trees` on the way."""
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        warn([f"left out {describe(error)}"])
        return
    for entry in entries:
        if entry.name.startswith((".", SCRATCH)) or entry.name.endswith(_LEFT_OVERS):
            continue
        if os.path.isfile(entry.path):
            if is_run(entry.path):
                yield entry.path
        elif not os.path.isdir(entry.path):
            continue
        elif not is_folder_of_runs(entry.path):
            yield entry.path
        elif not entry.is_symlink():
            yield from _walk(entry.path, trees)
        else:
            target = os.path.realpath(entry.path)
            if not any(os.path.commonpath([tree, target]) in (tree, target) for tree in trees):
                yield from _walk(entry.path, [*trees, target])


def is_run(path: str) -> bool:
    """By its name, since a run that is empty or damaged must be reported, or by how it starts."""
    if _RECORDING_NAME.search(path) or is_recording(head := _head(path)):
        return True
    from cperf.saved.reader import names_our_format

    return names_our_format(head)


def _head(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as stream:
            return stream.read(4096)
    except OSError:
        return b""


def names_of(path: str) -> tuple[str, str]:
    """A run's path less its suffixes, and that less what may be its run's number.

    Only the other runs can tell whether the number in `sha-1.data` or `2/sort.data` is one.
    """
    folder, file = os.path.split(path)
    suffixes = _SUFFIXES.search(file)
    assert suffixes
    stem = file[: suffixes.start()] or file
    # What `compare` keeps is named for its build, and its folder for the benchmark.
    exact = folder if stem in SIDES and folder.strip("/") else os.path.join(folder, stem)
    if suffixes[1]:
        return exact, exact
    parts = exact.split("/")
    numbered = [n for n, part in enumerate(parts) if _LAST_NUMBER.match(part)]
    at = numbered[-1] if numbered else -1
    parts[at] = _LAST_NUMBER.sub("", parts[at])
    return exact, "/".join(filter(None, parts)) or "."
