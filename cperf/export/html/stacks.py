"""A profile's stacks, as assets/flame_tree.js reads them."""

from __future__ import annotations

from cperf.export.html.facts import name_data
from cperf.model.profile import Profile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Protocol

    from cperf.model.call_paths import Step

    class Named(Protocol):
        @property
        def name(self) -> str: ...


def stacks_data(profile: Profile, *, inline: bool = False) -> tuple[dict[str, object], list[int]]:
    """A frame is the number of a function, or else counts on into `standIns`.

    With the data comes the position there of each row of the profile's own table of stacks.
    """
    calls = profile.call_paths(inline=inline)
    steps: list[Step] = [*profile.all_functions, *calls.stand_ins]
    periods = [[own.get(event, 0) for own in calls.period] for event in profile.events]
    binaries = {binary: number for number, binary in enumerate(profile.all_binaries)}
    stand_ins = [
        name_data(step.name) | {"binary": step.binary and binaries[step.binary]}
        for step in calls.stand_ins
    ]
    data, order = tree_data(steps, calls.paths, periods)
    positions = {path: position for position, path in enumerate(order)}
    return data | {"standIns": stand_ins}, list(map(positions.__getitem__, calls.rows))


def tree_data(
    steps: Sequence[Named], paths: Sequence[Sequence[Named]], periods: Sequence[Sequence[float]]
) -> tuple[dict[str, object], list[int]]:
    """In order of names. Each stack keeps `kept` frames of the last, and adds `added` `frames`.

    A frame is the number of a step. Each of `periods` has a figure for each path. With the data
    comes the number of the path that each stack is.
    """
    by_name = sorted(range(len(steps)), key=lambda number: steps[number].name)
    rank = {steps[number]: rank for rank, number in enumerate(by_name)}.__getitem__
    chains = [tuple(map(rank, path)) for path in paths]
    order = sorted(range(len(chains)), key=chains.__getitem__)
    kept, added = [], []
    frames: list[int] = []
    last: tuple[int, ...] = ()
    for chain in map(chains.__getitem__, order):
        shared = 0
        for ours, theirs in zip(chain, last, strict=False):
            if ours != theirs:
                break
            shared += 1
        kept.append(shared)
        added.append(len(chain) - shared)
        frames += map(by_name.__getitem__, chain[shared:])
        last = chain
    periods = [list(map(own.__getitem__, order)) for own in periods]
    return {"kept": kept, "added": added, "frames": frames, "periods": periods}, order
