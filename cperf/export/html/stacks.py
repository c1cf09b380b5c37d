"""A profile's stacks, as assets/flame_tree.js reads them."""

from __future__ import annotations

from cperf.model.profile import Profile


def stacks_data(profile: Profile) -> dict[str, object]:
    """In order of names. Each stack keeps `kept` frames of the last, and adds `added` `frames`."""
    functions = profile.all_functions
    by_name = sorted(range(len(functions)), key=lambda number: functions[number].name)
    rank = {functions[number]: rank for rank, number in enumerate(by_name)}.__getitem__
    chains = [tuple(map(rank, stack.functions)) for stack in profile.stacks]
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
    periods = [[profile.stacks[n].period.get(event, 0) for n in order] for event in profile.events]
    return {"kept": kept, "added": added, "frames": frames, "periods": periods}
