"""Recordings with known counts by function name, and what tests compare about profiles."""

import functools

from support import binutils
from support.writer import CALLCHAIN, CHAIN_USER, PID, Event, Recording

BASE = 1 << 40
symbols = functools.cache(binutils.symbols)


class Scene(Recording):
    """A run of one position-independent program."""

    def __init__(self, program, *events, **options):
        super().__init__(*events, **options)
        self.program = program
        self.comm("app").map_binary(program, base=BASE)

    def at(self, name, offset=0):
        return BASE + symbols(self.program)[name] + offset

    def hit(self, name, count=1, *, callers=(), **options):
        """`callers` come innermost first."""
        chain = [CHAIN_USER, self.at(name), *(self.at(caller, 2) for caller in callers)]
        return self.sample(self.at(name), count=count, chain=chain, **options)


def with_chains(name="cpu-clock"):
    return Event(name, Event.sample_type | CALLCHAIN)


def busy_scene(program):
    """Two events, two processes, three threads, and stacks, one of them recursive."""
    scene = Scene(program, with_chains("cycles:u"), with_chains("faults"))
    scene.fork(PID, PID, tid=101).comm("worker", tid=101).fork(200, PID).comm("child", pid=200)
    scene.hit("heavy", 6, period=100, callers=["main"], time=10**9)
    scene.hit("heavy", 2, period=100, callers=["light", "light", "main"], tid=101, time=2 * 10**9)
    scene.hit("light", 4, period=50, callers=["main"], pid=200, time=3 * 10**9)
    return scene.hit("light", 3, period=7, callers=["main"], event=1, time=4 * 10**9)


def counts(parts, event="cpu-clock"):
    return {part.name: part.samples[event] for part in parts if event in part.samples}


def everything(profile):
    """All that a saved profile must keep, as plain values."""

    def values(part, *names):
        return [getattr(part, name) for name in ("samples", "period", *names)]

    return {
        "profile": values(profile, "events", "lost", "partial", "machine"),
        "binaries": [values(b, "name", "path", "build_id", "problem") for b in profile.binaries],
        "functions": [
            values(f, "name", "address", "size", "unit", "symbol") for f in profile.functions
        ],
        "listings": [
            [values(each, "address", "text") for each in function.instructions]
            for function in profile.hot_functions()
        ],
        "threads": [values(thread, "pid", "tid", "comm") for thread in profile.threads],
        "stacks": [[*values(s), [f.name for f in s.functions]] for s in profile.stacks],
    }
