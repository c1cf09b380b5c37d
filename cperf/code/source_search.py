"""Where a source file may be: under the root, where it was compiled, or in a source folder."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

#: A tail with this many parts is taken to be the same file, wherever it was compiled.
_TELLING_TAIL = 3
#: How long after a root was made its files may still have been being copied in.
_COPYING_SECONDS = 5


class SourceSearch:
    def __init__(self, root: str | None, folders: Sequence[str], paths: Iterable[str]) -> None:
        self._root = None if not root or os.path.realpath(root) == "/" else root.rstrip("/") + "/"
        self._folders = [os.path.join(os.path.realpath(folder), "") for folder in folders]
        self._paths = paths
        self._origins: dict[str, list[str]] | None = None

    def candidates(self, path: str) -> Iterator[str]:
        """Every place that is worth a look, the likeliest first."""
        yield from self._unmoved(path)
        parts = path_parts(path)
        for start in range(len(parts)):
            for folder in self._folders:
                yield folder + "/".join(parts[start:])

    def likely_candidates(self, path: str) -> Iterator[str]:
        """For a file that has no checksum to tell it from its namesakes."""
        yield from self._unmoved(path)
        matches = [(_split(folder, path), folder) for folder in self._folders]
        for (head, tail), folder in sorted(matches, key=lambda match: -len(match[0][1])):
            if len(tail) >= _TELLING_TAIL or (tail and self._origin_of(folder) in (head, None)):
                yield folder + "/".join(tail)
                return

    def is_named(self, candidate: str) -> bool:
        """Whether it is in one of the source folders, and no mere link from there."""
        return os.path.realpath(candidate).startswith(tuple(self._folders))

    def may_be_a_copy(self, candidate: str) -> bool:
        """Whether the user pointed at it. Copying changes a file's time, and not its text."""
        return self.is_named(candidate) or self._is_under_root(candidate)

    def is_newer(self, candidate: str, built: float) -> bool:
        """What came into a root when that was made was copied along with the binaries."""
        if self._root and self._is_under_root(candidate):
            built = max(built, os.path.getmtime(self._root) + _COPYING_SECONDS)
        changed = os.path.getmtime(candidate)
        return (changed if built % 1 else int(changed)) > built  # Archives keep whole seconds.

    def _is_under_root(self, candidate: str) -> bool:
        return self._root is not None and candidate.startswith(self._root)

    def _unmoved(self, path: str) -> list[str]:
        return [self._root + "/".join(path_parts(path)), path] if self._root else [path]

    def _origin_of(self, folder: str) -> list[str] | None:
        """The folder of the build that this one is a copy of, if the profile's paths show one.

        Each Rust library has a src/lib.rs, and many C ones have a util.c, so a short tail fits
        files of other projects too. The origin is the head that fits the most files. Among equals
        it is the shortest, as libraries tend to lie deeper than the program.
        """
        if self._origins is None:
            self._origins = {}
            paths = sorted(set(map(os.path.normpath, self._paths)))
            for each in self._folders:
                votes: dict[tuple[str, ...], int] = {}
                for head, tail in (_split(each, path) for path in paths):
                    if tail:
                        votes[tuple(head)] = votes.get(tuple(head), 0) + 1
                if votes:
                    self._origins[each] = list(max(votes, key=lambda h: (votes[h], -len(h))))
        return self._origins.get(folder)


def path_parts(path: str) -> list[str]:
    return [part for part in os.path.normpath(path).split("/") if part not in ("", ".", "..")]


def _split(folder: str, path: str) -> tuple[list[str], list[str]]:
    """A path's head, and its longest tail that is a file in the folder, which may be empty."""
    parts = path_parts(path)
    starts = (n for n in range(len(parts)) if os.path.isfile(folder + "/".join(parts[n:])))
    start = next(starts, len(parts))
    return parts[:start], parts[start:]
