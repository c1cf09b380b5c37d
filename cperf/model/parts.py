"""The parts of a profile: binaries, functions, instructions, threads and stacks."""

from __future__ import annotations

from cperf import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf._types import Counts
    from cperf.model.listings import Listings


class Counted:
    """Something with samples. Both dicts leave out the events that have no count here."""

    __slots__ = ("period", "samples")

    samples: Counts  #: How many samples each event has.
    period: Counts  #: The sum of their weights: cycles, say, or nanoseconds.

    @staticmethod
    def zero() -> Counted:
        counted = Counted()
        counted.samples, counted.period = {}, {}
        return counted

    def add(self, samples: Counts, period: Counts) -> None:
        for total, more in (self.samples, samples), (self.period, period):
            for event, count in more.items():
                total[event] = total.get(event, 0) + count

    def _describe(self, what: str) -> str:
        counts = ", ".join(f"{count:,} of {event}" for event, count in self.samples.items())
        return f"<{type(self).__name__} {what}: {counts or 'no samples'}>"


class Binary(Counted):
    """A program or library, or one of `[kernel]`, `[vdso]`, `[jit]` and `[unknown]`."""

    __slots__ = ("build_id", "name", "path", "problem")

    def __init__(
        self,
        samples: Counts,
        period: Counts,
        name: str,
        path: str,
        build_id: str | None,
        problem: str | None,
    ) -> None:
        self.samples = samples
        self.period = period
        self.name = name
        self.path = path  #: As recorded.
        self.build_id = build_id  #: In hex.
        self.problem = problem  #: Why names are missing and what would cure it.

    def __repr__(self) -> str:
        return self._describe(self.name)


class Function(Counted):
    """The code at one address of one binary. Samples with no name are in its `[unknown]`."""

    __slots__ = (
        "_index",
        "_instructions",
        "_listings",
        "address",
        "binary",
        "name",
        "size",
        "symbol",
        "unit",
    )

    def __init__(
        self,
        samples: Counts,
        period: Counts,
        name: str,
        binary: Binary,
        address: int,
        size: int,
        unit: str | None,
        symbol: str | None,
        listings: Listings,
        index: int,
    ) -> None:
        self.samples = samples
        self.period = period
        self.name = name
        self.binary = binary
        self.address = address
        self.size = size
        self.symbol = symbol  #: Its mangled name, if it has one.
        self.unit = unit  #: Its source file's name, only if it is static and has namesakes.
        self._listings = listings
        self._index = index
        self._instructions: list[Instruction] | None = None

    @property
    def instructions(self) -> list[Instruction]:
        """All its instructions or, if its code can't be shown, one for each sampled address."""
        if self._instructions is None:
            listings, index = self._listings, self._index
            self._instructions = [
                Instruction(samples, period, address, text, listings, index, position)
                for position, (samples, period, address, text) in enumerate(
                    listings.instructions(index)
                )
            ]
        return self._instructions

    def __repr__(self) -> str:
        return self._describe(f"{self.name} in {self.binary.name} at {self.address:#x}")


def unique_names(functions: Sequence[Function]) -> dict[Function, str]:
    """A name for each function, which tells it from its namesakes as `importPerf` does."""
    named = [(f.name, f.binary.name, f.binary.path, f.address) for f in functions]
    return dict(zip(functions, _core.labels(tuple(named)), strict=True))


class Instruction(Counted):
    """One line of a listing. `text` is None where the code can't be shown."""

    __slots__ = ("_function", "_listings", "_position", "address", "text")

    def __init__(
        self,
        samples: Counts,
        period: Counts,
        address: int,
        text: str | None,
        listings: Listings,
        function: int,
        position: int,
    ) -> None:
        self.samples = samples
        self.period = period
        self.address = address
        self.text = text
        self._listings = listings
        self._function = function
        self._position = position

    @property
    def source(self) -> Source | None:
        """Where it came from, if the binary has debug information."""
        return self._listings.sources(self._function)[self._position]

    def __repr__(self) -> str:
        return self._describe(" ".join([f"{self.address:#x}", *(self.text or "").split()]))


class Value:
    """Equal to another of its class with the same fields."""

    __slots__: tuple[str, ...] = ()

    def _fields(self) -> tuple[object, ...]:
        return tuple(getattr(self, name) for name in self.__slots__)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(self._fields())


class Frame(Value):
    """A line in a function, which may have been inlined."""

    __slots__ = ("file", "function", "line")

    def __init__(self, function: str | None, file: str | None, line: int) -> None:
        self.function = function
        self.file = file
        self.line = line

    def __repr__(self) -> str:
        return f"<Frame {self.function} at {self.file}:{self.line}>"


class Source(Value):
    """An instruction's line. `inline_chain` starts there, and ends in the compiled function."""

    __slots__ = ("file", "inline_chain", "line")

    def __init__(self, inline_chain: Sequence[Frame]) -> None:
        self.inline_chain = tuple(inline_chain)
        self.file = inline_chain[0].file or ""
        self.line = inline_chain[0].line

    def __repr__(self) -> str:
        functions = ", inlined into ".join(str(frame.function) for frame in self.inline_chain)
        return f"<Source {self.file}:{self.line} in {functions}>"


class Thread(Counted):
    """A sampled thread. `comm` is the name that it had at its last sample, if one was recorded."""

    __slots__ = ("comm", "pid", "tid")

    def __init__(
        self, samples: Counts, period: Counts, pid: int, tid: int, comm: str | None
    ) -> None:
        self.samples = samples
        self.period = period
        self.pid = pid
        self.tid = tid
        self.comm = comm

    def __repr__(self) -> str:
        return self._describe(f"{self.comm} {self.pid}/{self.tid}")


class Stack(Counted):
    """The samples with one chain of calls. `functions` has the outermost first."""

    __slots__ = ("functions",)

    def __init__(self, samples: Counts, period: Counts, functions: tuple[Function, ...]) -> None:
        self.samples = samples
        self.period = period
        self.functions = functions

    def __repr__(self) -> str:
        return self._describe(" > ".join(function.name for function in self.functions))


class Machine(Value):
    """Where and how a recording was made. What it doesn't say is None."""

    __slots__ = ("arch", "command", "cpu", "hostname", "os_release")

    def __init__(
        self,
        command: Sequence[str],
        hostname: str | None,
        arch: str | None,
        os_release: str | None,
        cpu: str | None,
    ) -> None:
        self.command = tuple(command)  #: perf's own command line.
        self.hostname = hostname
        self.arch = arch
        self.os_release = os_release
        self.cpu = cpu

    def __repr__(self) -> str:
        return f"<Machine {self.hostname}: {self.arch}, Linux {self.os_release}, {self.cpu}>"
