"""record: run a command under `perf record`, and load the result."""

from __future__ import annotations

import os

from cperf.reading.loading import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from cperf._types import Path
    from cperf.model.profile import Profile


def record(
    command: Path | Sequence[Path],
    *,
    events: str | Iterable[str] | None = None,
    frequency: int | None = None,
    stacks: bool = False,
    output: Path | None = None,
) -> Profile:
    """Run a command under `perf record`, and load the result.

    command: its words, or a string to split into them. No shell runs it.
    events: as perf's -e takes them; by default, perf chooses.
    frequency: samples a second.
    stacks: record call chains too, by frame pointers.
    output: where to keep the recording; by default, it isn't kept.
    """
    import shlex
    import tempfile

    from cperf.reading.perf_record import PerfRecord

    if isinstance(command, (str, bytes)):
        command = shlex.split(os.fsdecode(command))
    words = [
        os.fsdecode(word) for word in ([command] if isinstance(command, os.PathLike) else command)
    ]
    options = ["-g"] if stacks else []
    for event in [events] if isinstance(events, str) else events or ():
        options += ["-e", event]
    if frequency is not None:
        options += ["-F", str(frequency)]
    perf = PerfRecord(options, words)
    with perf.postponing_signals(), tempfile.TemporaryDirectory(prefix="cperf-") as folder:
        profile = perf.run(
            os.path.join(folder, "perf.data") if output is None else os.fsdecode(output),
            keeps_failure=output is not None,
            read=lambda path: load(path, stacks=stacks),
        )
    assert profile is not None
    return profile
