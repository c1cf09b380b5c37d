"""A perf.data writer, so that a test can show the very records that it is about."""

import struct
from dataclasses import dataclass

import zstandard

from support import binutils

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID = (1 << bit for bit in range(10))
RAW, BRANCH_STACK, REGS_USER, STACK_USER, IDENTIFIER = (1 << b for b in (10, 11, 12, 13, 16))
WEIGHT, WEIGHT_STRUCT = 1 << 14, 1 << 24
READ_TIME_ENABLED, READ_TIME_RUNNING, READ_ID, READ_GROUP, READ_LOST = (1 << b for b in range(5))
INHERIT, SAMPLE_ID_ALL, WRITE_BACKWARD = 1 << 1, 1 << 18, 1 << 27
EXCLUDE_CALLCHAIN_USER = 1 << 22
KERNEL, USER = 1, 2
CHAIN_KERNEL, CHAIN_USER, CHAIN_DEFERRED = (2**64 + marker for marker in (-128, -512, -640))
PID = 100
OFF_CPU_SUM = 2**64 - 2**32  # the time that perf makes up for a sum of short sleeps


@dataclass
class Event:
    name: str | None = "cpu-clock"
    sample_type: int = IDENTIFIER | IP | TID | TIME | PERIOD
    type: int = 1
    config: int = 0
    period: int = 1
    read_format: int = 0
    flags: int = SAMPLE_ID_ALL
    branch_type: int = 0
    registers: int = 0  # a bit for each
    dump_size: int = 0


def with_dumps(register_count, dump_size=8192, fields=0, **options):
    """An event as `--call-graph dwarf` makes it."""
    return Event(
        sample_type=Event.sample_type | CALLCHAIN | REGS_USER | STACK_USER | fields,
        flags=SAMPLE_ID_ALL | EXCLUDE_CALLCHAIN_USER,
        registers=2**register_count - 1,
        dump_size=dump_size,
        **options,
    )


def padded(text):
    data = text if isinstance(text, bytes) else str(text).encode("utf-8", "surrogateescape")
    return data + bytes(8 - len(data) % 8)


class Recording:
    """Records in file order. Each gets the next time unless it is given one.

    Event n has the id n + 1.
    """

    def __init__(self, *events, order="<", arch=None, release=None, attr_size=128):
        self.events = list(events) or [Event()]
        self.order = order
        self.attr_size = attr_size
        self.records = []
        self.build_ids = []
        self.features = {}
        self.clock = 0
        for feature, text in ((6, arch), (4, release)):
            if text:
                self.features[feature] = self.string(text)

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def string(self, text):
        return self.pack("I", len(padded(text))) + padded(text)

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.record(kind, body, misc))
        return self

    def add_with_payload(self, kind, body, payload):
        """A record, and then bytes that its header's size doesn't cover."""
        self.records.append(self.record(kind, body) + payload)
        return self

    def _time(self, time):
        self.clock = self.clock + 1 if time is None else max(self.clock, time)
        return self.clock if time is None else time

    def _fields(self, event, fields):
        chosen = self.events[event].sample_type
        return b"".join(data for bit, data in fields if chosen & bit)

    def add_with_trailer(self, kind, body, misc=0, pid=PID, tid=None, time=None, event=0):
        identity = self.pack("Q", event + 1)
        fields = [
            (TID, self.pack("ii", pid, pid if tid is None else tid)),
            (TIME, self.pack("Q", self._time(time))),
            (ID, identity),
            (STREAM_ID, identity),
            (CPU, bytes(8)),
            (IDENTIFIER, identity),
        ]
        has_trailer = self.events[event].flags & SAMPLE_ID_ALL
        return self.add(kind, body + (self._fields(event, fields) if has_trailer else b""), misc)

    def sample(
        self, ip, *, pid=PID, tid=None, time=None, period=1, event=0, mode=USER, chain=(),
        read=b"", tail=b"", count=1, cpu=0, data_address=0,
    ):  # fmt: skip
        identity = self.pack("Q", event + 1)
        for _ in range(count):
            fields = [
                (IDENTIFIER, identity),
                (IP, self.pack("Q", ip)),
                (TID, self.pack("ii", pid, pid if tid is None else tid)),
                (TIME, self.pack("Q", self._time(time))),
                (ADDR, self.pack("Q", data_address)),
                (ID, identity),
                (STREAM_ID, identity),
                (CPU, self.pack("II", cpu, 0)),
                (PERIOD, self.pack("Q", period)),
                (READ, read),
                (CALLCHAIN, self.pack(f"{len(chain) + 1}Q", len(chain), *chain)),
            ]
            self.add(9, self._fields(event, fields) + tail, mode)
        return self

    def mmap(
        self, start, length, path, *, offset=0, pid=PID, time=None, mode=USER, inode=0,
        generation=0, build_id=None,
    ):  # fmt: skip
        body = self.pack("iiQQQ", pid, pid, start, length, offset)
        if build_id:
            body += self.pack("B3x20s", len(build_id) // 2, bytes.fromhex(build_id))
        else:
            body += self.pack("IIQQ", 0, 0, inode, generation)
        body += self.pack("II", 5, 2) + padded(path)
        return self.add_with_trailer(10, body, mode | bool(build_id) << 14, pid, time=time)

    def map_binary(self, binary, *, path=None, base=0, with_id=True, **where):
        """Map a real file's code as the loader would, so that address A runs at base + A."""
        for offset, address, size in binutils.code_segments(binary):
            slack = offset % 4096
            start, length = base + address - slack, size + slack
            self.mmap(start, length, path or binary, offset=offset - slack, **where)
        if with_id and (build_id := binutils.build_id(binary)):
            self.list_build_id(path or binary, build_id)
        return self

    def list_build_id(self, path, build_id, mode=USER):
        body = self.pack("i20sB3x", -1, bytes.fromhex(build_id), len(build_id) // 2)
        self.build_ids.append(self.record(67, body + padded(path), mode | 1 << 15))
        return self

    def fork(self, pid, parent, *, tid=None, parent_tid=None, time=None, synthesized=False):
        time = self._time(time)
        body = self.pack("iiiiQ", pid, parent, tid or pid, parent_tid or parent, time)
        return self.add_with_trailer(7, body, synthesized << 13, parent, time=time)

    def comm(self, name, *, pid=PID, tid=None, time=None, is_exec=False):
        body = self.pack("ii", pid, tid or pid) + padded(name)
        return self.add_with_trailer(3, body, is_exec << 13, pid, tid, time)

    def exit(self, pid, *, time=None):
        time = self._time(time)
        return self.add_with_trailer(4, self.pack("iiiiQ", pid, 1, pid, 1, time), 0, pid, time=time)

    def throttle(self, start, end=None, *, stream=1):
        """The kernel stops an event at one time and, if there is an `end`, starts it again."""
        for kind, time in (5, start), (6, end):
            if time is not None:
                self.add_with_trailer(kind, self.pack("3Q", time, 1, stream), time=time)
        return self

    def sleep(self, stack, period, *, ids=(PID, PID), time=None, event=0):
        """An off-CPU sample in the newer layout, where its own fields are another thread's."""
        words = period, len(stack) + 1, CHAIN_USER, *stack, 0
        raw = self.pack(f"II{len(words)}Q4x", *ids, *words)
        tail = self.pack("I", len(raw)) + raw
        return self.sample(2**64 - 4096, pid=0, time=time, event=event, mode=KERNEL, tail=tail)

    def user_state(self, registers, stack=b"", *, wide=True, event=0):
        """The end of a sample: registers in perf's order, and as much of the stack as fits."""
        state = self.pack(f"{len(registers) + 1}Q", 1 + wide, *registers)
        if not (size := self.events[event].dump_size):
            return state
        dump = stack[:size].ljust(size, b"\xee")
        return state + self.pack("Q", size) + dump + self.pack("Q", min(len(stack), size))

    def end_round(self):
        return self.add(68)

    def attr(self, event):
        flags = event.flags.to_bytes(8, "little")
        if self.order == ">":
            flags = bytes(int(f"{byte:08b}"[::-1], 2) for byte in flags)
        numbers = event.config, event.period, event.sample_type, event.read_format
        start = self.pack("IIQQQQ", event.type, self.attr_size, *numbers)
        rest = self.pack("24xQQI", event.branch_type, event.registers, event.dump_size)
        return (start + flags + rest).ljust(self.attr_size, b"\0")[: self.attr_size]

    def _all_features(self):
        features = dict(self.features)
        if all(event.name for event in self.events):
            features[12] = self.pack("II", len(self.events), self.attr_size) + b"".join(
                self.attr(event) + self.pack("I", 1) + self.string(event.name) + self.pack("Q", n)
                for n, event in enumerate(self.events, 1)
            )
        return features

    def _data(self, records, zstd, chunk=1000):
        """With `zstd` 81 or 83, it is one stream, cut with no regard for where records end."""
        data = b"".join(records)
        if not zstd:
            return data
        compressor = zstandard.ZstdCompressor().compressobj()
        stream = compressor.compress(data) + compressor.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        pieces = [stream[start : start + chunk] for start in range(0, len(stream), chunk)]
        if zstd == 83:
            pieces = [self.pack("Q", len(p)) + p + bytes(-len(p) % 8) for p in pieces]
        return b"".join(self.record(zstd, piece) for piece in pieces)

    def _magic(self, header_size):
        return self.pack("QQ", int.from_bytes(b"PERFILE2", "little"), header_size)

    def as_pipe(self, zstd=None):
        parts = [self._magic(16)]
        for number, event in enumerate(self.events, 1):
            parts.append(self.record(64, self.attr(event) + self.pack("Q", number)))
        for feature, data in self._all_features().items():
            parts.append(self.record(80, self.pack("Q", feature) + data))
        return b"".join([*parts, *self.build_ids, self._data(self.records, zstd)])

    def as_file(self, zstd=None, *, records=None, is_directory=False):
        features = self._all_features()
        if self.build_ids:
            features[2] = b"".join(self.build_ids)
        if is_directory:
            features[24] = self.pack("Q", 1)
        count = len(self.events)
        ids = self.pack(f"{count}Q", *range(1, count + 1))
        attrs = b"".join(
            self.attr(event) + self.pack("QQ", 104 + 8 * n, 8)
            for n, event in enumerate(self.events)
        )
        data = self._data(self.records if records is None else records, zstd)
        data_at = 104 + len(ids) + len(attrs)
        bitmap = sum(1 << feature for feature in features)
        header = self._magic(104) + self.pack(
            "11Q", self.attr_size + 16, 104 + len(ids), len(attrs), data_at, len(data), 0, 0,
            *(bitmap >> shift & 2**64 - 1 for shift in range(0, 256, 64)),
        )  # fmt: skip
        table = bodies = b""
        for _, body in sorted(features.items()):
            offset = data_at + len(data) + 16 * len(features) + len(bodies)
            table += self.pack("QQ", offset, len(body))
            bodies += body
        return header + ids + attrs + data + table + bodies

    def write(self, path, container="file", zstd=None):
        """A directory gets the records dealt out over its header file and two more."""
        if container == "directory":
            path.mkdir()
            header = self.as_file(records=self.records[::3], is_directory=True)
            (path / "data").write_bytes(header)
            for number in 0, 1:
                (path / f"data.{number}").write_bytes(
                    self._data(self.records[number + 1 :: 3], zstd)
                )
        else:
            path.write_bytes(self.as_pipe(zstd) if container == "pipe" else self.as_file(zstd))
        return path
