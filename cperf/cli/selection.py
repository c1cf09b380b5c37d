"""What `annotate` shows: the code that a typed name means, and the hot part of a listing."""

from __future__ import annotations

import re

from cperf.cli.terminal import say
from cperf.model.excerpts import near_samples
from cperf.model.name_lookup import containing, inlined_hosts, matching, name_entries, not_found

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from cperf.model.parts import Function
    from cperf.model.profile import Profile


def select(profile: Profile, typed: str) -> dict[Function, list[str]]:
    """Functions, each with the inlined functions to show in it, or with none if all of it is meant.

    A compiled function's name wins over an inlined one's, and that over a regular expression.
    """
    if matching(typed, name_entries(profile.all_functions)):
        return {profile.function(typed): []}
    hosts = inlined_hosts([profile])
    whole: list[Function] = []
    inlined = matching(typed, {name: (name, ()) for name in hosts})
    if not inlined:
        whole, inlined = _search(typed, profile.functions, hosts)
    chosen: dict[Function, list[str]] = {}
    for name in inlined:
        for function in hosts[name]:
            chosen.setdefault(function, []).append(name)
    chosen |= {function: [] for function in whole}
    return {function: chosen[function] for function in profile.functions if function in chosen}


def _search(
    typed: str, functions: list[Function], inlined: Collection[str]
) -> tuple[list[Function], list[str]]:
    names: dict[Function | str, str] = {function: function.name for function in functions}
    names.update({name: name for name in inlined})
    if not (found := containing(typed, names)):
        raise not_found(typed, list(names.values()))
    if re.escape(typed) == typed:
        say(f"no sampled function is called {typed!r}; these have it in their names")
    return [f for f in found if not isinstance(f, str)], [f for f in found if isinstance(f, str)]


def inlined_rows(function: Function, names: Collection[str]) -> list[int]:
    """The rows of its listing that came from these functions, or from any inlined into them."""
    wanted = set(names)
    return [
        row
        for row, source in enumerate(function.listing.sources)
        if source and any((f.function or "[unknown]") in wanted for f in source.inline_chain[:-1])
    ]


def hot_rows(function: Function, rows: Sequence[int], events: list[str]) -> list[int]:
    """Of these rows, those in or next to the loops and basic blocks that have samples."""
    listing = function.listing
    sampled = {row for row in rows if not listing.samples[row].keys().isdisjoint(events)}
    return near_samples(function, rows, sampled)
