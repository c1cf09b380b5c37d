"""Folded stacks, as flame graph tools read them: `outer;inner;innermost weight`."""

from __future__ import annotations

from cperf.base.text import printable
from cperf.model.names import unique_names
from cperf.model.profile import Profile


def folded(profile: Profile, event: str) -> bytes:
    names = {
        function: printable(name).replace(";", ":")
        for function, name in unique_names(profile.all_functions).items()
    }
    lines = [
        f"{';'.join(map(names.__getitem__, stack.functions))} {stack.period[event]}\n"
        for stack in profile.stacks_or_functions()
        if event in stack.period
    ]
    return "".join(sorted(lines)).encode()
