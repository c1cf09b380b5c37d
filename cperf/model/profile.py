"""Profile: all that a recording says, by binary, function, thread and stack."""

from __future__ import annotations

from cperf._core import HOT_SHARE
from cperf.base.text import plural
from cperf.errors import UsageError
from cperf.model.parts import Binary, Counted, Function, Machine, Stack, Thread, unique_names
from cperf.model.rows import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from cperf._types import Counts, Path
    from cperf.model.listings import Listings


class Profile(Counted):
    """What `cperf.load` returns. Binaries, functions, threads and stacks come hottest first."""

    def __init__(
        self,
        samples: Counts,
        period: Counts,
        lost: int,
        partial: bool,
        machine: Machine,
        binaries: list[Binary],
        functions: list[Function],
        threads: list[Thread],
        stacks: list[Stack],
        listings: Listings,
    ) -> None:
        self.samples = samples
        self.period = period
        self.events = list(samples)  #: Those with samples, in the recording's order.
        self.lost = lost  #: How many samples the kernel dropped.
        self.partial = partial  #: Whether damage cut the recording short.
        self.machine = machine
        self.binaries = [binary for binary in binaries if binary.samples]
        self.functions = [function for function in functions if function.samples]
        self.threads = threads
        self.stacks = stacks  #: Empty unless loaded with `stacks=True`.
        #: Like `all_functions`, this also has what is only a caller in stacks.
        self.all_binaries = binaries
        self.all_functions = functions
        self._listings = listings

    @property
    def main_event(self) -> str:
        """The event with the most samples, or "" if there are none."""
        return max(self.events, key=self.samples.__getitem__, default="")

    def stacks_or_functions(self) -> list[Stack]:
        """The stacks or, if there are none, a stack of one for each function."""
        return self.stacks or [Stack(each.samples, each.period, (each,)) for each in self.functions]

    def share(self, part: Counted, event: str | None = None) -> float:
        """A part's share of an event's period, from 0 to 1. By default, its highest of any."""
        if event is None:
            return max((self.share(part, name) for name in part.period), default=0.0)
        self._check_event(event)
        return part.period.get(event, 0) / (self.period.get(event) or 1)

    def _check_event(self, event: str) -> None:
        if event not in self.samples:
            raise UsageError(f"there are no samples of {event!r}; the events are {self.events}")

    def inclusive(self, event: str, *, by_binary: bool = False) -> dict[Counted, int]:
        """The period of the stacks that each function, or each binary, is in, however often."""
        self._check_event(event)
        totals: dict[Counted, int] = {}
        for stack in self.stacks_or_functions():
            if period := stack.period.get(event):
                for part in (
                    {f.binary for f in stack.functions} if by_binary else set(stack.functions)
                ):
                    totals[part] = totals.get(part, 0) + period
        return totals

    def hot_functions(self) -> list[Function]:
        """The functions with over 0.5% of any event, with their listings made."""
        hot = [function for function in self.functions if self.share(function) > HOT_SHARE]
        prepare_listings(hot)
        return hot

    def function(self, name: str) -> Function:
        """The one function with a name.

        Scope, parameters and clone suffixes may be left off. Tell namesakes apart as
        `name (binary)`, and within one binary as `name (binary) #2`, in address order. Raises
        `FunctionLookupError`, a `KeyError`, with near names or with the candidates.
        """
        from cperf.model.names import look_up

        labels = unique_names(self.all_functions)
        return look_up(name, {f: (f.name, f.binary.name, labels[f]) for f in self.all_functions})

    def save(self, path: Path, *, source: bool = False) -> None:
        """Write it as JSON, gzipped if the name ends in `.gz`, for `load` to read.

        Hot functions keep their listings. They keep their source lines too, if those have been
        looked up or `source` is true.
        """
        from cperf.saved.writer import save

        save(self, path, source)

    def __reduce__(self) -> tuple[Callable[[bytes], Profile], tuple[bytes]]:
        from cperf.saved.reader import from_bytes
        from cperf.saved.writer import to_bytes

        return from_bytes, (to_bytes(self),)

    def __repr__(self) -> str:
        functions = plural(len(self.functions), "function")
        return self._describe(f"of {functions} in {plural(len(self.binaries), 'binary')}")
