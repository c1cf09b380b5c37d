"""Finding the function that a typed name means."""

from __future__ import annotations

import re

from cperf._core import label, parent_name
from cperf.base.short_names import (
    short_name,
    without_own_arguments,
    without_parameters,
    without_types,
)
from cperf.errors import FunctionLookupError, warn
from cperf.model.names import numbers_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import TypeVar

    from cperf.model.parts import Function
    from cperf.model.profile import Profile

    _T = TypeVar("_T")


def spellings(name: str, binary: str, number: int) -> tuple[str, str]:
    """The labels that mean one function: with its binary, and without."""
    return label(name, binary, number), label(name, None, number)


def name_entries(functions: Sequence[Function]) -> dict[Function, tuple[str, Sequence[str]]]:
    """The candidates that `look_up` takes."""
    numbered = zip(functions, numbers_of(functions), strict=True)
    return {f: (f.name, spellings(f.name, f.binary.name, number)) for f, number in numbered}


def inlined_hosts(profiles: Iterable[Profile]) -> dict[str, set[Function]]:
    """For each inlined function, the compiled ones in which it has samples."""
    hosts: dict[str, set[Function]] = {}
    for profile in profiles:
        places = zip(profile.location_functions(), profile.location_sources(), strict=True)
        for function, source in profile.group_locations(places):
            for frame in source.inline_chain[:-1] if source else ():
                hosts.setdefault(frame.function or "[unknown]", set()).add(function)
    return hosts


def matching(typed: str, candidates: Mapping[_T, tuple[str, Sequence[str]]]) -> list[_T]:
    """The candidates that a typed name may mean. The most exact way to read it wins.

    Each candidate has its name and its spellings, the first of which no other has.
    """
    typed = typed.strip().removesuffix(" (inlined)")
    endings = f"::{typed}", f" {typed}", f".{typed}"
    tests: list[Callable[[str, Sequence[str]], bool]] = [
        lambda name, labels: name == typed,
        lambda name, labels: typed in labels,
        lambda name, labels: parent_name(name) == parent_name(typed),
        lambda name, labels: without_parameters(name) == typed,
        lambda name, labels: parent_name(name).endswith(endings),
        lambda name, labels: without_parameters(name).endswith(endings),
        lambda name, labels: any(_is_shortened(each, typed) for each in (name, *labels)),
        lambda name, labels: f" {without_own_arguments(name)}".endswith(endings),
        lambda name, labels: f" {without_types(name)}".endswith(endings),
    ]
    # Some tests are slow, and a name that passes one has each typed word in it.
    words = re.findall(r"\w+", parent_name(typed))
    candidates = {
        each: (name, labels)
        for each, (name, labels) in candidates.items()
        if any(all(word in text for word in words) for text in (name, *labels))
    }
    for test in tests:
        if found := [candidate for candidate, names in candidates.items() if test(*names)]:
            return found
    return []


def containing(typed: str, names: Mapping[_T, str]) -> list[_T]:
    """Those with `typed` in their names, as text or else as a regular expression.

    The … of a shortened name stands for any text.
    """

    def has_parts(name: str) -> bool:
        at = 0
        for part in typed.split("…"):
            if (at := name.find(part, at)) < 0:
                return False
            at += len(part)
        return True

    if found := [each for each, name in names.items() if has_parts(name)]:
        return found
    try:
        search = re.compile(typed).search
    except re.error as fault:
        error = not_found(typed, list(names.values()))
        raise FunctionLookupError(f"{error} (nor is it a regular expression: {fault})") from None
    return [each for each, name in names.items() if search(name)]


def look_up(
    typed: str,
    candidates: Mapping[_T, tuple[str, Sequence[str]]],
    *,
    search: bool = False,
    others: Iterable[str] = (),
) -> _T:
    """The one candidate that a typed name means. A function wins over its clones.

    With `search`, as in commands, a part of a name will do. `others` are more names to suggest.
    """
    found = matching(typed, candidates)
    if is_part := search and not found:
        found = containing(typed, {each: name for each, (name, _) in candidates.items()})
    whole = [each for each in found if candidates[each][0] == parent_name(candidates[each][0])]
    if len(whole or found) == 1:
        (chosen,) = whole or found
        if is_part:
            name = short_name(candidates[chosen][0])
            warn([f"no sampled function is called {typed!r}; this is {name}"])
        return chosen
    if not found:
        raise not_found(typed, [*(name for name, _ in candidates.values()), *others])
    names = [candidates[each][0] for each in found]
    choices = ", ".join(
        repr(candidates[each][1][0] if names.count(name) > 1 else name)
        for each, name in zip(found[:20], names, strict=False)
    )
    more = ", ..." if len(found) > 20 else ""
    problem = f"have {typed!r} in their names" if is_part else f"are called {typed!r}"
    raise FunctionLookupError(f"{len(found)} functions {problem}; choose one of {choices}{more}")


def not_found(typed: str, names: Sequence[str]) -> FunctionLookupError:
    """The error for a name that is none of these. It suggests the nearest."""
    import difflib

    names = list(map(without_parameters, names))
    longer = [name for name in names if typed.lower() in name.lower()]
    near = dict.fromkeys(longer[:3] + difflib.get_close_matches(typed, set(names), 3))
    hint = f"; did you mean {', '.join(map(repr, near))}?" if near else ""
    return FunctionLookupError(f"no sampled function is called {typed!r}{hint}")


def _is_shortened(name: str, typed: str) -> bool:
    """Whether `short_name` makes the one of the other, at some width."""
    if len(name) <= len(typed):
        return False
    return typed in (short_name(name, len(typed)), short_name(name, len(typed) + 1))
