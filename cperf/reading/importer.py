"""importPerf: the hot functions and their instructions, in the shape that LNT uses."""

from __future__ import annotations

import os

from cperf import _core
from cperf.errors import warn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf._types import ImportedProfile, Path


def encode_path(path: Path | None) -> bytes | None:
    return None if path is None else os.fsencode(path)


def encode_tool(tool: Path | None) -> bytes | None:
    """A string is a command line. A path object is one word, whatever is in it."""
    if isinstance(tool, os.PathLike):
        return b"'" + os.fsencode(tool).replace(b"'", b"'\\''") + b"'"
    return encode_path(tool)


def importPerf(
    fname: Path, nm: Path = "nm", objdump: Path = "objdump", binaryCacheRoot: Path = ""
) -> ImportedProfile:
    """Read a recording, and list the functions with over 0.5% of any event.

    Returns plain objects, in which each count is a sum of periods::

        {"counters": {event: count},
         "functions": {name: {"counters": {event: count},
                              "data": [[{event: count}, address, text], ...]}}}

    `nm` and `objdump` are command lines, which no shell runs; the defaults let cperf choose.
    Recorded paths are looked up under `binaryCacheRoot` first.
    """
    return import_hot(fname, nm, objdump, binaryCacheRoot, mangled=False)


def import_hot(
    fname: Path, nm: Path | None, objdump: Path, root: Path, *, mangled: bool
) -> ImportedProfile:
    path = os.fsencode(fname)
    warnings: list[str] = []
    options: _core.Options = {
        "hot_code": True,
        "root": encode_path(root),
        "nm": encode_tool(nm),
        "objdump": encode_tool(objdump),
        "mangled": mangled,
    }
    handle = _core.read(path, path, options, warnings, None)
    warn(warnings)
    return _core.imported(handle)
