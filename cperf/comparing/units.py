"""Units: what a diff compares. Moving code between compiled functions doesn't change them."""

from __future__ import annotations

from bisect import bisect_right
from operator import add

from cperf.base.lazy import lazy
from cperf.base.short_names import short_name
from cperf.comparing.words import SIDES, listed
from cperf.model.names import label
from cperf.model.places import copy_to_list, sources_at
from cperf.model.tables import Counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from cperf.code.loop_source import Chain
    from cperf.code.trips import Trips
    from cperf.comparing.matching import Match
    from cperf.model.parts import Function
    from cperf.model.values import Frame, Source


class Unit:
    """A function that is out of line in either build, with all that counts as part of it."""

    def __init__(self, match: Match) -> None:
        self.match = match  #: The one that names it.
        self.title: str | None = None  #: A name for a sum that no member stands for.
        self.members = [match]  #: The compiled functions that it is the sum of.
        self.hosts: dict[Match, None] = {}  #: Others, into which it was inlined.
        self.inlined_once: list[Match] = []  #: Those that have it inlined in one build only.
        self.facts = [_where(match)] if match.has_moved else []
        self._inlined_facts: list[str] = []  # Those that need its name in another's facts.
        self.host_facts: list[str] = []  #: On what only one build inlined into it.
        #: Gives the function that counts an instruction, from its compiled function and its chain.
        self.owner: Callable[[Match, Chain], Match] | None = None
        # For each event, as `periods` and `samples` give them.
        self._counts: dict[str, tuple[list[list[int]], list[int]]] = {}
        for side, runs in enumerate(match.runs):
            for run, functions in enumerate(runs):
                for function in functions:
                    period = function.period
                    for event, samples in function.samples.items():
                        self.count(event, side, run, samples, period.get(event, 0))

    @property
    def name(self) -> str:
        return self.title or label(self.match.parent, self.match.unit, self.match.number)

    @property
    def kind(self) -> str:
        """As `Function.kind`."""
        return self.match.first.kind

    @property
    def is_jit(self) -> bool:
        """Such code differs from run to run, so no difference is known to be the build's."""
        return self.match.program.is_jit

    @property
    def is_named(self) -> bool:
        """Whether it still stands for a symbol, and is no part of another."""
        return bool(self.members) and not self.title and self.kind == "symbol"

    def say_inlined(self, hosts: Sequence[Unit], side: int) -> None:
        """Add the fact that only one build inlined it into these."""
        where = listed([short_name(host.name) for host in hosts])
        fact = f"inlined into {where} in the {SIDES[side]} build only"
        self.facts.append(fact)
        self._inlined_facts.append(fact)

    def absorb(self, other: Unit) -> None:
        """Make another unit part of this one. It is left with no members."""
        self.members += other.members
        self.hosts |= other.hosts
        self.owner = self.owner or other.owner
        self.inlined_once += other.inlined_once
        self.host_facts += other.host_facts
        self.facts += [
            f"{short_name(other.name)} is {fact}" if fact in other._inlined_facts else fact
            for fact in other.facts
        ]
        for event, (periods, samples) in other._counts.items():
            own_periods, own_samples = self._counts_of(event)
            for side in 0, 1:
                own_periods[side] = list(map(add, own_periods[side], periods[side]))
                own_samples[side] += samples[side]
        other.members = []

    def count(self, event: str, side: int, run: int, samples: int, period: int) -> None:
        """Add to its counts or, with negative figures, take from them."""
        own_periods, own_samples = self._counts_of(event)
        own_periods[side][run] += period
        own_samples[side] += samples

    def _counts_of(self, event: str) -> tuple[list[list[int]], list[int]]:
        if event not in self._counts:
            base, new = self.match.runs
            self._counts[event] = [[0] * len(base), [0] * len(new)], [0, 0]
        return self._counts[event]

    def periods(self, event: str) -> list[list[int]]:
        """For each side, those of its runs."""
        return self._counts_of(event)[0]

    def samples(self, event: str) -> list[int]:
        """For each side, those of all its runs together."""
        return self._counts[event][1] if event in self._counts else [0, 0]

    def has_samples(self, side: int) -> bool:
        """Of any event."""
        return any(samples[side] for _, samples in self._counts.values())

    def functions(self, side: int) -> list[Function]:
        return [function for match in self.members for function in match.functions(side)]

    def bodies(self, side: int) -> list[Body]:
        """The compiled functions that hold its code in one build: its own, and then its hosts."""
        members = [m for m in self.members if m is self.match or m.first.kind != "stub"]
        if self.title and len(members) > 2:  # Their code would be alike only by chance.
            return []
        bodies = []
        for match in dict.fromkeys([*members, *self.hosts]):
            clones: dict[tuple[object, ...], list[tuple[int, Function]]] = {}
            for run, functions in enumerate(match.runs[side]):
                for each in functions:
                    # Code that is not in a file may be at another address in each run.
                    address = each.address if each.binary.kind == "file" else 0
                    key = each.name, each.size, address
                    clones.setdefault(key, []).append((run, each))
            bodies += [
                Body(self, match, clones[key], len(match.runs[side])) for key in sorted(clones)
            ]
        return bodies


def _where(match: Match) -> str:
    base, new = (listed(sorted({f.binary.name for f in match.functions(side)})) for side in (0, 1))
    return f"is in {base} in the base build, and in {new} in the new build"


class Body:
    """One compiled function of one build, as a unit sees it."""

    def __init__(
        self, unit: Unit, match: Match, copies: list[tuple[int, Function]], runs: int
    ) -> None:
        self.runs = runs  #: How many its build has.
        self._unit = unit
        self._match = match
        self._copies = copies
        self.name = match.parent
        self.is_host = match not in unit.members
        self.function = copy_to_list([each for _, each in copies])
        self.samples = sum(sum(each.samples.values()) for _, each in copies)

    def owns(self, chain: Chain | None) -> bool:
        """Whether the code with this inline chain is the unit's."""
        owner = self._unit.owner
        return not owner or owner(self._match, chain or ()) in self._unit.members

    @lazy
    def rows(self) -> tuple[Sequence[int], Sequence[str | None], Sequence[Source | None]]:
        """Addresses, texts and sources: its listing's, or else the sampled ones of all runs."""
        listing = self.function.listing
        if listing.has_code:
            return listing.addresses, listing.texts, listing.sources
        known = {
            address + self.function.address - copy.address: source
            for _, copy in self._copies
            for sampled in [copy.sampled]
            for address, source in zip(sampled.addresses, sampled.sources, strict=True)
        }
        return sorted(known), [None] * len(known), [known[address] for address in sorted(known)]

    @lazy
    def trips(self) -> list[Trips]:
        """Those of its loops, from the branch stacks of all runs. Empty if those don't tell."""
        function, listing = self.function, self.function.listing
        if not listing.executions:
            return []
        from cperf.model.branches import executions_in, trips_in

        places = [c.sampled.place for _, c in self._copies if c.address == function.address]
        seen = executions_in(listing, places)
        loops = [loop.code for loop in function.loops]
        return trips_in(listing, loops, seen, places) if seen else []

    def owns_row(self, row: int) -> bool:
        source = self.rows[2][row]
        return self.owns(source.inline_chain if source else None)

    @lazy
    def hits(self) -> dict[int, list[tuple[int, Counted]]]:
        """For each of the unit's rows that has samples, the runs and their counts."""
        found: dict[int, list[tuple[int, Counted]]] = {}
        listing = self.function.listing
        addresses = listing.addresses if listing.has_code else self.rows[0]
        for run, copy in self._copies:
            sampled, shift = copy.sampled, self.function.address - copy.address
            sources = self._unit.owner and sources_at({copy: sampled.addresses})[copy]
            for index, address in enumerate(sampled.addresses):
                source = sources[index] if sources else None
                if self.owns(source.inline_chain if source else None):
                    row = max(bisect_right(addresses, address + shift) - 1, 0)
                    found.setdefault(row, []).append((run, Counted(sampled, index)))
        return found

    def frames(self) -> Iterator[Frame]:
        """Those of all its inline chains."""
        for source in {id(each): each for each in self.rows[2]}.values():
            yield from source.inline_chain if source else ()
