"""Profile: all that a recording says, by binary, function, thread and stack."""

from __future__ import annotations

from cperf.errors import UsageError
from cperf.model import Binary, Counted, Function, Machine, Stack, Thread
from cperf.text import plural

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from cperf._types import Counts, ImportedProfile, Path
    from cperf.listings import Listings

#: A function with more than this share of any event is hot.
HOT_SHARE = 0.005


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
        # These also have what appears only as a caller in stacks.
        self._all_binaries = binaries
        self._all_functions = functions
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
        from cperf.names import look_up

        labels = unique_names(self._all_functions)
        return look_up(name, {f: (f.name, f.binary.name, labels[f]) for f in self._all_functions})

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


def prepare_listings(functions: Iterable[Function], *, source: bool = False) -> None:
    """Disassemble functions all at once, and look up their lines: it is faster than one by one."""
    by_profile: dict[Listings, list[int]] = {}
    for function in functions:
        by_profile.setdefault(function._listings, []).append(function._index)
    for listings, indexes in by_profile.items():
        listings.prepare(indexes)
        if source:
            listings.prepare_sources(indexes, of_hits=False)


def prepare_sampled_sources(profile: Profile) -> None:
    """Look up the lines of all sampled addresses at once."""
    profile._listings.prepare_sources(range(len(profile._all_functions)), of_hits=True)


def as_imported(profile: Profile) -> ImportedProfile:
    """The profile in `importPerf`'s shape."""
    shown = [each for each in profile.hot_functions() if each.instructions[0].text is not None]
    return {
        "counters": dict(profile.period),
        "functions": {
            name: {
                "counters": dict(function.period),
                "data": [[dict(i.period), i.address, i.text] for i in function.instructions],
            }
            for function, name in unique_names(shown).items()
        },
    }


def unique_names(functions: Iterable[Function]) -> dict[Function, str]:
    """A name for each function, which tells it from its namesakes as `importPerf` does."""
    by_name: dict[str, list[Function]] = {}
    for function in functions:
        by_name.setdefault(function.name, []).append(function)
    names = {}
    for name, namesakes in by_name.items():
        if len(namesakes) == 1:
            names[namesakes[0]] = name
            continue
        uses: dict[str, int] = {}
        for function in sorted(namesakes, key=lambda each: (each.binary.path, each.address)):
            label = f"{name} ({function.binary.name})"
            uses[label] = uses.get(label, 0) + 1
            names[function] = label if uses[label] == 1 else f"{label} #{uses[label]}"
    return names
