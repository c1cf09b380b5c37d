"""Samples: every sample of a recording, as columns."""

from __future__ import annotations

from itertools import accumulate

from cperf.base.extras import extra
from cperf.base.lazy import lazy
from cperf.base.text import plural
from cperf.model.rows import packed, view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from cperf._core import Packed
    from cperf.model.rows import RowReader

_ARROW_TYPES = {"b": "int8", "h": "int16", "i": "int32", "Q": "uint64"}
_HOW_TO_GET = {
    "cpu": "record with --sample-cpu",
    "data_address": "record with -d",
    "weight": "record with -W",
    "stack": "pass stacks=True",
}


class Samples:
    """What `cperf.samples` returns. `len` counts the rows, and iterating gives the columns' names.

    `samples["time"]` is a read-only memoryview, which `numpy.asarray` takes without a copy.
    """

    def __init__(self, reader: RowReader) -> None:
        self._reader = reader
        self.profile = reader.profile  #: Their sums, as `load` gives them.
        self.columns = tuple(reader.columns)
        self._rows = reader.read([*self.columns, "location"], reader.size)

    def __len__(self) -> int:
        return self._reader.size

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __getitem__(self, column: str) -> memoryview:
        if column not in self.columns:
            cure = _HOW_TO_GET.get(column, f"the columns are {', '.join(self.columns)}")
            raise KeyError(f"these samples have no column {column!r}; {cure}")
        return view(self._rows[column])

    def names(self, column: str) -> Sequence[str]:
        """What the codes stand for in `event`, `comm`, `binary`, `function` or `stack`."""
        self[column]
        if (names := self._reader.names(column)) is None:
            raise KeyError(f"the column {column!r} has numbers, and no names")
        return names

    def table(self, *keys: str, interval: float | None = None) -> list[dict[str, Any]]:
        """As `Profile.table`, with any keys together, `cpu` and `time` among them.

        `time` is when an interval starts, in seconds from the first sample. By default the
        `interval` is a round number of seconds that gives at most 50.
        """
        from cperf.model.groups import table
        from cperf.model.splits import Split

        return table(self.profile, keys, Split(self._reader, keys, interval, self._rows))

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`, in which names are categories. It shares this memory."""
        # While the original is alive, pandas copies a column before it changes it.
        return self._frame.copy(deep=False)

    @lazy
    def _frame(self) -> Any:
        pandas, numpy = extra("pandas", "pandas"), extra("numpy", "pandas")
        columns = {}
        for name in self.columns:
            columns[name] = numpy.asarray(self[name])
            if (names := self._reader.names(name)) is not None:
                columns[name] = pandas.Categorical.from_codes(columns[name], list(names))
        return pandas.DataFrame(columns, copy=False)

    def to_arrow(self) -> Any:
        """A `pyarrow.Table`, in which names are dictionaries. It shares this memory."""
        pyarrow = extra("pyarrow", "arrow")
        columns = {}
        for name in self.columns:
            columns[name] = arrow_array(self._rows[name])
            if (names := self._reader.names(name)) is not None:
                texts = arrow_texts(names)
                columns[name] = pyarrow.DictionaryArray.from_arrays(columns[name], texts)
        return pyarrow.table(columns)

    def __repr__(self) -> str:
        return f"<Samples: {plural(len(self), 'row')} of {', '.join(self.columns)}>"


def arrow_type(form: str) -> Any:
    return extra("pyarrow", "arrow").type_for_alias(_ARROW_TYPES[form])


def arrow_array(column: Packed) -> Any:
    pyarrow = extra("pyarrow", "arrow")
    buffers = [None, pyarrow.py_buffer(column[0])]
    return pyarrow.Array.from_buffers(arrow_type(column[1]), len(view(column)), buffers)


def arrow_texts(names: Sequence[str]) -> Any:
    """`pyarrow.array` would do, but it imports pandas, which takes 0.2 s and 50 MB."""
    pyarrow = extra("pyarrow", "arrow")
    texts = [name.encode() for name in names]
    ends = packed(accumulate(map(len, texts), initial=0), "q")[0]
    buffers = [None, *map(pyarrow.py_buffer, (ends, b"".join(texts)))]
    return pyarrow.Array.from_buffers(pyarrow.large_string(), len(texts), buffers)
