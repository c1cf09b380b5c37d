"""This module can stand where LNT's `lnt.testing.profile.cPerf` does."""

from __future__ import annotations

import os
import sys

from cperf.base.text import lnt_text
from cperf.errors import warn
from cperf.reading.importer import import_hot
from cperf.reading.loading import is_recording_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cperf._types import ImportedProfile, Path

__all__ = ["importPerf", "install"]


def importPerf(
    fname: Path, objdump: Path = "objdump", binaryCacheRoot: Path = "", demangle: bool = True
) -> ImportedProfile:
    """`cperf.importPerf`, with the arguments that LNT passes."""
    result = import_hot(fname, None, objdump, binaryCacheRoot, mangled=not demangle)
    # Of a mangled name, LNT takes only the last word.
    result["functions"] = {
        lnt_text(name if demangle else "".join(name.split())): function
        for name, function in result["functions"].items()
    }
    for function in result["functions"].values():
        if not "".join([row[2] for row in function["data"]]).isascii():
            for row in function["data"]:
                row[2] = lnt_text(row[2])
    return result


def install() -> None:
    """Make the LNT in this process read recordings with cperf."""
    import importlib
    from functools import partial
    from types import SimpleNamespace

    package: Any = importlib.import_module("lnt.testing.profile")
    package.cPerf = sys.modules["lnt.testing.profile.cPerf"] = sys.modules[__name__]
    # LNT's wrapper imports each file that matches NAME*, and joins the results end to end.
    package.perf.glob = SimpleNamespace(glob=lambda pattern: [pattern.removesuffix("*")])
    package.perf.cPerf = SimpleNamespace(importPerf=_import_with_companions)
    # It also knows only one byte order, and turns any error into a profile that is None.
    wrapper = package.perf.LinuxPerfProfile
    wrapper.checkFile = staticmethod(is_recording_file)
    wrapper.deserialize = staticmethod(partial(wrapper.deserialize, propagateExceptions=True))


def _import_with_companions(fname: str, objdump: str, root: str) -> ImportedProfile:
    """X1, X2 and so on hold more events of the same run as X."""
    folder, name = os.path.split(fname)
    suffixes = [each[len(name) :] for each in os.listdir(folder or ".") if each.startswith(name)]
    result = importPerf(fname, objdump, root)
    for suffix in sorted((s for s in suffixes if s.isascii() and s.isdigit()), key=int):
        _merge(result, importPerf(fname + suffix, objdump, root), fname + suffix)
    return result


def _merge(result: ImportedProfile, more: ImportedProfile, path: str) -> None:
    """Add the events that `result` lacks. Each instruction stays one row."""
    repeated = [event for event in more["counters"] if event in result["counters"]]
    if repeated:
        warn([f"{path} repeats {', '.join(repeated)}; only the first file's counts are used"])

    def fresh(counts: dict[str, int]) -> dict[str, int]:
        return {event: count for event, count in counts.items() if event not in repeated}

    result["counters"].update(fresh(more["counters"]))
    for name, function in more["functions"].items():
        if not fresh(function["counters"]):
            continue
        known = result["functions"].setdefault(name, {"counters": {}, "data": []})
        known["counters"].update(fresh(function["counters"]))
        rows = {row[1]: row for row in known["data"]}
        for counts, address, text in function["data"]:
            rows.setdefault(address, [{}, address, text])[0].update(fresh(counts))
        known["data"] = [rows[address] for address in sorted(rows)]
