"""The text of source lines, from the files that debug information names.

Wrong text beside a hot instruction is worse than none, so a file is shown only if something says
that it is the one that was compiled. docs/internals/source.md has the rules.
"""

from __future__ import annotations

import os
import stat

from cperf.base.short_names import short_name
from cperf.base.text import printable
from cperf.code.source_search import SourceSearch
from cperf.errors import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from cperf.code.source_by_id import SourcesById
    from cperf.model.values import Source

MAX_FILE_SIZE = 64 << 20
MAX_LINE_LENGTH = 300
_BOM = b"\xef\xbb\xbf"

# What may be wrong with a file, and the cure.
_MISSING = "it was not found"
_EDITED = "its checksum shows that it has changed since the build"
_NEWER = "it is newer than its binary"
_PRIVATE = "only its owner can read it"
_DOUBTFUL = "it is newer than its binary, and may have changed"
_WARNINGS = {
    _EDITED: "no source text for {path}, or for any other file whose checksum shows that it has "
    "changed since the build; name a folder with the old version in --source-dirs",
    _NEWER: "no source text for {path}, or for any other file that is newer than its binary; "
    "if it hasn't changed, pass --source-dirs {folder}",
    _PRIVATE: "no source text for {path}, or for any other file that only its owner can read; "
    "to share it, pass --source-dirs {folder}",
    _DOUBTFUL: "{path} is newer than its binary, which has no checksum of it; lines from such "
    "files are marked",
}


class SourceFile:
    """A file's lines. `problem` says why it has none, or why they are in doubt; else it is None."""

    def __init__(self, contents: bytes = b"", problem: str | None = None, path: str = "") -> None:
        self._lines = contents.removeprefix(_BOM).splitlines()
        self.problem = problem
        self.path = path  #: Where it was found.

    def __len__(self) -> int:
        return len(self._lines)

    def lines(self, first: int, last: int) -> list[str]:
        """Those of lines `first` to `last` that exist, counting from 1. Show `problem` by them."""
        return [_shown(line.rstrip()) for line in self._lines[max(first - 1, 0) : max(last, 0)]]

    def line(self, number: int) -> str:
        """One line to show alone: without its indent, and marked if in doubt. Empty if absent."""
        text = _shown(self._lines[number - 1].strip()) if 0 < number <= len(self) else ""
        return f"[may have changed] {text}" if text and self.problem else text


class SourceText:
    """Finds, checks and reads each file once, and warns once of each kind of problem.

    `for_sharing` says that the text goes into a file that others may get. `paths` are all the
    profile's source files, which tell what each of `source_dirs` is a copy of. They are gone
    through only if a file has to be looked for there.
    """

    def __init__(
        self,
        root: str | None = None,
        source_dirs: Sequence[str] = (),
        *,
        for_sharing: bool = False,
        paths: Iterable[str] = (),
        by_id: SourcesById | None = None,
    ) -> None:
        self._by_id = by_id
        self._search = SourceSearch(root, source_dirs, paths)
        self._for_sharing = for_sharing
        self._files: dict[tuple[str, str | None, float | None], SourceFile] = {}
        self._unsaid = dict(_WARNINGS)

    def file(
        self, path: str, checksum: str | None = None, built: float | None = None
    ) -> SourceFile:
        """`checksum` is the MD5 that the compiler noted, and `built` the latest time at which it
        can have run, in seconds since 1970."""
        key = path, checksum, built
        if key not in self._files:
            self._files[key] = found = self._find(path, checksum, built)
            self._warn_of(found)
        return self._files[key]

    def line(self, source: Source) -> str:
        return self.file(source.file, source.checksum, source.built).line(source.line)

    def _find(self, path: str, checksum: str | None, built: float | None) -> SourceFile:
        if self._by_id and (own := _of_the_build(self._by_id.archived(path, built), checksum)):
            return own
        found = self._by_checksum(path, checksum) if checksum else self._by_time(path, built)
        if self._by_id and found.problem:
            return _of_the_build(self._by_id.fetched(path, built), checksum) or found
        return found

    def _by_checksum(self, path: str, checksum: str) -> SourceFile:
        differing = None
        for candidate in self._search.candidates(path):
            contents = _read(candidate)
            if contents and _has_checksum(contents, checksum):
                return SourceFile(contents, path=candidate)
            if contents and not differing:
                differing = candidate
        return SourceFile(b"", _EDITED, differing) if differing else SourceFile(problem=_MISSING)

    def _by_time(self, path: str, built: float | None) -> SourceFile:
        newer = doubtful = None
        for candidate in self._search.likely_candidates(path):
            contents = _read(candidate)
            if not contents:
                continue
            if (
                self._for_sharing
                and not self._search.is_named(candidate)
                and _is_private(candidate)
            ):
                return SourceFile(b"", _PRIVATE, candidate)
            if built is None or not self._search.is_newer(candidate, built):
                return SourceFile(contents, path=candidate)
            if not doubtful and self._search.may_be_a_copy(candidate):
                doubtful = candidate, contents
            newer = newer or candidate
        if doubtful:
            return SourceFile(doubtful[1], _DOUBTFUL, doubtful[0])
        return SourceFile(b"", _NEWER, newer) if newer else SourceFile(problem=_MISSING)

    def _warn_of(self, file: SourceFile) -> None:
        if message := self._unsaid.pop(file.problem or "", None):
            import shlex

            folder = shlex.quote(os.path.dirname(os.path.realpath(file.path)))
            warn([printable(message.format(path=file.path, folder=folder))])


def _of_the_build(path: str | None, checksum: str | None) -> SourceFile | None:
    """A file that a build id led to. Its time says nothing."""
    contents = _read(path) if path else b""
    if path and contents and (not checksum or _has_checksum(contents, checksum)):
        return SourceFile(contents, path=path)
    return None


def _read(path: str) -> bytes:
    """Empty unless it is a regular file that has a size, as those in /proc don't."""
    try:
        if os.path.isfile(path) and 0 < os.path.getsize(path) <= MAX_FILE_SIZE:
            with open(path, "rb") as stream:
                return stream.read()
    except OSError:
        pass
    return b""


def _has_checksum(contents: bytes, checksum: str) -> bool:
    """A checkout or an editor may have changed its line ends or its BOM, which moves no line."""
    from hashlib import md5

    plain = contents.removeprefix(_BOM).replace(b"\r\n", b"\n")
    return any(
        md5(start + text, usedforsecurity=False).hexdigest() == checksum
        for text in (contents.removeprefix(_BOM), plain, plain.replace(b"\n", b"\r\n"))
        for start in (b"", _BOM)
    )


def _is_private(path: str) -> bool:
    """Whether the file, or a folder on the way to it, keeps out everyone but its owner."""
    path = os.path.realpath(path)
    others, group = stat.S_IROTH, stat.S_IRGRP
    while path != "/":
        status = os.stat(path)
        if not (status.st_mode & others or (status.st_mode & group and _group_is_shared(status))):
            return True
        path = os.path.dirname(path)
        others, group = stat.S_IXOTH, stat.S_IXGRP
    return False


def _group_is_shared(status: os.stat_result) -> bool:
    """Many a file's group has no member but the owner: a user's own, or that of /etc/shadow."""
    import grp
    import pwd

    try:
        return bool(set(grp.getgrgid(status.st_gid).gr_mem) - {pwd.getpwuid(status.st_uid).pw_name})
    except KeyError:
        return False


def _shown(line: bytes) -> str:
    return printable(line.decode("utf-8", "surrogateescape").expandtabs()[:MAX_LINE_LENGTH])


def describe(source: Source) -> str:
    """`file.c:12`, and for inlined code, `(in inner, inlined at file.c:30)`."""
    places = [
        f"{os.path.basename(frame.file or '?')}:{frame.line}" for frame in source.inline_chain
    ]
    if len(places) == 1:
        return printable(places[0])
    inner = short_name(source.inline_chain[0].function or "?", 60)
    return printable(f"{places[0]} (in {inner}, inlined at {', '.join(places[1:])})")
