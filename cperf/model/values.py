"""The parts of a profile that have no counts, and are equal if their fields are."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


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

    __slots__ = ("built", "checksum", "file", "inline_chain", "line", "producer")

    def __init__(
        self, inline_chain: Sequence[Frame], checksum: str | None = None, built: float | None = None
    ) -> None:
        self.inline_chain = tuple(inline_chain)
        self.file = inline_chain[0].file or ""
        self.line = inline_chain[0].line
        self.checksum = checksum  #: The file's MD5, if the compiler noted it.
        self.built = built  #: When the binary was built at the latest, in seconds since 1970.
        self.producer: str | None = None  #: Its compiler. Saved profiles don't keep that.

    def _fields(self) -> tuple[object, ...]:
        return self.inline_chain

    def __repr__(self) -> str:
        functions = ", inlined into ".join(str(frame.function) for frame in self.inline_chain)
        return f"<Source {self.file}:{self.line} in {functions}>"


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
