"""The tables that a saved profile has beyond the core's: units, instructions and source lines."""

from __future__ import annotations

from cperf.errors import ToolError, warn
from cperf.model.listings import look_up_lines
from cperf.model.sharing import without_kernel_addresses
from cperf.saved.schema import table_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cperf._types import Tables
    from cperf.model.listings import Listings
    from cperf.model.values import Source


def tables_to_save(listings: Listings, listed: list[int], source: bool) -> Tables:
    """These functions keep their code. With `source`, it and all locations keep their lines."""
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
        if source
    ]
    try:
        look_up_lines((listings, function, (address,)) for function, address in places)
    except ToolError as error:
        warn([f"some source lines are not saved: {error}"])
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
        if (source := listings.lines[binary].sources.get(address))
    ]
    return {"lines": table_of("lines", lines), "sources": table_of("sources", rows)}
