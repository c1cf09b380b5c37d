"""What a file's name says about its format."""

from __future__ import annotations

import os

from cperf.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf._types import Path

# The first match counts. Formats that cperf writes have the names that --format takes.
_FORMATS = {
    "speedscope": (".speedscope.json", ".speedscope"),
    "Chrome's trace format": (".trace.json", ".cpuprofile"),
    "Perfetto's trace format": (".pftrace", ".perfetto-trace"),
    "callgrind": (".callgrind",),
    "json": (".json",),
    "pprof": (".pb", ".pprof"),
    "folded": (".folded", ".collapsed"),
    "html": (".html", ".htm"),
    "lnt": (".lntprof",),
    "markdown": (".md", ".markdown"),
    "csv": (".csv",),
    "parquet": (".parquet",),
    "an image": (".svg", ".png", ".jpg", ".jpeg", ".pdf", ".dot"),
    "another data format": (".tsv", ".xlsx", ".xml", ".yaml", ".yml", ".pkl"),
    "a compression other than gzip": (".zst", ".xz", ".bz2", ".zip", ".tar", ".tgz"),
}


def check_suffix(path: Path, written: str, command: str = "export") -> None:
    """Refuse a name that promises another format than the one `written`, such as "json"."""
    name = os.fsdecode(path)
    plain = name.lower().removesuffix(".gz")
    promised = next((kind for kind, ends in _FORMATS.items() if plain.endswith(ends)), written)
    if promised != written:
        raise UsageError(
            f"the name {name} stands for {promised}, but the file would hold cperf's {written} "
            f"output; choose another name, or see `cperf {command} --help` for the formats"
        )
