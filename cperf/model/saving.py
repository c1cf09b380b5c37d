"""The tables that a saved profile has beyond the core's: units, instructions and source lines."""

from __future__ import annotations

from cperf.model.sharing import without_kernel_addresses
from cperf.saved.schema import table_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cperf._types import Tables
    from cperf.model.listings import Listings
    from cperf.model.values import Source


def tables_to_save(listings: Listings, listed: list[int], source: bool) -> Tables:
    """These functions keep their code. All keep the lines that are known, or with `source`, all."""
    tables = dict(listings.tables)
    tables["functions"] = {**tables["functions"], "unit": listings.units}
    instructions: dict[str, list[Any]] = {"function": [], "address": [], "text": []}
    for function in listed:
        code = listings.code(function)
        instructions["function"] += [function] * len(code["text"])
        instructions["address"] += code["address"]
        instructions["text"] += code["text"]
    tables["instructions"] = instructions
    places = [
        place
        for table in (instructions, tables["locations"])
        for place in zip(table["function"], table["address"], strict=True)
        if source or any(listings.lines)
    ]
    if source:
        listings.look_up((function, (address,)) for function, address in places)
    tables |= _line_tables(listings, {(listings.binary_of[f], at) for f, at in places})
    return without_kernel_addresses(tables)


def _line_tables(listings: Listings, places: set[tuple[int, int]]) -> Tables:
    rows: dict[tuple[object, ...], int] = {}

    def innermost_row(source: Source) -> int | None:
        row = None
        for frame in reversed(source.inline_chain):
            checksum = source.checksum if frame is source.inline_chain[0] else None
            key = frame.function, frame.file, frame.line, checksum, row
            row = rows.setdefault(key, len(rows))
        return row

    lines = [
        (binary, address, innermost_row(source))
        for binary, address in sorted(places)
        if (source := listings.lines[binary].get(address))
    ]
    return {"lines": table_of("lines", lines), "sources": table_of("sources", rows)}
