"""From a command's arguments to what it shows: runs, their events and their source text."""

from __future__ import annotations

import os
import sys

from cperf.cli.terminal import PROGRESS, say
from cperf.errors import UsageError
from cperf.model.tables import choose_event
from cperf.reading.loading import Loader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace
    from collections.abc import Iterator

    from typing_extensions import Unpack

    from cperf._types import Needs, Source
    from cperf.code.source_text import SourceText
    from cperf.model.profile import Profile


def run_files(paths: list[str]) -> list[str]:
    """A folder stands for the runs in it."""
    if len(paths) == 1 and not os.path.isdir(paths[0]):
        return paths
    from cperf.benchmarks.files import runs_among

    return runs_among(paths)


def load_pooled(loader: Loader, files: list[str]) -> Profile:
    """One file's profile, or the sum of repeat runs."""
    if len(files) == 1:
        return loader.load(source_for(files[0]))
    from cperf.model.pooling import pool_of_repeats
    from cperf.reading.workers import map_on_all_cores

    runs = map_on_all_cores(
        lambda file: loader.load(source_for(file)),
        files,
        loader,
        lambda done: PROGRESS("loading", done, len(files)),
    )
    profile = pool_of_repeats(runs)
    profile.filter_hint = runs[0].filter_hint
    say(f"pooled {len(runs):,} runs; counts and times are their sums")
    return profile


def is_input(word: str) -> bool:
    """Whether an argument names a run, and not a function that a file happens to be named after."""
    if not os.path.exists(word):
        return False
    from cperf.benchmarks.files import is_folder_of_runs, is_run

    return word.endswith("/") if is_folder_of_runs(word) else os.path.isdir(word) or is_run(word)


def loader_for(options: Namespace, *, quiet: bool = False, **needs: Unpack[Needs]) -> Loader:
    """`options` has those of `Parser.add_load_flags`, which are named as `load`'s keywords."""
    return Loader(
        {
            "root": options.root, "nm": options.nm, "objdump": options.objdump,
            "debug_dirs": options.debug_dirs, "vmlinux": options.vmlinux,
            "kallsyms": options.kallsyms, "debuginfod": options.debuginfod, "pid": options.pid,
            "tid": options.tid, "comm": options.comm, "cpu": options.cpu, "binary": options.binary,
            "time": options.time, "stacks": bool(options.stacks), "partial": options.partial,
            "progress": None if quiet else PROGRESS,
        },
        **needs,
    )  # fmt: skip


def source_text_for(
    options: Namespace, profile: Profile, *, for_sharing: bool = False
) -> SourceText:
    from cperf.code.source_by_id import SourcesById
    from cperf.code.source_text import SourceText

    def paths() -> Iterator[str]:
        for source in set(filter(None, profile.location_sources())):
            yield from (frame.file for frame in source.inline_chain if frame.file)

    def build_id_of(path: str, built: float | None) -> str | None:
        ids = {
            binary.build_id
            for binary, sources in profile.known_sources().items()
            if any(s.built == built and path in (f.file for f in s.inline_chain) for s in sources)
        }
        return ids.pop() if len(ids) == 1 else None

    by_id = SourcesById(build_id_of, options.root, options.debuginfod, PROGRESS)
    return SourceText(
        options.root, options.source_dirs, for_sharing=for_sharing, paths=paths(), by_id=by_id
    )


def source_for(file: str) -> Source:
    if file != "-":
        return file
    if sys.stdin.isatty():
        raise UsageError("standard input is a terminal; pipe a recording in, or name a file")
    return sys.stdin.buffer


def has_filter(options: Namespace) -> bool:
    return any((options.pid, options.tid, options.comm, options.cpu, options.binary, options.time))


def no_samples(profile: Profile) -> str:
    if profile.filter_hint is not None:
        hint = profile.filter_hint or "`cperf report --by thread` lists the threads"
        return f"no samples pass the filter; {hint}"
    return "the recording has no samples; record for longer, or with a higher -F"


def chosen_events(events: list[str], wanted: list[str] | None) -> list[str]:
    """`cycles` will do for `cycles:u`, if that leaves no doubt."""
    return list(dict.fromkeys(choose_event(events, name) for name in wanted or events))
