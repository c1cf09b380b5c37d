"""Listings in bulk, as plain rows: for writers, which would be slow with an object for each.

Only this module and the model know which `Listings` a function belongs to.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from cperf._core import InstructionRow
    from cperf.model.listings import Files, Listings
    from cperf.model.parts import Binary, Function, Source
    from cperf.model.profile import Profile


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
    profile._listings.prepare_sources(range(len(profile.all_functions)), of_hits=True)


def all_rows(function: Function) -> list[InstructionRow]:
    return function._listings.instructions(function._index)


def all_sources(function: Function) -> list[Source | None]:
    return function._listings.sources(function._index)


def has_sources(function: Function) -> bool:
    """Whether its lines have been looked up."""
    return function._listings.has_sources(function._index)


def sampled_rows(function: Function) -> list[InstructionRow]:
    """Those with samples. No tool is run, so their text may be None."""
    return function._listings.sampled_addresses(function._index)


def sampled_sources(function: Function) -> list[tuple[InstructionRow, Source | None]]:
    return function._listings.sampled_sources(function._index)


def files_of(profile: Profile) -> dict[Binary, Files]:
    return {binary: profile._listings.files(n) for n, binary in enumerate(profile.all_binaries)}
