"""Which run of the base goes with which run of the new build, by what the runs themselves say."""

from __future__ import annotations

from cperf.base.perf_words import marked_pair
from cperf.model.programs import Program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from cperf.model.profile import Profile


def _pair_of(run: Profile) -> tuple[str, int] | None:
    return marked_pair(run.machine.command)


def in_pairs(base: list[Profile], new: list[Profile]) -> tuple[list[Profile], list[Profile]] | None:
    """Both sides' runs, with partners at one position, if each run has just one partner.

    Partners were recorded together by `compare`, or were given the same seed.
    """
    keys: list[Callable[[Profile], Any]] = [_pair_of, lambda run: Program(run).arguments]
    for key in keys if len(base) == len(new) > 1 else ():
        olds, news = ({key(run): run for run in side} for side in (base, new))
        if len(olds) == len(base) and all(olds) and olds.keys() == news.keys():
            return [olds[each] for each in sorted(olds)], [news[each] for each in sorted(olds)]
    return None
