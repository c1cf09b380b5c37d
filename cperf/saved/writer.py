"""Writing a saved profile."""

from __future__ import annotations

import json
import os

from cperf.base.files import compress, write_file
from cperf.model.rows import (
    all_rows,
    all_sources,
    has_sources,
    prepare_listings,
    prepare_sampled_sources,
    sampled_rows,
    sampled_sources,
)
from cperf.saved import FORMAT, VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf._types import Counts, Path
    from cperf.model.parts import Counted, Function, Source
    from cperf.model.profile import Profile


def save(profile: Profile, path: Path, source: bool) -> None:
    data = to_bytes(profile, source)
    write_file(path, compress(data) if os.fsencode(path).endswith(b".gz") else data)


def to_bytes(profile: Profile, source: bool = False) -> bytes:
    document = _Writer(profile, source).document()
    return json.dumps(document, separators=(",", ":"), check_circular=False).encode() + b"\n"


class _Writer:
    def __init__(self, profile: Profile, source: bool) -> None:
        self.profile = profile
        self.wants_sources = source
        self.events = {event: index for index, event in enumerate(profile.events)}
        self.binaries = {binary: index for index, binary in enumerate(profile.all_binaries)}
        self.hot = set(profile.hot_functions())
        if source:
            prepare_listings(self.hot, source=True)
            prepare_sampled_sources(profile)
        self.sources: dict[Source, int] = {}

    def triples(self, samples: Counts, period: Counts) -> list[int]:
        triples: list[int] = []
        for event, count in samples.items():
            triples += (self.events[event], count, period.get(event, 0))
        return triples

    def counts(self, part: Counted) -> list[int]:
        return self.triples(part.samples, part.period)

    def function(self, function: Function) -> dict[str, object]:
        is_hot = function in self.hot
        rows = all_rows(function) if is_hot else sampled_rows(function)
        entry: dict[str, object] = {
            "name": function.name,
            "binary": self.binaries[function.binary],
            "address": function.address,
            "size": function.size,
            "unit": function.unit,
            "symbol": function.symbol,
            "instructions": [
                (address, text, self.triples(samples, period) if samples else ())
                for samples, period, address, text in rows
            ],
        }
        if self.wants_sources or has_sources(function):
            sources = (
                all_sources(function)
                if is_hot
                else [source for _, source in sampled_sources(function)]
            )
            entry["sources"] = [
                source and self.sources.setdefault(source, len(self.sources)) for source in sources
            ]
        return entry

    def document(self) -> dict[str, object]:
        profile = self.profile
        numbers = {function: n for n, function in enumerate(profile.all_functions)}
        functions = [self.function(function) for function in profile.all_functions]
        return {
            "format": FORMAT,
            "version": VERSION,
            "events": profile.events,
            "counts": self.counts(profile),
            "lost": profile.lost,
            "partial": profile.partial,
            "machine": {name: getattr(profile.machine, name) for name in profile.machine.__slots__},
            "binaries": [
                {"name": b.name, "path": b.path, "build_id": b.build_id, "problem": b.problem}
                for b in profile.all_binaries
            ],
            "functions": functions,
            "threads": [
                {"pid": t.pid, "tid": t.tid, "comm": t.comm, "counts": self.counts(t)}
                for t in profile.threads
            ],
            "stacks": [
                ([numbers[function] for function in stack.functions], self.counts(stack))
                for stack in profile.stacks
            ],
            "sources": [
                [(frame.function, frame.file, frame.line) for frame in source.inline_chain]
                for source in self.sources
            ],
        }
