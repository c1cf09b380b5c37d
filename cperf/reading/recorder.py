"""record: run a command under `perf record`, and load the result."""

from __future__ import annotations

import os

from cperf.errors import UsageError
from cperf.reading.loading import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from cperf._types import Path
    from cperf.model.profile import Profile
    from cperf.reading.perf_options import Stacks


def record(
    command: Path | Sequence[Path],
    *,
    events: str | Iterable[str] | None = None,
    frequency: int | None = None,
    stacks: Stacks = False,
    output: Path | None = None,
) -> Profile:
    """Run a command under `perf record`, and load the result.

    command: its words, or a string to split into them. No shell runs it.
    events: as perf's -e takes them; by default, perf chooses.
    frequency: samples a second.
    stacks: record call chains too: True by frame pointers, or "dwarf" for code without them.
    output: where to keep the recording; by default, it isn't kept.
    """
    import tempfile

    from cperf.reading.perf_options import options_for
    from cperf.reading.perf_record import PerfRecord

    perf = PerfRecord(options_for(events, frequency, stacks), command_words(command))
    with perf.postponing_signals(), tempfile.TemporaryDirectory(prefix="cperf-") as folder:
        profile = perf.run(
            os.path.join(folder, "perf.data") if output is None else os.fsdecode(output),
            keeps_failure=output is not None,
            read=lambda path: load(path, stacks=bool(stacks)),
        )
    assert profile is not None
    return profile


def command_words(command: Path | Sequence[Path]) -> list[str]:
    """A string is split as a shell would split it."""
    import shlex

    if not isinstance(command, (str, bytes)):
        return list(map(os.fsdecode, [command] if isinstance(command, os.PathLike) else command))
    text = os.fsdecode(command)
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UsageError(f"cannot split `{text}` into words: {str(error).lower()}") from None
    return [os.path.expanduser(word) for word in words[:1]] + words[1:]
