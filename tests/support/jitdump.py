"""A writer of jitdumps, and of recordings by the clock that those use."""

import struct

from support.writer import SAMPLE_ID_ALL, Event, Recording

X86_64 = 62


class JitDump:
    def __init__(self, order="<", machine=X86_64, flags=0):
        self.order = order
        self.data = self.pack("6I2Q", 0x4A695444, 1, 40, machine, 0, 1, 0, flags)
        self.count = 0

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def add(self, kind, time, body):
        self.data += self.pack("IIQ", kind, 16 + len(body), time) + body
        return self

    def load(self, time, address, name, code=b"\x90" * 15 + b"\xc3"):
        self.count += 1
        fields = self.pack("2I4Q", 1, 1, address, address, len(code), self.count)
        return self.add(0, time, fields + name.encode() + b"\0" + code)

    def frames(self, code_size, program):
        """The next load's .eh_frame, for x86-64. `program` starts from the rules at an entry."""
        common = bytes.fromhex("14000000 00000000 017a5200 01781001 1b0c0708 90010000")
        program += bytes(-(len(program) + 1) % 4)
        start = -((code_size + 7) // 8 * 8 + 32)
        own = self.pack("IIiI", 13 + len(program), 28, start, code_size) + b"\0" + program
        return self.add(
            4, 0, self.pack("3Q", len(common + own) + 20, 20, 0) + common + own + bytes(20)
        )

    def move(self, time, number, address):
        """Loads are numbered from 1."""
        return self.add(1, time, self.pack("2I5Q", 1, 1, address, 0, address, 0, number))


class ClockedRecording(Recording):
    """As `perf record -k` makes it. Clock 1 is CLOCK_MONOTONIC."""

    def __init__(self, clock=1):
        super().__init__(Event(flags=SAMPLE_ID_ALL | 1 << 25))
        self.clock_id = clock

    def attr(self, event):
        attr = super().attr(event)
        return attr[:92] + self.pack("I", self.clock_id) + attr[96:]
