"""Reading a recording's samples from the core as columns, in order of time."""

from __future__ import annotations

from array import array
from collections.abc import Sequence

from cperf.base.lazy import lazy
from cperf.base.text import folded_name, printable
from cperf.errors import UsageError
from cperf.model.listings import CoreListings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from cperf._core import Packed
    from cperf.model.profile import Profile

    #: Some rows: each column's bytes, and their format.
    Batch = dict[str, Packed]

#: The columns that only some recordings have.
OPTIONAL = "cpu", "data_address", "weight"
#: Those that the core has as they are.
FORMATS = {
    "time": "Q", "period": "Q", "pid": "i", "tid": "i", "ip": "Q", "cpu": "i",
    "data_address": "Q", "weight": "Q",
}  # fmt: skip
_ALWAYS = "time", "event", "period", "pid", "tid", "comm", "ip", "binary", "function", "address"
UNKNOWN = "[unknown]"


def view(column: Packed) -> memoryview:
    return memoryview(column[0]).cast(column[1])  # type: ignore[call-overload, no-any-return]


def packed(values: Iterable[int], form: str) -> Packed:
    return array(form, values).tobytes(), form


def codes(values: Iterable[int], count: int) -> Packed:
    """Numbers below `count`, as narrow as pandas makes them, so that it need not copy them."""
    return packed(values, "b" if count < 2**7 - 1 else "h" if count < 2**15 - 1 else "i")


class Coded:
    """A column that the core makes by looking one of a row's fields up in a table."""

    def __init__(self, field: str, lookup: Packed, names: Sequence[str] | None = None) -> None:
        self.field = field
        self.lookup = lookup
        self.names = names  #: What its values stand for, if they are codes.


def named(field: str, names: Sequence[str], owners: Sequence[int] | None = None) -> Coded:
    """`names` has one for each value of the field, or for each of their `owners`."""
    numbers: dict[str, int] = {}
    own = [numbers.setdefault(printable(name), len(numbers)) for name in names]
    values = own if owners is None else map(own.__getitem__, owners)
    return Coded(field, codes(values, len(numbers)), list(numbers))


def _indexes(field: str, count: int) -> Coded:
    """The rows of one of the profile's own tables."""
    return Coded(field, codes(range(count), count))


class StackNames(Sequence[str]):
    """Made as they are asked for: those of a deep C++ program are too long to hold all at once."""

    def __init__(self, paths: list[tuple[str, ...]]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(map(";".join, self.paths[index]))
        return ";".join(self.paths[index])


def has_times(profile: Profile) -> bool:
    """Whether it was loaded with rows, and they span some time."""
    if not isinstance(profile._listings, CoreListings):
        return False
    facts = profile._listings.row_facts()
    return facts["last_time"] > facts["earliest_time"]


class RowReader:
    """The samples of a profile that was loaded with the core's `rows`. They can be read once."""

    def __init__(self, profile: Profile, name: str = "this") -> None:
        if not isinstance(profile._listings, CoreListings):
            raise UsageError(
                f"{name} is a saved profile, with no single samples; give the recording"
            )
        self.profile = profile
        self._listings = profile._listings
        self.facts = self._listings.row_facts()
        self.size = sum(profile.samples.values())
        self.columns = [*_ALWAYS, *(name for name in OPTIONAL if dict(self.facts)[name])]
        if profile.tables["stacks"]["depth"]:
            self.columns.append("stack")
        #: Columns to add to the usual ones, or to take their place.
        self.coded: dict[str, Coded] = {}

    def column(self, name: str) -> Coded | None:
        """None if the core has it as it is."""
        if name not in FORMATS and name not in self.coded:
            self.coded[name] = self._make(name)
        return self.coded.get(name)

    def names(self, column: str) -> Sequence[str] | None:
        """What its values stand for, if they are codes."""
        coded = self.column(column)
        return coded.names if coded else None

    def _make(self, name: str) -> Coded:
        profile, tables = self.profile, self.profile.tables
        if name == "event":
            numbers = {event: n for n, event in enumerate(profile.events)}
            owners = [numbers.get(event, 0) for event in tables["events"] if numbers]
            return named(name, profile.events, owners)
        if name == "comm":
            return named(name, [UNKNOWN if c is None else c for c in self.facts["comms"]])
        if name == "binary":
            return named("location", tables["binaries"]["name"], self.location_binaries)
        if name == "function":
            return named("location", tables["functions"]["name"], tables["locations"]["function"])
        if name == "address":
            return Coded("location", packed(tables["locations"]["address"], "Q"))
        if name == "location":
            return _indexes("location", len(tables["locations"]["address"]))
        if name == "stack_of_locations":
            return _indexes("stack", len(tables["stacks"]["depth"]))
        return self._stacks()

    @lazy
    def location_binaries(self) -> list[int]:
        functions = self.profile.tables["locations"]["function"]
        return list(map(self._listings.binary_of.__getitem__, functions))

    def _stacks(self) -> Coded:
        from cperf.model.call_paths import TRUNCATED, grouped

        tables = self.profile.tables
        names = [(folded_name(name),) for name in tables["functions"]["name"]]
        keys: list[tuple[str, ...]] = [names[f] for f in tables["locations"]["function"]]
        paths, _, rows = grouped(self.profile, keys, TRUNCATED.name)
        return Coded("stack", codes(rows, len(paths)), StackNames(paths))

    def read(self, columns: Sequence[str], count: int) -> Batch:
        """The next rows."""
        coded = {name: self.column(name) for name in columns}
        wanted = tuple((c.field, c.lookup) if c else (name, None) for name, c in coded.items())
        forms = [c.lookup[1] if c else FORMATS[name] for name, c in coded.items()]
        filled = self._listings.read_rows(count, wanted)
        return dict(zip(coded, zip(filled, forms, strict=True), strict=True))

    def batches(self, columns: Sequence[str], size: int, stage: str) -> Iterator[Batch]:
        """All rows, `size` at a time."""
        for done in range(0, self.size, size):
            self._listings.report(stage, done, self.size)
            yield self.read(columns, min(size, self.size - done))
