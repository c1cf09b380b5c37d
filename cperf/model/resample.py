"""What sampling does to a profile: the truth by location, and repeated estimates of it."""

from __future__ import annotations

import math
from itertools import chain, repeat

from cperf._core import Sampler
from cperf.errors import FormatError, UsageError
from cperf.model.names import unique_names
from cperf.model.profile import Profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

DEFAULT_INTERVAL = 128_000


class Location:
    """The sizes at one place. Their order doesn't matter, since the points have no memory."""

    __slots__ = ("event", "name", "sizes")

    def __init__(self, name: str, event: str | None) -> None:
        self.name = name
        self.event = event
        self.sizes: dict[int, int] = {}  # how often each size comes

    def add(self, size: int, count: int) -> None:
        self.sizes[size] = self.sizes.get(size, 0) + count

    @property
    def total(self) -> int:
        return sum(size * count for size, count in self.sizes.items())


def locations_in_lines(lines: Iterable[str], name: str) -> list[Location]:
    """Each line is `location size`. Blank lines, and those that start with #, are skipped."""
    locations: dict[str, Location] = {}
    for number, line in enumerate(lines, 1):
        *words, size = line.strip().rsplit(None, 1) or ["#"]
        if (words[0] if words else size).startswith("#"):
            continue
        if not (words and size.isascii() and size.isdigit() and len(size) < 20):
            raise FormatError(
                f"{name}, line {number}: expected a location, a space, and a size in plain digits, "
                f"but found {line.strip()[:60]!r}"
            )
        if words[0] not in locations:
            locations[words[0]] = Location(words[0], None)
        locations[words[0]].add(int(size), 1)
    return list(locations.values())


def locations_in_profile(profile: Profile) -> list[Location]:
    """A location for each function and event. The profile's stacks must be split by period."""
    names = unique_names(profile.functions)
    prefixes = {event: f"{event}:" if len(profile.events) > 1 else "" for event in profile.events}
    locations = {
        (function, event): Location(prefixes[event] + names[function], event)
        for event in profile.events
        for function in profile.functions
        if event in function.samples
    }
    tables = profile.tables
    counts, function_of = tables["stack_counts"], tables["locations"]["function"]
    for row, event, samples, period in zip(*counts.values(), strict=True):
        function = profile.all_functions[function_of[tables["frames"]["location"][row]]]
        locations[function, tables["events"][event]].add(period // samples, samples)
    return list(locations.values())


def estimates(
    locations: list[Location], intervals: dict[str | None, int], seed: int
) -> Iterator[list[int]]:
    """Each location's estimate, again and again. The interval for None is the default."""
    events = dict.fromkeys(location.event for location in locations)
    for unknown in intervals.keys() - events.keys() - {None}:
        known = ", ".join(filter(None, events)) or "none"
        raise UsageError(
            f"there is no event {unknown!r} to give an interval; the events are: {known}"
        )
    samplers: dict[str | None, Sampler] = {}
    stream: int | Sampler = seed
    for event in events:
        stream = Sampler(intervals.get(event, intervals.get(None, DEFAULT_INTERVAL)), stream)
        samplers[event] = stream

    def estimate(location: Location) -> int:
        sizes = chain.from_iterable(map(repeat, location.sizes, location.sizes.values()))
        return sum(map(samplers[location.event].sample, sizes))

    return ([estimate(location) for location in locations] for _ in repeat(None))


def summarize(rounds: Iterable[list[int]], size: int) -> list[tuple[float, float]]:
    """Each location's mean and standard deviation."""
    count, sums, squares = 0, [0] * size, [0] * size
    for values in rounds:
        count += 1
        for index, value in enumerate(values):
            sums[index] += value
            squares[index] += value * value
    return [
        (total / count, math.sqrt((count * square - total**2) / (count * max(count - 1, 1))))
        for total, square in zip(sums, squares, strict=True)
    ]
