"""LNT's profile format, version 2.

After the version come an offset and a size for each of eight sections. Numbers are LEB128, a
percentage is the bits of a 32-bit float as such a number, and a string ends in a newline. Totals
are absolute. A function's counters are percentages of the totals, and an instruction's are
percentages of its function's. Readers take counters in the order of their names.
"""

from __future__ import annotations

import bz2
import struct

from cperf.base.text import lnt_text
from cperf.export.varint import varint
from cperf.model.names import unique_names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.model.profile import Profile

_VERSION = 2
_TEXT_POOL = 6  # This section's entry also names an outside file, which LNT has never used.


def _string(text: str) -> bytes:
    return lnt_text(text).encode() + b"\n"


def _percentage(part: int, whole: int) -> bytes:
    return varint(int.from_bytes(struct.pack(">f", 100.0 * part / whole), "big"))


def lntprof(profile: Profile) -> bytes:
    """It has the functions that `importPerf` would list."""
    totals = profile.period
    names = unique_names([each for each in profile.hot_functions() if each.listing.has_code])
    events = {event: index for index, event in enumerate(sorted(totals, key=lnt_text))}
    counters, addresses, texts = bytearray(), bytearray(), bytearray()
    pool = bytearray(b"\n")  # Offset 0 ends a function's texts.
    pooled: dict[str, bytes] = {}
    functions = bytearray(varint(len(names)))
    for function, name in sorted(names.items(), key=lambda item: item[1]):
        listing = function.listing
        own = sorted(function.period.items(), key=lambda item: events[item[0]])
        functions += _string(name)
        for number in listing.size, len(counters), len(addresses), len(texts), len(own):
            functions += varint(number)
        for event, count in own:
            functions += varint(events[event]) + _percentage(count, totals[event])

        zeros = bytes(len(own))
        last_address = 0
        for counts, address, text in zip(
            listing.period, listing.addresses, listing.columns["text"], strict=True
        ):
            if counts:
                for event, count in own:
                    counters += _percentage(counts.get(event, 0), count)
            else:
                counters += zeros
            addresses += varint(address - last_address)
            last_address = address
            if text not in pooled:
                pooled[text] = varint(len(pool))
                pool += _string(text)
            texts += pooled[text]
        texts += varint(0)

    sections = [
        _string("raw"),  # the kind of disassembly
        varint(len(events)) + b"".join(map(_string, events)),
        varint(len(events)) + b"".join(varint(n) + varint(totals[e]) for e, n in events.items()),
        *(
            bz2.compress(part, min(len(part) // 100_000 + 1, 9))
            for part in (counters, addresses, texts, pool)
        ),
        bytes(functions),
    ]
    table = bytearray(varint(_VERSION))
    offset = 0
    for index, section in enumerate(sections):
        table += varint(offset) + varint(len(section)) + (b"\n" if index == _TEXT_POOL else b"")
        offset += len(section)
    return bytes(table) + b"".join(sections)
