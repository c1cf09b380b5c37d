"""Writing a saved profile."""

from __future__ import annotations

import json

from cperf.saved.schema import FACTS, FORMAT, TABLES, VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf._types import Tables


def tables_to_bytes(tables: Tables) -> bytes:
    document = {"format": FORMAT, "version": VERSION}
    document |= {key: tables[key] for key in (*FACTS, *TABLES)}
    if "runs" in tables:
        document["runs"] = tables["runs"]
    text = json.dumps(
        document, separators=(",", ":"), check_circular=False, default=memoryview.tolist
    )
    return text.encode() + b"\n"
