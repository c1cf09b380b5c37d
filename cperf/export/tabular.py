"""Rows of flat dicts, written for other programs to read."""

from __future__ import annotations

import csv
import io
import json
import re

from cperf.base.text import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence

# What a spreadsheet would run as a formula, or turn into a number, a date or a truth value.
_NOT_TEXT = re.compile(r"\s*([=+\-@']|[\d.][\d.,:/%e+\- ]*$|(true|false)$)", re.IGNORECASE)


def as_json(rows: Iterable[Mapping[str, object]]) -> str:
    """A list, with a line for each row."""
    return "[" + ",\n ".join(map(json.dumps, rows)) + "]\n"


def as_csv(fields: Sequence[str], rows: Iterable[Mapping[str, object]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(fields)
    writer.writerows([_cell(row[field]) for field in fields] for row in rows)
    return stream.getvalue()


def csv_text(text: str) -> str:
    """A cell as it stands in a line."""
    return as_csv([str(_cell(text))], []).removesuffix("\n") if text else ""


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    return "'" + printable(value) if _NOT_TEXT.match(value) else printable(value)
