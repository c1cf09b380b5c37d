"""Source files that are filed under their binary's build id: in a root, or by debuginfod."""

from __future__ import annotations

import os

from cperf import _core
from cperf.code.source_search import path_parts
from cperf.errors import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf._types import Progress
    from cperf.model.profile import Profile


def source_place(build_id: str, path: str) -> str:
    """Where a root has it. Two builds may have had different text at one path."""
    return "/".join([".sources", build_id, *path_parts(path)])


class SourcesById:
    """Each method takes a file as `Source` gives it, and returns a path to try, or None."""

    def __init__(
        self, profile: Profile, root: str | None, fetches: bool, progress: Progress | None = None
    ) -> None:
        self._profile = profile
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

    def _build_id(self, path: str, built: float | None) -> str | None:
        """None unless just one binary can be meant."""
        ids = {
            binary.build_id
            for binary, sources in self._profile.known_sources().items()
            if any(s.built == built and path in (f.file for f in s.inline_chain) for s in sources)
        }
        return ids.pop() if len(ids) == 1 else None
