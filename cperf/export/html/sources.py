"""A page's inline chains and source text, as assets/source.js reads them."""

from __future__ import annotations

import os

from cperf.base.text import printable
from cperf.export.html.facts import name_data

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from cperf.code.source_text import SourceText
    from cperf.model.values import Source

    #: A path, its checksum, and when its binary was built.
    _File = tuple[str, str | None, float | None]

#: How many lines before and after a sampled one the page has.
CONTEXT = 5


class SourceWriter:
    """A frame is a function, a file, a line, and the frame that it was inlined into or None."""

    def __init__(self, text: SourceText, sources: Iterable[Source]) -> None:
        self._text = text
        # Only an innermost frame has a checksum, so the others borrow it.
        self._checksums = {(source.file, source.built): source.checksum for source in sources}
        self._names: dict[str | None, int] = {}
        self._files: dict[_File, int] = {}
        self._frames: dict[tuple[int, int, int, int | None], int] = {}
        self._numbers: dict[int, int] = {}  # by id, which is quicker; the profile keeps them alive
        self._sampled: set[int] = set()

    def changes(
        self, sources: list[Source | None], sampled: Iterable[int]
    ) -> list[tuple[int, int | None]]:
        """Each position in a listing at which the source changes, with its innermost frame."""
        neighbours = enumerate(zip(sources, [None, *sources], strict=False))
        changes = [
            (position, self._frame_of(source) if source else None)
            for position, (source, last) in neighbours
            if source is not last
        ]
        for source in filter(None, map(sources.__getitem__, sampled)):
            self.add_sampled(source)
        return changes

    def add_sampled(self, source: Source) -> int:
        """Its innermost frame. The page gets the text around each of its frames."""
        number = self._frame_of(source)
        self._sampled.add(number)
        return number

    def _frame_of(self, source: Source) -> int:
        number = self._numbers.get(id(source))
        if number is None:
            names, files, frames, built = self._names, self._files, self._frames, source.built
            for frame in reversed(source.inline_chain):
                path = frame.file or ""
                checksum = (
                    source.checksum if path == source.file else self._checksums.get((path, built))
                )
                name = names.setdefault(frame.function, len(names))
                file = files.setdefault((path, checksum, built), len(files))
                number = frames.setdefault((name, file, frame.line, number), len(frames))
            assert number is not None
            self._numbers[id(source)] = number
        return number

    def data(self) -> dict[str, object]:
        """The text has each instruction's line, and what is around the lines that have samples."""
        frames = list(self._frames)
        lines: list[set[int]] = [set() for _ in self._files]
        for number in set(self._numbers.values()):
            lines[frames[number][1]].add(frames[number][2])
        sampled_names = set()
        waiting = self._sampled.copy()
        while waiting:
            name, file, line, caller = frames[waiting.pop()]
            sampled_names.add(name)
            if line:
                lines[file].update(range(line - CONTEXT, line + CONTEXT + 1))
            if caller is not None:
                waiting.add(caller)
        return {
            "context": CONTEXT,
            "frames": frames,
            "names": [
                name_data(name or "[unknown]", shortens=number in sampled_names)
                for name, number in self._names.items()
            ],
            "files": [self._file_data(*each) for each in zip(self._files, lines, strict=True)],
        }

    def _file_data(self, key: _File, numbers: set[int]) -> dict[str, object]:
        file = self._text.file(*key)
        return {
            "path": printable(key[0] and os.path.normpath(key[0])),
            "problem": file.problem,
            "lines": {n: text for n in sorted(numbers) for text in file.lines(n, n)},
        }
