"""Source files that are filed under their binary's build id: in a root, or by debuginfod."""

from __future__ import annotations

import os

from cperf import _core
from cperf.code.source_search import path_parts
from cperf.errors import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from cperf._types import Progress


def source_place(build_id: str, path: str) -> str:
    """Where a root has it. Two builds may have had different text at one path."""
    return "/".join([".sources", build_id, *path_parts(path)])


class SourcesById:
    """Each method takes a file as `Source` gives it, and returns a path to try, or None.

    `build_id_of` takes the same, and gives its binary's id, if just one binary can be meant.
    """

    def __init__(
        self,
        build_id_of: Callable[[str, float | None], str | None],
        root: str | None,
        fetches: bool,
        progress: Progress | None = None,
    ) -> None:
        self._build_id = build_id_of
        self._root = root
        self._fetches = fetches
        self._progress = progress

    def archived(self, path: str, built: float | None) -> str | None:
        if not self._root or not os.path.isdir(os.path.join(self._root, ".sources")):
            return None
        build_id = self._build_id(path, built)
        return build_id and os.path.join(self._root, source_place(build_id, path))

    def fetched(self, path: str, built: float | None) -> str | None:
        build_id = self._fetches and path.startswith("/") and self._build_id(path, built)
        if not build_id:
            return None
        warnings: list[str] = []
        found = _core.fetch_source(build_id, os.fsencode(path), warnings, self._progress)
        self._fetches = not warnings
        warn(warnings)
        return found
