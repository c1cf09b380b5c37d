"""The samples of any number of recordings as one table, in Parquet or CSV, a batch at a time."""

from __future__ import annotations

import io

from cperf._core import print_rows
from cperf.base.extras import extra
from cperf.export.tabular import csv_text
from cperf.model.rows import FORMATS, OPTIONAL, Coded, RowReader, codes, named, packed, view
from cperf.model.samples import arrow_array, arrow_texts, arrow_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence
    from typing import Any

    from cperf._core import Packed

    #: Each has a name, and was loaded with the core's `rows` and `hides_kernel`.
    Recordings = Iterable[tuple[str, RowReader]]
    #: Its values, and what they stand for if they are codes. A name that is empty is null.
    Column = tuple[Packed, Sequence[str] | None]

#: They are the same whatever was recorded, so that any files make a dataset together.
_COLUMNS = (
    "host", "recording", "time", "event", "period", "pid", "tid", "comm", "ip", "binary",
    "build_id", "function", "address", *OPTIONAL,
)  # fmt: skip
_NUMBERS = FORMATS | {"address": "Q"}
_ROW_GROUP_SIZE, _CSV_BATCH_SIZE = 2**17, 2**13
#: How many frames of stacks a batch should have at most.
_MOST_FRAMES = 2**20


def _columns(stacks: bool) -> list[str]:
    return [*_COLUMNS, "stack"] if stacks else [*_COLUMNS]


def _batches(recordings: Recordings, stacks: bool, size: int) -> Iterator[dict[str, Column]]:
    """A batch has only the columns that its recording has."""
    for name, reader in recordings:
        profile = reader.profile
        tables = profile.tables
        build_ids = [build_id or "" for build_id in tables["binaries"]["build_id"]]
        addresses = profile.for_sharing().tables["locations"]["address"]
        everywhere = [0] * len(tables["events"])
        reader.coded |= {
            "host": named("event", [profile.machine.hostname or ""], everywhere),
            "recording": named("event", [name], everywhere),
            "build_id": named("location", build_ids, reader.location_binaries),
            "address": Coded("location", packed(addresses, "Q")),
        }
        columns = [c for c in _columns(stacks) if c in reader.columns or c in reader.coded]
        depths = tables["stacks"]["depth"] or [1]
        rows = min(size, _MOST_FRAMES * len(depths) // sum(depths) + 1)
        for batch in reader.batches(columns, rows, "writing"):
            found = {c: (values, reader.names(c)) for c, values in batch.items()}
            if "stack" in found:
                found["stack"] = _with_used_names(*found["stack"])
            yield found


def _with_used_names(values: Packed, names: Sequence[str] | None) -> Column:
    assert names
    numbers = {code: n for n, code in enumerate(set(view(values)))}
    renumbered = codes(map(numbers.__getitem__, view(values)), len(numbers))
    return renumbered, list(map(names.__getitem__, numbers))


def _size(batch: dict[str, Column]) -> int:
    return len(view(batch["time"][0]))


def csv(recordings: Recordings, *, stacks: bool) -> Iterator[bytes]:
    heading = ",".join(_columns(stacks)).encode() + b"\n"
    cells: dict[str, tuple[Sequence[str], tuple[bytes, ...]]] = {}  # kept from batch to batch

    def texts(column: str, names: Sequence[str]) -> tuple[bytes, ...]:
        if column not in cells or cells[column][0] is not names:
            cells[column] = names, tuple([csv_text(name).encode() for name in names])
        return cells[column][1]

    for batch in _batches(recordings, stacks, _CSV_BATCH_SIZE):
        blank: Column = (bytes(_size(batch)), "b"), [""]
        columns = [(name, *batch.get(name, blank)) for name in _columns(stacks)]
        yield heading
        yield print_rows(*[(values, texts(c, n) if n else None) for c, values, n in columns])
        heading = b""
    yield heading


def parquet(recordings: Recordings, *, stacks: bool) -> Iterator[bytes]:
    pyarrow = extra("pyarrow", "arrow")
    text = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    types = {c: arrow_type(_NUMBERS[c]) if c in _NUMBERS else text for c in _columns(stacks)}
    sink = _Sink()
    # Times rise in small steps and never repeat, so a dictionary would be wasted on them.
    options = {
        "use_dictionary": [name for name in types if name != "time"],
        "column_encoding": {"time": "DELTA_BINARY_PACKED"},
        "compression": "zstd",
    }
    writing = extra("pyarrow.parquet", "arrow")
    with writing.ParquetWriter(sink, pyarrow.schema(types), **options) as writer:
        for batch in _batches(recordings, stacks, _ROW_GROUP_SIZE):
            arrays = [
                _array(*batch[name]) if name in batch else pyarrow.nulls(_size(batch), kind)
                for name, kind in types.items()
            ]
            writer.write_table(pyarrow.Table.from_arrays(arrays, list(types)))
            yield sink.take()
    yield sink.take()


def _array(values: Packed, names: Sequence[str] | None) -> Any:
    """A row group stores all of its dictionary, so that gets only the names that are used."""
    if names is None:
        return arrow_array(values)
    pyarrow = extra("pyarrow", "arrow")
    used = arrow_array(values).dictionary_encode()
    texts = [names[code] for code in used.dictionary.to_pylist()]
    dictionary = arrow_texts(texts).cast(pyarrow.string())
    indexes = used.indices
    if "" in texts:
        has_name = arrow_array(packed(map(bool, texts), "b")).cast(pyarrow.bool_()).take(indexes)
        buffers = [has_name.buffers()[1], indexes.buffers()[1]]
        indexes = pyarrow.Array.from_buffers(indexes.type, len(indexes), buffers)
    return pyarrow.DictionaryArray.from_arrays(indexes, dictionary, safe=False)


class _Sink(io.RawIOBase):
    """Holds what is written until it is taken."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pieces.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)
