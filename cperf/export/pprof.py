"""pprof's format: a gzipped protocol buffer, with the field numbers of its profile.proto."""

from __future__ import annotations

from cperf.base.files import compress
from cperf.base.text import printable
from cperf.export.varint import varint
from cperf.model.names import unique_names
from cperf.model.profile import Profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.model.parts import Binary, Function

_SAMPLE_TYPE, _SAMPLE, _MAPPING, _LOCATION, _FUNCTION, _STRING_TABLE = range(1, 7)
_DEFAULT_SAMPLE_TYPE = 14


def _field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def _message(number: int, fields: dict[int, int | bytes]) -> bytes:
    return _field(number, b"".join(_field(*field) for field in fields.items()))


def pprof(profile: Profile) -> bytes:
    """Each event has two values, EVENT_samples and EVENT. Each function is one location."""
    profile = profile.for_sharing()
    strings = {"": 0}

    def string(text: str | None) -> int:
        return strings.setdefault(printable(text or ""), len(strings))

    parts = []
    for event in profile.events:
        unit = "nanoseconds" if event.startswith(("cpu-clock", "task-clock")) else "count"
        parts.append(_message(_SAMPLE_TYPE, {1: string(f"{event}_samples"), 2: string("count")}))
        parts.append(_message(_SAMPLE_TYPE, {1: string(event), 2: string(unit)}))
    if profile.events:
        parts.append(_field(_DEFAULT_SAMPLE_TYPE, string(profile.main_event)))

    by_binary: dict[Binary, list[Function]] = {binary: [] for binary in profile.all_binaries}
    for function in profile.all_functions:
        by_binary[function.binary].append(function)
    names = unique_names(profile.all_functions)
    ids: dict[Function, bytes] = {}
    for mapping, (binary, functions) in enumerate(by_binary.items(), 1):
        limit = 2**64 - 1  # With this, pprof takes addresses as the binary's own.
        parts.append(
            _message(
                _MAPPING,
                {1: mapping, 3: limit, 5: string(binary.path), 6: string(binary.build_id), 7: 1},
            )
        )
        for function in functions:
            number = len(ids) + 1
            ids[function] = varint(number)
            # With no system name, pprof leaves the name whole, and so overloads apart.
            parts.append(_message(_FUNCTION, {1: number, 2: string(names[function])}))
            parts.append(
                _message(
                    _LOCATION, {1: number, 2: mapping, 3: function.address, 4: _field(1, number)}
                )
            )

    for stack in profile.stacks_or_functions():
        locations = b"".join(map(ids.__getitem__, reversed(stack.functions)))
        values = b"".join(
            varint(stack.samples.get(event, 0)) + varint(stack.period.get(event, 0))
            for event in profile.events
        )
        parts.append(_field(_SAMPLE, _field(1, locations) + _field(2, values)))
    parts += (_field(_STRING_TABLE, text.encode()) for text in strings)
    return compress(b"".join(parts))
