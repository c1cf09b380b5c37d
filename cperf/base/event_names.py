"""An event's name with and without the modifiers that perf adds, as in `cpu-clock:ppp`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any, TypeVar

    _Value = TypeVar("_Value")

_MODIFIERS = "ukhIGHpPSDWebR"
# These say how exact an address is, or that guests are left out, as they are by default.
_SAME_COUNT = set("pPH")


def event_key(name: str) -> tuple[str, frozenset[str]]:
    """`cpu-clock` and `cpu-clock:ppp` count the same thing, and `cpu-clock:u` another."""
    bare = name.rstrip(_MODIFIERS)
    if bare == name or not bare.endswith((":", "/")):
        return name, frozenset()
    return bare.removesuffix(":"), frozenset(name[len(bare) :]) - _SAME_COUNT


def plain_event(name: str) -> str:
    """Its name for people, with only the modifiers that change what is counted."""
    bare, modifiers = event_key(name)
    kept = "".join(letter for letter in name[len(bare) :] if letter in modifiers)
    return f"{bare}:{kept}" if kept and not bare.endswith("/") else bare + kept


def events_meant(events: Collection[str], name: str) -> list[str]:
    """`cycles` may mean `cycles:u` or `cpu_core/cycles/`, and `cycles:u` may mean `cycles:uP`."""
    if name in events:
        return [name]
    bare, modifiers = event_key(name)
    return [
        event
        for event in events
        if name in event.replace("/", ":").split(":")
        or (event_key(event)[0] == bare and modifiers <= event_key(event)[1])
    ]


def _whole_name(events: Collection[str], name: str) -> str:
    found = events_meant(events, name) if isinstance(name, str) else []
    return found[0] if len(found) == 1 else name


class ByEvent(dict[str, "_Value"]):
    """`[event]` and `get` take a short name, if it can mean only one event."""

    __slots__ = ()

    def _whole(self, name: str) -> str:
        return _whole_name(self.keys(), name)

    def __missing__(self, name: str) -> _Value:
        if (whole := self._whole(name)) == name:
            raise KeyError(name)
        return self[whole]

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(self._whole(name), default)


_counts_types: dict[tuple[str, ...], type[dict[str, int]]] = {}


def counts_type(events: tuple[str, ...]) -> type[dict[str, int]]:
    """A dict like ByEvent, for counts that may have only some of these events.

    What a short name means depends on them all. Else `cycles` would find `cycles:u` in one
    function, and `cycles:k` in the next.
    """
    if events in _counts_types:
        return _counts_types[events]
    get = dict.get

    class Counts(ByEvent[int]):
        __slots__ = ()

        def _whole(self, name: str) -> str:
            return _whole_name(events, name)

        def get(self, name: str, default: Any = None) -> Any:
            return get(self, name if name in events else self._whole(name), default)

        def __contains__(self, name: Any) -> bool:
            return get(self, name if name in events else self._whole(name)) is not None

        def copy(self) -> Counts:
            return Counts(self)

        def __reduce__(self) -> tuple[Any, ...]:
            return dict, (dict(self),)

    has_short_names = any(":" in event or "/" in event for event in events)
    return _counts_types.setdefault(events, Counts if has_short_names else dict)
