"""An event's name with and without the modifiers that perf adds, as in `cpu-clock:ppp`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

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
    return bare + ":" * (bool(kept) and not bare.endswith("/")) + kept


class ByEvent(dict[str, "_Value"]):
    """`[event]` may leave off modifiers that perf added, if only one event fits."""

    __slots__ = ()

    def __missing__(self, name: str) -> _Value:
        bare, modifiers = event_key(name) if isinstance(name, str) else (name, frozenset())
        near = [e for e in self if (key := event_key(e))[0] == bare and modifiers <= key[1]]
        if len(near) != 1:
            raise KeyError(name)
        return self[near[0]]
