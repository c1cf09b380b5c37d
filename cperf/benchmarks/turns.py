"""compare: record two commands in turns, so that whatever the machine does hits both alike."""

from __future__ import annotations

import math
import os
import random
import re
import shlex
import tempfile

from cperf.base.perf_words import pair_mark
from cperf.comparing.changes import Diff
from cperf.comparing.words import SIDES
from cperf.errors import UsageError, warn
from cperf.reading.loading import Loader
from cperf.reading.perf_options import options_for
from cperf.reading.perf_record import PerfRecord
from cperf.reading.recorder import command_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from cperf._types import Path, Progress
    from cperf.model.profile import Profile
    from cperf.reading.perf_options import Stacks

#: Every machine has it, and it reads as time. perf's own default, cycles, is missing from most
#: virtual machines, and is two events where there are two kinds of core.
DEFAULT_EVENT = "cpu-clock"
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"])*\"""")
_SHELL_SYNTAX = re.compile(r"(?<!\S)(?:[|&;<]+|\d?>+)|;(?!\S)")


def compare(
    old: Path | Sequence[Path],
    new: Path | Sequence[Path],
    *,
    runs: int = 10,
    events: str | Iterable[str] | None = None,
    stacks: Stacks = False,
    frequency: int | None = None,
    keep: Path | None = None,
    progress: Progress | None = None,
) -> Diff:
    """Run two commands in turns under `perf record`, after a warm-up, and compare them.

    old, new: each one's words, or a string to split into them. No shell runs them. They get no
        input, and their output is dropped.
    runs: how many times to record each.
    events, stacks, frequency: as for `record`, but the default event is cpu-clock.
    keep: a folder in which to keep the recordings, as base.data.N and new.data.N.
    progress: called after each run with (stage, done, total).
    """
    options = options_for(events or DEFAULT_EVENT, frequency, stacks)
    load = Loader({"stacks": bool(stacks)}).load
    return Diff(*record_in_turns([old, new], options, runs, load, keep, progress), paired=True)


def record_in_turns(
    commands: Sequence[Path | Sequence[Path]],
    options: list[str],
    runs: int,
    load: Callable[[str], Profile],
    keep: Path | None,
    progress: Progress | None,
) -> tuple[list[Profile], list[Profile]]:
    """Both commands' runs. The nth of each were made one after the other."""
    if runs < 2:
        raise UsageError("it takes at least two runs of each command to tell a change from noise")
    for command in commands:
        _warn_of_shell_syntax(command)
    # Only recordings that are kept need their binaries in perf's cache.
    options = [*options, "--no-buildid-cache"] if keep is None else options
    perf = PerfRecord(options, *map(command_words, commands), silent=True)
    folder = None if keep is None else _folder_to_keep(os.fsdecode(keep))
    # Each goes first as often as the other, since the second of a pair may find things warmer.
    # The first pair is the warm-up.
    firsts = [0, *random.SystemRandom().sample([0, 1] * math.ceil(runs / 2), runs)]
    turns = [(run, side) for run, first in enumerate(firsts) for side in (first, 1 - first)]
    series = os.urandom(4).hex()
    sides: tuple[list[Profile], list[Profile]] = [], []
    with perf.postponing_signals(), tempfile.TemporaryDirectory(prefix="cperf-") as scratch:
        for done, (run, side) in enumerate(turns, 1):
            # One scratch file is written over and over, as stack dumps would soon fill a disk.
            name = f"{folder}/{SIDES[side]}.data.{run}" if folder and run else f"{scratch}/run"
            profile = perf.run(
                name,
                which=side,
                mark=pair_mark(series, run),
                in_series=True,
                keeps_failure=False,
                read=load,
            )
            assert profile is not None
            if not profile.samples:
                raise UsageError(
                    f"a run of the {SIDES[side]} command has no samples; give it more work, raise "
                    "the frequency, or check the filters"
                )
            sides[side].append(profile)
            if progress:
                progress("recording", done, len(turns))
    return sides[0][1:], sides[1][1:]


def _warn_of_shell_syntax(command: Path | Sequence[Path]) -> None:
    if isinstance(command, str) and (found := _SHELL_SYNTAX.search(_QUOTED.sub("x", command))):
        cure = f"sh -c {shlex.quote(command)}"
        warn([f"no shell runs the command, so `{found[0]}` is an argument; for one, give: {cure}"])


def _folder_to_keep(folder: str) -> str:
    os.makedirs(folder, exist_ok=True)
    for name in sorted(os.listdir(folder)):
        if name.startswith(tuple(f"{side}.data." for side in SIDES)):
            raise UsageError(f"{folder} already has recordings, such as {name}; choose another")
    return folder
