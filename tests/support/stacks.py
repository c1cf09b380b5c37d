"""A profile's stacks as plain values."""

from collections import Counter


def raw_stacks(profile):
    """Each stack's (functions, addresses, whether it is truncated), innermost first: samples."""
    tables, functions = profile.tables, profile.location_functions()
    frames, stacks = iter(tables["frames"]["location"]), []
    for depth, truncated in zip(*tables["stacks"].values(), strict=True):
        rows = [next(frames) for _ in range(depth)][::-1]
        addresses = tuple(tables["locations"]["address"][row] for row in rows)
        stacks.append((tuple(functions[row] for row in rows), addresses, bool(truncated)))
    found = Counter()
    for row, _, samples, _ in zip(*tables["stack_counts"].values(), strict=True):
        found[stacks[row]] += samples
    return found


def named_stacks(profile):
    """{"outer;inner": samples}."""
    found = Counter()
    for (functions, _, truncated), samples in raw_stacks(profile).items():
        found[";".join(["[truncated]"] * truncated + [f.name for f in functions[::-1]])] += samples
    return found
