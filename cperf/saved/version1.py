"""Migrating version 1, which has an object for each function, into tables."""

from __future__ import annotations

import re

from cperf.saved.schema import TABLES, check_values, table_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_SPECIAL_BINARIES = {"[kernel]": "kernel", "[vdso]": "vdso", "[jit]": "jit", "[unknown]": "unknown"}
_MODULE = re.compile(r"\.ko(\.\w+)?$|^bpf_")
_KERNEL_HALF = 2**63


def binary_kind(name: str, address: int) -> str:
    """Version 1 has no kinds, so they are told from names."""
    is_module = address >= _KERNEL_HALF or _MODULE.search(name)
    return _SPECIAL_BINARIES.get(name, "module" if is_module else "file")


def function_kind(name: str, address: int) -> str:
    special = {"[unknown]": "unknown", f"sub_{address:x}": "nameless"}
    return special.get(name, "stub" if name.endswith("@plt") else "symbol")


def _counts(row: int, triples: list[int]) -> Iterator[tuple[int, ...]]:
    return zip([row] * (len(triples) // 3), triples[::3], triples[1::3], triples[2::3], strict=True)


class _Migration:
    def __init__(self, old: dict[str, Any]) -> None:
        self.old = old
        self.rows: dict[str, list[Any]] = {name: [] for name in TABLES}
        self.first_locations: list[int] = []
        self.chains: list[int | None] = []

    def add_binaries(self) -> None:
        old = self.old
        check_values([f["binary"] for f in old["functions"]], "row", {"row": len(old["binaries"])})
        highest = [0] * len(old["binaries"])
        for function in old["functions"]:
            addresses = [function["address"], *(row[0] for row in function["instructions"][:1])]
            highest[function["binary"]] = max(highest[function["binary"]], *addresses)
        for binary, address in zip(old["binaries"], highest, strict=True):
            kind = binary_kind(binary["name"], address)
            facts = binary["path"], binary["build_id"], binary["problem"]
            self.rows["binaries"].append((binary["name"], kind, *facts, None, 0))

    def add_sources(self) -> None:
        for frames in self.old["sources"]:
            row = None
            for function, file, line in reversed(frames):
                self.rows["sources"].append((function, file, line, None, row))
                row = len(self.rows["sources"]) - 1
            self.chains.append(row)

    def add_function(self, number: int, function: dict[str, Any]) -> None:
        rows, name, binary, start = (
            self.rows,
            function["name"],
            function["binary"],
            function["address"],
        )
        facts = function["symbol"], binary, start, function["size"], function["unit"]
        rows["functions"].append((name, function_kind(name, start), *facts))
        instructions = function["instructions"]
        has_code = any(text is not None for _, text, _ in instructions)
        # Stacks have only functions, so each gets a location at its start to stand for it.
        counts: dict[int, list[int]] = {start: []}
        sources = function.get("sources", [None] * len(instructions))
        for (address, text, triples), source in zip(instructions, sources, strict=True):
            if has_code:
                rows["instructions"].append((number, address, text))
            if triples:
                counts.setdefault(address, []).extend(triples)
            if source is not None:
                rows["lines"].append((binary, address, self.chains[source]))
        self.first_locations.append(len(rows["locations"]))
        for address in sorted(counts):
            rows["location_counts"] += _counts(len(rows["locations"]), counts[address])
            rows["locations"].append((number, address))

    def document(self) -> dict[str, Any]:
        old, rows = self.old, self.rows
        self.add_binaries()
        self.add_sources()
        check_values([function["name"] for function in old["functions"]], "str", {})
        for number, function in enumerate(old["functions"]):
            self.add_function(number, function)
        for row, thread in enumerate(old["threads"]):
            rows["threads"].append((thread["pid"], thread["tid"], thread["comm"]))
            rows["thread_counts"] += _counts(row, thread["counts"])
        for row, (functions, triples) in enumerate(old["stacks"]):
            check_values(functions, "count", {})
            rows["stacks"].append((len(functions), 0))
            rows["frames"] += [(self.first_locations[function],) for function in functions]
            rows["stack_counts"] += _counts(row, triples)
        rows["totals"] += _counts(0, old["counts"])
        return old | {"throttled": 0} | {name: table_of(name, own) for name, own in rows.items()}


def migrate(old: dict[str, Any]) -> dict[str, Any]:
    """A document of version 2, still to be checked."""
    return _Migration(old).document()
