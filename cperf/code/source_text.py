"""The text of source lines, from the files that debug information names."""

from __future__ import annotations

import os

from cperf.base.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.model.parts import Source

MAX_FILE_SIZE = 64 << 20
MAX_LINE_LENGTH = 300


class SourceText:
    """Reads each file once: under the binary cache root if it is there, else where it was."""

    def __init__(self, root: str | None = None) -> None:
        self._root = root or ""
        self._files: dict[str, list[bytes]] = {}

    def line(self, source: Source) -> str:
        """Empty if the file or the line isn't there."""
        if source.file not in self._files:
            self._files[source.file] = self._read(source.file)
        lines = self._files[source.file][max(source.line - 1, 0) : source.line]
        text = lines[0].decode("utf-8-sig", "surrogateescape") if lines else ""
        return printable(text.strip().expandtabs()[:MAX_LINE_LENGTH])

    def _read(self, path: str) -> list[bytes]:
        for candidate in (os.path.join(self._root, path.lstrip("/")) if self._root else path), path:
            try:
                if os.path.isfile(candidate) and 0 < os.path.getsize(candidate) <= MAX_FILE_SIZE:
                    with open(candidate, "rb") as stream:
                        return stream.read().splitlines()
            except OSError:
                continue
        return []


def describe(source: Source) -> str:
    """`file.c:12`, and for inlined code, `(in inner, inlined at file.c:30)`."""
    places = [
        f"{os.path.basename(frame.file or '?')}:{frame.line}" for frame in source.inline_chain
    ]
    if len(places) == 1:
        return printable(places[0])
    inner = source.inline_chain[0].function
    return printable(f"{places[0]} (in {inner}, inlined at {', '.join(places[1:])})")
