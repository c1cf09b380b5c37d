"""The tables that a saved profile has beyond the core's: units, instructions and source lines."""

from __future__ import annotations

from cperf.base.columns import values_by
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
    addresses: dict[int, list[int]] = {}
    if source:
        addresses = values_by(*tables["locations"].values())
        for function in listed:
            addresses.setdefault(function, []).extend(listings.code(function)["address"])
    try:
        look_up_lines((listings, *each) for each in addresses.items())
    except ToolError as error:
        warn([f"some source lines are not saved: {error}"])
    return without_kernel_addresses(tables | _line_tables(listings, addresses))


def _line_tables(listings: Listings, addresses: dict[int, list[int]]) -> Tables:
    """`addresses` are by function."""
    frames: dict[tuple[object, ...], int] = {}
    innermost: dict[int, int | None] = {}  # by a source's id, as many addresses share one

    def add_frames(source: Source) -> int | None:
        row = None
        for frame in reversed(source.inline_chain):
            checksum = source.checksum if frame is source.inline_chain[0] else None
            key = frame.function, frame.file, frame.line, checksum, row
            row = frames.setdefault(key, len(frames))
        return row

    by_binary: dict[int, set[int]] = {}
    for function, own in addresses.items():
        by_binary.setdefault(listings.binary_of[function], set()).update(own)
    lines = []
    for binary in sorted(by_binary):
        sources = listings.lines[binary].sources
        for address in sorted(filter(sources.get, by_binary[binary])):
            if (source := sources[address]) and id(source) not in innermost:
                innermost[id(source)] = add_frames(source)
            lines.append((binary, address, innermost[id(source)]))
    return {"lines": table_of("lines", lines), "sources": table_of("sources", frames)}
