"""Where a command's result goes: a file, or standard output."""

from __future__ import annotations

import os
import sys

from cperf.base.files import compressed_pieces, pieces, write_file
from cperf.cli.terminal import PROGRESS
from cperf.errors import UsageError
from cperf.reading.loading import is_recording_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.base.files import Contents


def format_for(output: str | None, suffixes: dict[str, str]) -> str | None:
    """The format that a file's name asks for, if it asks for one."""
    name = (output or "").lower()
    return next((kind for suffix, kind in suffixes.items() if name.endswith(suffix)), None)


def check_output(output: str | None, inputs: list[str]) -> None:
    """Refuse to write over an input, or over any recording, which can't be made again."""
    if output is None or output == "-" or not os.path.isfile(output):
        return
    if any(os.path.exists(path) and os.path.samefile(path, output) for path in inputs):
        raise UsageError(f"{output} is also the input; choose another name for the output")
    if is_recording_file(output):
        raise UsageError(f"{output} is a recording; choose another name for the output")


def write_output(output: str | None, data: Contents, *, is_compressed: bool = False) -> None:
    """A name that ends in .gz gets gzip data."""
    PROGRESS.close()
    if output is None or output == "-":
        sys.stdout.buffer.writelines(pieces(data))
        sys.stdout.flush()
    elif output.lower().endswith(".gz") and not is_compressed:
        write_file(output, compressed_pieces(data))
    else:
        write_file(output, data)
