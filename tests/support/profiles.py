"""Profiles made straight from numbers, for tests that need thousands of them."""

from cperf import Profile
from cperf.model.listings import Listings
from cperf.saved.schema import TABLES, table_of
from cperf.saved.version1 import binary_kind, function_kind


def profile_of(periods, weight=1, *, binary="app", build_id="00", event="cycles"):
    """`periods` is {function name: period}, or {binary name: such a dict}."""
    if not any(isinstance(value, dict) for value in periods.values()):
        periods = {binary: periods}
    rows = {name: [] for name in TABLES}
    for number, (path, own) in enumerate(periods.items()):
        name = path.rpartition("/")[2]
        rows["binaries"].append((name, binary_kind(name, 0), path, build_id + name, None, None, 0))
        for index, (name, period) in enumerate(own.items()):
            if period:
                row, address = len(rows["functions"]), 16 * index
                kind = "nameless" if name.startswith("sub_") else function_kind(name, address)
                rows["functions"].append((name, kind, None, number, address, 16, None))
                rows["locations"].append((row, address))
                rows["location_counts"].append((row, 0, max(period // weight, 1), period))
    rows["totals"] = [(0, *counts[1:]) for counts in rows["location_counts"]]
    machine = {"command": (), "hostname": None, "arch": None, "os_release": None, "cpu": None}
    tables = {name: table_of(name, own) for name, own in rows.items()}
    return Profile(
        Listings(
            tables
            | {"events": [event], "lost": 0, "throttled": 0, "partial": False, "machine": machine}
        )
    )
