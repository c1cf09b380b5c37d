"""Which functions a table of the hottest loops needs, found without reading debug information."""

from __future__ import annotations

from cperf.model.parts import prepare_listings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.model.parts import Function
    from cperf.model.profile import Profile


def functions_of_top_loops(profile: Profile, top: int) -> list[Function]:
    """Those that may have one of an event's `top` rows by loop.

    A row is a source loop, or a function's code outside loops. Lines only tell which machine loops
    to sum, so a function's largest row is between its largest part and the sum of its loops.
    """
    chosen: set[Function] = set()
    for event in profile.events:
        periods = {f: f.period.get(event, 0) for f in profile.functions if event in f.samples}
        hottest = sorted(periods, key=lambda function: -periods[function])
        lows: list[int] = []
        highs: dict[Function, int] = {}
        least = 0  # that the last of the top rows has
        while batch := [f for f in hottest[len(highs) :][:top] if periods[f] >= least]:
            prepare_listings(batch)
            for function in batch:
                loops = [loop.own.period.get(event, 0) for loop in function.loops]
                rest = periods[function] - sum(loops)
                lows.append(max([rest, *loops]))
                highs[function] = max(rest, sum(loops))
            least = sorted(lows)[-top] if len(lows) >= top else 0
        chosen.update(function for function, high in highs.items() if high >= least)
    return [function for function in profile.functions if function in chosen]
