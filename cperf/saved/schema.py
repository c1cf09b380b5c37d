"""The saved format's tables, and the check that a document has them whole."""

from __future__ import annotations

from cperf.base.columns import columns_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence
    from typing import Any

    from cperf._types import Columns, Tables

FORMAT = "cperf-profile"
VERSION = 2


def _counts(rows: str) -> dict[str, str]:
    return {"row": rows, "event": "events", "samples": "count", "period": "count"}


#: A column holds a `str`, an `int`, a `count`, one of some words, or indexes of another table's
#: rows. After a `?`, it may hold nulls too.
TABLES = {
    "totals": _counts("count"),
    "binaries": {
        "name": "str", "kind": "file|kernel|module|vdso|jit|unknown", "path": "str",
        "build_id": "str?", "problem": "str?", "arch": "str?", "built": "count",
    },
    "functions": {
        "name": "str", "kind": "symbol|nameless|stub|unknown", "symbol": "str?",
        "binary": "binaries", "address": "count", "size": "count", "unit": "str?",
    },
    "locations": {"function": "functions", "address": "count"},
    "location_counts": _counts("locations"),
    "threads": {"pid": "int", "tid": "int", "comm": "str?"},
    "thread_counts": _counts("threads"),
    "stacks": {"depth": "count", "truncated": "count"},
    "frames": {"location": "locations"},
    "stack_counts": _counts("stacks"),
    "branches": {
        "source": "locations", "target": "locations", "count": "count", "mispredicted": "count",
        "cycles": "count",
    },
    "straight_runs": {
        "later": "branches", "earlier": "branches", "count": "count", "timed": "count",
        "cycles": "count", "older": "count", "repeats": "count", "gaps": "count",
    },
    "windows": {"location": "locations", "count": "count", "runs": "count"},
    "instructions": {"function": "functions", "address": "count", "text": "str"},
    "lines": {"binary": "binaries", "address": "count", "source": "sources"},
    "sources": {
        "function": "str?", "file": "str?", "line": "count", "checksum": "str?",
        "caller": "sources?",
    },
}  # fmt: skip
FACTS = "events", "lost", "throttled", "partial", "machine"
_MACHINE = "hostname", "arch", "os_release", "cpu"
_ORDERS = {
    "locations": ("function", "address"),
    "location_counts": ("row",),
    "branches": ("source",),
    "straight_runs": ("later",),
    "windows": ("location",),
    "instructions": ("function", "address"),
}
_MAX_INLINE_DEPTH = 1000


def table_of(name: str, rows: Collection[Sequence[Any]]) -> Columns:
    return columns_of(TABLES[name], rows)


def checked(document: dict[str, Any]) -> Tables:
    """Its tables, with their columns in order. Raises LookupError, TypeError or ValueError."""
    tables: Tables = {
        name: {column: _list(document[name][column]) for column in columns}
        for name, columns in TABLES.items()
    }
    sizes = {"events": len(_list(document["events"]))}
    for name, table in tables.items():
        sizes[name], *others = {len(values) for values in table.values()}
        if others:
            raise ValueError(f"the columns of its {name} differ in length")
    for name, columns in TABLES.items():
        for column, kind in columns.items():
            check_values(tables[name][column], kind, sizes)
    machine = document["machine"]
    check_values(document["events"] + _list(machine["command"]), "str", sizes)
    check_values([machine[fact] for fact in _MACHINE], "str?", sizes)
    check_values([document["lost"], document["throttled"]], "count", sizes)
    check_values([document["partial"]], "bool", sizes)
    _check_structure(tables)
    tables["machine"] = {fact: machine[fact] for fact in ("command", *_MACHINE)}
    return {key: document[key] for key in FACTS} | tables


def _list(values: Any) -> list[Any]:
    if not isinstance(values, list):
        raise TypeError(f"{values!r:.40} is no list")
    return values


def check_values(values: list[Any], kind: str, sizes: dict[str, int]) -> None:
    if kind.endswith("?"):
        values, kind = [value for value in values if value is not None], kind[:-1]
    words = kind.split("|") if "|" in kind else None
    wanted = str if words else {"str": str, "bool": bool}.get(kind, int)
    end = sizes.get(kind, 2**64 if kind == "count" else None)

    def are_sound(some: list[Any]) -> bool:
        if set(map(type, some)) != {wanted}:
            return not some
        return (
            set(some) <= set(words) if words else end is None or 0 <= min(some) <= max(some) < end
        )

    if not are_sound(values):
        wrong = next(value for value in values if not are_sound([value]))
        raise ValueError(
            f"{wrong!r:.40} is no {kind if end is None else 'count, address or index'}"
        )


def _check_structure(tables: Tables) -> None:
    for name, columns in _ORDERS.items():
        keys = list(zip(*(tables[name][column] for column in columns), strict=True))
        if keys != sorted(keys):
            raise ValueError(f"its {name} are out of order")
    depths = tables["stacks"]["depth"]
    if sum(depths) != len(tables["frames"]["location"]) or 0 in depths:
        raise ValueError("a stack is empty, or its frames are missing")
    if 0 in tables["branches"]["count"]:
        raise ValueError("a branch has no count")
    inline_depths: list[int] = []
    for caller in tables["sources"]["caller"]:
        inline_depths.append(1 if caller is None else inline_depths[caller] + 1)
    if max(inline_depths, default=0) > _MAX_INLINE_DEPTH or any(tables["totals"]["row"]):
        raise ValueError("its sources or its totals make no sense")
    totals = _sums(tables["totals"])
    for part, name in ("functions", "location"), ("threads", "thread"), ("stacks", "stack"):
        counts = tables[f"{name}_counts"]
        if (counts["row"] or name == "location") and _sums(counts) != totals:
            raise ValueError(f"its {part} don't add up to its totals")


def _sums(counts: Columns) -> dict[int, list[int]]:
    sums: dict[int, list[int]] = {}
    for _, event, samples, period in zip(*counts.values(), strict=True):
        own = sums.setdefault(event, [0, 0])
        own[0] += samples
        own[1] += period
    return sums
