"""The page for a suite: an index, and each benchmark's diff."""

from __future__ import annotations

import os

from cperf.base.short_names import short_name
from cperf.base.text import printable
from cperf.benchmarks.suite import SuiteDiff, cause
from cperf.code.source_text import SourceText
from cperf.comparing.changes import Change, Diff
from cperf.export.html.code import CODE_BUDGET
from cperf.export.html.diff_page import SCRIPTS, comparison_data, diff_data
from cperf.export.html.document import document
from cperf.export.html.facts import event_data

#: Bytes of machine code in the page, for all its benchmarks together.
_BUDGET = 3 * CODE_BUDGET
#: In a larger suite, only the functions that stand out have their code.
_FEW_BENCHMARKS = 30
#: How many of a benchmark's functions have a row even if they have too few samples to be judged.
_LEAST_ROWS = 20


class SuitePage:
    """`add` each benchmark, from any thread, and then take the `document`."""

    def __init__(self, suite: SuiteDiff, events: list[str]) -> None:
        self._suite = suite
        self._events = events
        self._names = {diff: name for name, diff in suite.benchmarks.items()}
        self._listed = _worth_listing(list(self._names), events)
        self._data: dict[Diff, dict[str, object]] = {}

    def has_code(self, diff: Diff) -> bool:
        return diff in self._listed

    def add(self, diff: Diff, text: SourceText | None) -> None:
        own = [change for change in diff.changes if change.event in self._events]
        changes = [c for n, c in enumerate(own) if n < _LEAST_ROWS or not c.is_pooled]
        files = self._suite.files[self._names[diff]]
        self._data[diff] = diff_data(diff, changes, *files, text, listed=self._listed.get(diff, []))

    def document(self, base: list[str], new: list[str]) -> bytes:
        suite = self._suite
        data: dict[str, object] = {
            "events": list(map(self._event, self._events)),
            "mainEvent": 0,
            "warnings": [
                *map(printable, suite.problems),
                *(f"Only the base has {printable(name)}." for name in suite.only_base),
                *(f"Only the new build has {printable(name)}." for name in suite.only_new),
            ],
            "diffs": [(printable(name), self._data[diff]) for diff, name in self._names.items()],
        }
        return document(_title(base, new), [*SCRIPTS, "suite.css", "suite.js"], data)

    def _event(self, event: str) -> dict[str, object]:
        suite = self._suite
        return {
            **event_data(event),
            "mean": comparison_data(suite.mean[event]),
            "conclusion": suite.conclusion(event),
            "widespread": [
                each.sentence(lambda name: printable(short_name(name)))
                for each in suite.widespread(event)
            ],
            "benchmarks": [
                {"name": printable(name), "cause": cause(diff, event)}
                | comparison_data(diff.whole[event])
                for name, diff in suite.having(event).items()
            ],
        }


def _title(*sides: list[str]) -> str:
    """Each side's folder, less what they have in common."""
    tops = [os.path.commonpath([os.path.abspath(path) for path in side]) for side in sides]
    common = os.path.commonpath([os.path.dirname(top) for top in tops])
    return " → ".join(printable(os.path.relpath(top, common)) for top in tops)


def _worth_listing(diffs: list[Diff], events: list[str]) -> dict[Diff, list[Change]]:
    """Each benchmark's largest real change, then its second, and so on while there is room."""
    candidates = [
        (not change.stands_out, place, diff, change)
        for diff in diffs
        for place, change in enumerate(c for c in diff.changes if c.event in events)
        if change.stands_out
        or (len(diffs) <= _FEW_BENCHMARKS and not change.is_pooled and diff.is_hot(change))
    ]
    listed: dict[Diff, list[Change]] = {}
    room = _BUDGET
    for _, _, diff, change in sorted(candidates, key=lambda each: each[:2]):
        size = sum(body.function.size for side in (0, 1) for body in change.unit.bodies(side))
        if size <= room:
            listed.setdefault(diff, []).append(change)
            room -= size
    return listed
