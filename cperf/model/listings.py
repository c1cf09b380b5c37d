"""Where functions get their instructions, and instructions their source lines, on first use.

Nothing here refers back to a profile, so a profile's memory goes as soon as its last part does.
"""

from __future__ import annotations

from _thread import allocate_lock

from cperf import _core
from cperf.errors import UsageError, warn
from cperf.model.parts import Frame, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from cperf._core import InstructionRow
    from cperf._types import Progress

    #: A binary's file or its contents, its debug file, and whether its id was recorded.
    Files = tuple[str | bytes | None, str | None, bool, str | None]


class Listings:
    """A profile's listings. Functions go by their index."""

    def __init__(self) -> None:
        self.known_sources: dict[int, list[Source | None]] = {}

    def prepare(self, functions: Iterable[int]) -> None:
        """Get ready to list these, which is faster for all at once."""

    def prepare_sources(self, functions: Iterable[int], of_hits: bool) -> None:
        """Get ready for `sources` or `sampled_sources`, which else look up a whole binary's."""

    def instructions(self, function: int) -> list[InstructionRow]:
        raise NotImplementedError

    def sampled_addresses(self, function: int) -> list[InstructionRow]:
        """The rows that have samples, without running any tool. Their text may be None."""
        raise NotImplementedError

    def has_sources(self, function: int) -> bool:
        """Whether `sources` would run no tool, and has something to say."""
        return function in self.known_sources

    def sources(self, function: int) -> list[Source | None]:
        raise NotImplementedError

    def sampled_sources(self, function: int) -> list[tuple[InstructionRow, Source | None]]:
        """`sampled_addresses`, each with its source. It needs no listing."""
        raise NotImplementedError

    def files(self, binary: int) -> Files:
        raise UsageError("a saved profile has no binaries, and needs none; give the recording")


class CoreListings(Listings):
    """Listings that the core makes from the code that it kept."""

    def __init__(self, handle: _core.Handle, binaries: list[int], progress: Progress | None):
        super().__init__()
        self._handle = handle
        self._binaries = binaries  # of each function
        self._progress = progress
        self._lock = allocate_lock()
        self._listed: set[int] = set()
        self._with_sources: dict[bool, set[int]] = {False: set(), True: set()}  # by of_hits
        self._waiting: dict[int, list[int]] = {}  # for each binary, its functions, coldest first
        self._batch_sizes: dict[int, int] = {}

    def prepare(self, functions: Iterable[int]) -> None:
        warnings: list[str] = []
        with self._lock:
            wanted = tuple(set(functions) - self._listed)
            if wanted:
                _core.make_listings(self._handle, wanted, warnings, self._progress)
                self._listed.update(wanted)
        warn(warnings)

    def _companions(self, function: int) -> list[int]:
        """The next hottest of its binary: more each time, so a loop over all runs few objdumps."""
        with self._lock:
            if not self._waiting:
                for index in reversed(range(len(self._binaries))):
                    self._waiting.setdefault(self._binaries[index], []).append(index)
            binary = self._binaries[function]
            size = self._batch_sizes.get(binary, 0)
            self._batch_sizes[binary] = 4 * size + 4
            waiting = self._waiting[binary]
            return [waiting.pop() for _ in range(min(size, len(waiting)))]

    def instructions(self, function: int) -> list[InstructionRow]:
        if function not in self._listed:
            self.prepare([function, *self._companions(function)])
        return _core.instructions(self._handle, function, False)

    def sampled_addresses(self, function: int) -> list[InstructionRow]:
        return _core.instructions(self._handle, function, True)

    def has_sources(self, function: int) -> bool:
        return function in self._with_sources[False]

    def sources(self, function: int) -> list[Source | None]:
        if function not in self.known_sources:
            self.known_sources[function] = self._look_up(function, of_hits=False)
        return self.known_sources[function]

    def sampled_sources(self, function: int) -> list[tuple[InstructionRow, Source | None]]:
        sources = self._look_up(function, of_hits=True)
        return list(zip(self.sampled_addresses(function), sources, strict=True))

    def prepare_sources(self, functions: Iterable[int], of_hits: bool) -> None:
        warnings: list[str] = []
        with self._lock:
            wanted = tuple(set(functions) - self._with_sources[of_hits])
            if wanted:
                _core.find_sources(self._handle, wanted, warnings, self._progress, of_hits)
                self._with_sources[of_hits].update(wanted)
                self._listed.update(() if of_hits else wanted)
        warn(warnings)

    def _look_up(self, function: int, of_hits: bool) -> list[Source | None]:
        if function not in self._with_sources[of_hits]:
            own = self._binaries[function]
            self.prepare_sources(
                (n for n, binary in enumerate(self._binaries) if binary == own), of_hits
            )
        chains = _core.frames(self._handle, function, of_hits)
        sources: list[Source | None] = []
        source = None
        for chain in chains:
            if chain is not None:
                source = Source([Frame(*frame) for frame in chain]) if chain else None
            sources.append(source)
        return sources

    def files(self, binary: int) -> Files:
        with self._lock:
            return _core.files(self._handle, binary)
