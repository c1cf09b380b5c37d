"""Tables that are kept as a sequence for each column."""

from __future__ import annotations

from bisect import bisect_left

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Sequence
    from typing import Any

    from cperf._types import Columns


def columns_of(names: Iterable[str], rows: Collection[Sequence[Any]]) -> Columns:
    return {name: [row[n] for row in rows] for n, name in enumerate(names)}


def values_by(keys: Iterable[int], values: Iterable[int]) -> dict[int, list[int]]:
    groups: dict[int, list[int]] = {}
    for key, value in zip(keys, values, strict=True):
        groups.setdefault(key, []).append(value)
    return groups


def rows_with(column: Sequence[int], keys: range) -> range:
    """The rows of a sorted column that have these keys."""
    return range(bisect_left(column, keys.start), bisect_left(column, keys.stop))


def part_with(columns: Columns, name: str, keys: range) -> Columns:
    """The rows with these keys, in the column that the table is sorted by."""
    rows = rows_with(columns[name], keys)
    return {each: values[rows.start : rows.stop] for each, values in columns.items()}
