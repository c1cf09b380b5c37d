"""pprof's format: a gzipped protocol buffer, with the field numbers of its profile.proto."""

from __future__ import annotations

import re
from itertools import accumulate

from cperf.base.files import compress
from cperf.base.text import is_clock, printable
from cperf.export.varint import varint
from cperf.model.call_paths import (
    TRUNCATED,
    count_threads,
    is_by_thread,
    stacks_have_addresses,
    thread_names,
)
from cperf.model.names import unique_names
from cperf.model.profile import Profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from cperf.model.parts import Binary
    from cperf.model.values import Source

_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING_TABLE = range(1, 7)
_PERIOD_TYPE, _PERIOD, _DEFAULT_SAMPLE_TYPE = 11, 12, 14
_LIBRARY = re.compile(r"\.so($|[._]\d)")


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def _message(number: int, fields: dict[int, int | bytes]) -> bytes:
    return _field(number, b"".join([_field(*field) for field in fields.items()]))


def pprof(profile: Profile, *, source: bool = True) -> bytes:
    """Each event has two values, EVENT_samples and EVENT. `source` adds lines and inlined calls."""
    profile = profile.for_sharing()
    writer = _Writer(profile)
    writer.add_events()
    writer.add_locations(source)
    writer.add_samples()
    return writer.finish()


def _is_no_program(binary: Binary) -> bool:
    """pprof takes the first mapping for the main program. Binaries come hottest first."""
    return binary.kind != "file" or bool(_LIBRARY.search(binary.name))


class _Writer:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._data = bytearray()
        self._strings = {"": 0}
        self._functions: dict[tuple[str, str | None], int] = {}
        # A saved profile's stacks without callers say no more than its locations do.
        self._uses_stacks = is_by_thread(profile) or profile.has_callers()

    def _string(self, text: str | None) -> int:
        return self._strings.setdefault(printable(text or ""), len(self._strings))

    def _value_type(self, event: str) -> dict[int, int | bytes]:
        unit = "nanoseconds" if is_clock(event) else "count"
        return {1: self._string(event), 2: self._string(unit)}

    def add_events(self) -> None:
        profile, string = self._profile, self._string
        for event in profile.events:
            self._data += _message(
                _SAMPLE_TYPE, {1: string(f"{event}_samples"), 2: string("count")}
            )
            self._data += _message(_SAMPLE_TYPE, self._value_type(event))
        if event := profile.main_event:
            self._data += _field(_DEFAULT_SAMPLE_TYPE, string(event))
            self._data += _message(_PERIOD_TYPE, self._value_type(event))
            mean = round(profile.period.get(event, 0) / profile.samples[event])
            self._data += _field(_PERIOD, mean)

    def add_locations(self, wants_source: bool) -> None:
        """With their functions and mappings. Ids are rows plus one, and TRUNCATED's is next."""
        profile = self._profile
        functions = profile.location_functions()
        addresses: Sequence[int] = profile.tables["locations"]["address"]
        sources: Sequence[Source | None] = [None] * len(functions)
        if self._uses_stacks and not stacks_have_addresses(profile):
            addresses = [0] * len(functions)
        elif wants_source:
            sources = profile.location_sources()
        with_lines = {f.binary for f, source in zip(functions, sources, strict=True) if source}
        mappings = {}
        for number, binary in enumerate(sorted(profile.all_binaries, key=_is_no_program), 1):
            self._add_mapping(number, binary, binary in with_lines)
            mappings[binary] = _field(2, number)
        names = unique_names(profile.all_functions)
        places = zip(functions, addresses, sources, strict=True)
        for number, (function, address, source) in enumerate(places, 1):
            head = _field(1, number) + mappings[function.binary] + _field(3, address)
            lines = self._lines(names[function], source)
            self._data += _field(_LOCATION, head + lines)
        if any(profile.tables["stacks"]["truncated"]):
            lines = self._lines(TRUNCATED.name, None)
            self._data += _field(_LOCATION, _field(1, len(functions) + 1) + lines)

    def _add_mapping(self, number: int, binary: Binary, has_lines: bool) -> None:
        limit = 2**64 - 1  # With this, pprof takes addresses as the binary's own.
        path, build_id = self._string(binary.path), self._string(binary.build_id)
        has = {7: True, 8: has_lines, 9: has_lines, 10: has_lines}  # names, files, lines, inlining
        self._data += _message(_MAPPING, {1: number, 3: limit, 5: path, 6: build_id, **has})

    def _lines(self, name: str, source: Source | None) -> bytes:
        """Innermost first. The last is in the compiled function, which is called `name`."""
        if not source:
            return self._line(name, None, 0)
        *inlined, last = source.inline_chain
        lines = [self._line(f.function or "[unknown]", f.file, f.line) for f in inlined]
        return b"".join(lines) + self._line(name, last.file, last.line)

    def _line(self, name: str, file: str | None, line: int) -> bytes:
        number = self._functions.setdefault((name, file), len(self._functions) + 1)
        return _field(4, _field(1, number) + _field(2, line))

    def _labels(self) -> dict[tuple[int, int], bytes]:
        """By pid and tid."""
        labels = {}
        for ids, comm in thread_names(self._profile).items():
            named = _message(3, {1: self._string("comm"), 2: self._string(comm)}) if comm else b""
            # pprof drops a label of 0 that has no unit.
            labels[ids] = named + b"".join(
                _message(3, {1: self._string(key), 3: value, 4: self._string(key)})
                for key, value in zip(("pid", "tid"), ids, strict=True)
                if value >= 0
            )
        return labels

    def _stack_encoder(self) -> Callable[[int], bytes]:
        """From a row of the counts to the ids of its locations, innermost first."""
        tables = self._profile.tables
        ids = [varint(row + 1) for row in range(len(tables["locations"]["address"]))]
        if not self._uses_stacks:
            return ids.__getitem__
        frames = tables["frames"]["location"]
        starts = list(accumulate(tables["stacks"]["depth"], initial=0))
        mark, truncated = varint(len(ids) + 1), tables["stacks"]["truncated"]

        def encode(row: int) -> bytes:
            own = b"".join([ids[n] for n in frames[starts[row] : starts[row + 1]][::-1]])
            return own + mark if truncated[row] else own

        return encode

    def add_samples(self) -> None:
        """One for each stack, thread and event."""
        profile, labels, encode = self._profile, self._labels(), self._stack_encoder()
        counts = profile.tables["stack_counts" if self._uses_stacks else "location_counts"]
        slots = {profile.tables["events"].index(name): n for n, name in enumerate(profile.events)}
        rows = zip(count_threads(profile), *counts.values(), strict=False)
        for thread, row, event, samples, period in rows:
            if event in slots:
                values = bytearray(2 * len(slots))
                values[2 * slots[event] : 2 * slots[event] + 2] = varint(samples) + varint(period)
                sample = _field(1, encode(row)) + _field(2, bytes(values)) + labels[thread]
                self._data += _field(_SAMPLE, sample)

    def finish(self) -> bytes:
        for (name, file), number in self._functions.items():
            # With no system name, pprof leaves the name whole, and so overloads apart.
            self._data += _message(
                _FUNCTION, {1: number, 2: self._string(name), 4: self._string(file)}
            )
        for text in self._strings:
            self._data += _field(_STRING_TABLE, text.encode())
        return compress(bytes(self._data))
