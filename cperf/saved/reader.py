"""Reading a saved profile, and checking that it is whole."""

from __future__ import annotations

import json
import zlib
from itertools import chain

from cperf.errors import FormatError
from cperf.model.listings import Listings
from cperf.model.parts import Binary, Counted, Frame, Function, Machine, Source, Stack, Thread
from cperf.model.profile import Profile
from cperf.saved import FORMAT, VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any, TypeVar

    from cperf._core import InstructionRow
    from cperf._types import Counts

    _T = TypeVar("_T")

MAX_UNPACKED_SIZE = 1 << 30
_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_WBITS = 31


def is_saved_profile(head: bytes) -> bool:
    """Whether a file that starts this way is a JSON object, gzipped or not."""
    if head.startswith(_GZIP_MAGIC):
        try:
            head = zlib.decompressobj(_GZIP_WBITS).decompress(head, 4096)
        except zlib.error:
            return False
    return head.decode(json.detect_encoding(head), "ignore").lstrip().startswith("{")


def from_bytes(data: bytes, name: str = "the saved profile") -> Profile:
    document = _parse(data, name)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FormatError(f"{name}: this is JSON, but not a profile that cperf saved")
    if document.get("version") != VERSION:
        raise FormatError(
            f"{name}: its format is version {document.get('version')!r}, and this cperf reads "
            f"version {VERSION}; upgrade cperf"
        )
    try:
        return _Reader(document).profile()
    except (LookupError, TypeError, ValueError) as error:
        fault = f"{error} is missing" if isinstance(error, KeyError) else error
        raise FormatError(
            f"{name}: the saved profile is damaged ({fault}); save it again"
        ) from None


def _parse(data: bytes, name: str) -> object:
    try:
        if data.startswith(_GZIP_MAGIC):
            unpacker = zlib.decompressobj(_GZIP_WBITS)
            data = unpacker.decompress(data, MAX_UNPACKED_SIZE)
            if len(data) == MAX_UNPACKED_SIZE:
                raise FormatError(f"{name}: unpacked, it is past the limit of 1 GiB")
            if not unpacker.eof:
                raise ValueError("its gzip data is cut short")
        return json.loads(data)
    except (ValueError, RecursionError, zlib.error) as error:
        raise FormatError(
            f"{name}: the saved profile is damaged ({error}); copy or save it again",
            getattr(error, "pos", None),
        ) from None


def _number(value: object) -> int:
    if type(value) is not int or not 0 <= value < 2**64:
        raise ValueError(f"{value!r:.40} is no count, address or index")
    return value


def _check_numbers(values: Sequence[Any]) -> None:
    """As `_number` for each, but quickly where all are sound."""
    if values and not (
        set(map(type, values)) == {int} and min(values) >= 0 and max(values) < 2**64
    ):
        for value in values:
            _number(value)


def _typed(value: object, kind: type[_T]) -> _T:
    if not isinstance(value, kind):
        raise TypeError(f"{value!r:.40} is no {kind.__name__}")
    return value


def _optional_text(value: object) -> str | None:
    return None if value is None else _typed(value, str)


def _counts(events: list[str], triples: Sequence[int]) -> tuple[Counts, Counts]:
    """Adds up triples whose numbers have been checked. Events come in the profile's order."""
    if len(events) == 1 and triples and len(triples) % 3 == 0 and not any(triples[::3]):
        weight = sum(triples[2::3])
        return {events[0]: sum(triples[1::3])}, {events[0]: weight} if weight else {}
    samples: Counts = {}
    period: Counts = {}
    for index, count, weight in sorted(
        zip(triples[::3], triples[1::3], triples[2::3], strict=True)
    ):
        event = events[index]
        samples[event] = samples.get(event, 0) + count
        if weight:
            period[event] = period.get(event, 0) + weight
    return samples, period


def _check_instructions(rows: list[Any]) -> None:
    addresses, texts, counts = ([row[column] for row in rows] for column in range(3))
    if (
        set(map(len, rows)) - {3}
        or set(map(type, texts)) - {str, type(None)}
        or set(map(type, counts)) - {list}
        or any(size % 3 for size in set(map(len, counts)))
    ):
        raise ValueError("an instruction is not an address, a text and triples of counts")
    _check_numbers(addresses)
    _check_numbers(list(chain.from_iterable(counts)))


class _SavedListings(Listings):
    """Most listings are never looked at, so their rows are made on use."""

    def __init__(self, events: list[str], functions: list[dict[str, Any]]) -> None:
        super().__init__()
        self.events = events
        self.entries = [_typed(function["instructions"], list) for function in functions]
        _check_instructions(list(chain.from_iterable(self.entries)))

    def instructions(self, function: int) -> list[InstructionRow]:
        return [
            (*_counts(self.events, counts), address, text) if counts else ({}, {}, address, text)
            for address, text, counts in self.entries[function]
        ]

    def sampled_addresses(self, function: int) -> list[InstructionRow]:
        return [
            (*_counts(self.events, counts), address, text)
            for address, text, counts in self.entries[function]
            if counts
        ]

    def sources(self, function: int) -> list[Source | None]:
        return self.known_sources.get(function) or [None] * len(self.entries[function])

    def sampled_sources(self, function: int) -> list[tuple[InstructionRow, Source | None]]:
        pairs = zip(self.entries[function], self.sources(function), strict=True)
        sources = [source for entry, source in pairs if entry[2]]
        return list(zip(self.sampled_addresses(function), sources, strict=True))


class _Reader:
    def __init__(self, document: dict[str, Any]) -> None:
        self.document = document
        self.events = [_typed(event, str) for event in document["events"]]
        self.listings = _SavedListings(self.events, document["functions"])
        self.sources = [
            Source([Frame(_optional_text(a), _optional_text(b), _number(c)) for a, b, c in frames])
            for frames in document["sources"]
        ]

    def counts(self, triples: list[int]) -> tuple[Counts, Counts]:
        _check_numbers(triples)
        return _counts(self.events, triples)

    def total_of(self, parts: Iterable[Counted]) -> tuple[Counts, Counts]:
        total = Counted.zero()
        for part in parts:
            total.add(part.samples, part.period)
        samples, period = (
            {e: each[e] for e in self.events if e in each} for each in (total.samples, total.period)
        )
        return samples, period

    def function(self, index: int, entry: dict[str, Any], binaries: list[Binary]) -> Function:
        rows = self.listings.entries[index]
        if "sources" in entry:
            self.listings.known_sources[index] = [
                None if number is None else self.sources[_number(number)]
                for number, _ in zip(entry["sources"], rows, strict=True)
            ]
        return Function(
            *_counts(self.events, [number for row in rows for number in row[2]]),
            _typed(entry["name"], str),
            binaries[_number(entry["binary"])],
            _number(entry["address"]),
            _number(entry["size"]),
            _optional_text(entry["unit"]),
            _optional_text(entry["symbol"]),
            self.listings,
            index,
        )

    def profile(self) -> Profile:
        document = self.document
        binaries = [
            Binary(
                {},
                {},
                _typed(entry["name"], str),
                _typed(entry["path"], str),
                _optional_text(entry["build_id"]),
                _optional_text(entry["problem"]),
            )
            for entry in document["binaries"]
        ]
        functions = [self.function(*each, binaries) for each in enumerate(document["functions"])]
        by_binary: dict[Binary, list[Function]] = {}
        for function in functions:
            by_binary.setdefault(function.binary, []).append(function)
        for binary, own in by_binary.items():
            binary.samples, binary.period = self.total_of(own)
        threads = [
            Thread(
                *self.counts(entry["counts"]),
                _typed(entry["pid"], int),
                _typed(entry["tid"], int),
                _optional_text(entry["comm"]),
            )
            for entry in document["threads"]
        ]
        stacks = [
            Stack(*self.counts(counts), tuple(functions[_number(index)] for index in indexes))
            for indexes, counts in document["stacks"]
        ]
        if not all(stack.functions for stack in stacks):
            raise ValueError("a stack is empty")

        totals = self.counts(document["counts"])
        for what, parts in ("functions", binaries), ("threads", threads), ("stacks", stacks):
            if (parts or what == "functions") and self.total_of(parts) != totals:
                raise ValueError(f"its {what} don't add up to its totals")
        facts = document["machine"]
        machine = Machine(
            [_typed(word, str) for word in facts["command"]],
            *(_optional_text(facts[name]) for name in ("hostname", "arch", "os_release", "cpu")),
        )
        lost, partial = _number(document["lost"]), _typed(document["partial"], bool)
        return Profile(
            *totals, lost, partial, machine, binaries, functions, threads, stacks, self.listings
        )
