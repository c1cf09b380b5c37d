"""Putting perf's command line into a recording.

It tells benchmarks apart, and which runs `compare` made as a pair. But perf 7 records only its own
path, with no arguments.
"""

from __future__ import annotations

import os
import struct
from contextlib import suppress

# The part of a file's header that has its data's offset and size and, after a gap, its features.
_HEADER = struct.Struct("40xQQ16xL")
_SECTION = struct.Struct("=QQ")  # an offset and a size
_COMMAND_LINE = 1 << 11  # among the features


def write_command_line(path: str, words: list[str]) -> None:
    """`path` is a whole recording that was made on this machine. It may be a directory.

    If the disk is full, the recording stays as perf wrote it, which is better than none.
    """
    file = os.path.join(path, "data") if os.path.isdir(path) else path
    with suppress(OSError), open(file, "r+b") as stream:
        data_offset, data_size, features = _HEADER.unpack(stream.read(_HEADER.size))
        if not features & _COMMAND_LINE:
            return
        section = struct.pack("=I", len(words)) + b"".join(map(_string, words))
        offset = stream.seek(0, os.SEEK_END)
        stream.write(section)
        # After the data comes a table with the section of each feature that the file has.
        position = (features & (_COMMAND_LINE - 1)).bit_count()
        stream.seek(data_offset + data_size + position * _SECTION.size)
        stream.write(_SECTION.pack(offset, len(section)))


def _string(word: str) -> bytes:
    text = os.fsencode(word) + b"\0"
    return struct.pack("=I", len(text)) + text
