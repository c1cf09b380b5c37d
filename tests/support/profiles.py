"""Profiles made straight from numbers, for tests that need thousands of them."""

from cperf import Binary, Function, Machine, Profile
from cperf.model.listings import Listings


def profile_of(periods, weight=1, *, binary="app", build_id="00", event="cycles"):
    """`periods` is {function name: period}, or {binary name: such a dict}."""
    if not any(isinstance(value, dict) for value in periods.values()):
        periods = {binary: periods}

    def counts(period):
        return {event: max(period // weight, 1)}, {event: period}

    listings, binaries, functions = Listings(), [], []
    for path, own in periods.items():
        name = path.rpartition("/")[2]
        binaries.append(Binary(*counts(sum(own.values())), name, path, build_id + name, None))
        functions += [
            Function(
                *counts(period), name, binaries[-1], 16 * index, 16, None, None, listings, index
            )
            for index, (name, period) in enumerate(own.items())
            if period
        ]
    total = counts(sum(binary.period[event] for binary in binaries))
    machine = Machine((), None, None, None, None)
    return Profile(*total, 0, False, machine, binaries, functions, [], [], listings)
