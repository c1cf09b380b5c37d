"""Which inlined functions have the change of a big loop or function."""

from __future__ import annotations

from cperf.base.short_names import short_name
from cperf.base.text import amount
from cperf.comparing.keys import stem
from cperf.comparing.parts import Part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from cperf.comparing.changes import Change
    from cperf.comparing.code_facts import Code
    from cperf.comparing.statistics import Comparison
    from cperf.model.tables import Counted

#: In fewer instructions, samples skid from one inlined function to the next.
_BIG = 100
#: Of the whole change.
_WORTH_NAMING = 1 / 5
_MOST = 3


def inlined_facts(
    change: Change, whole: Comparison, codes: Sequence[Sequence[Code]], own: str = ""
) -> list[str]:
    """`whole` is the change of each build's `codes`, which are written in the function `own`.

    As in `report --by inlined`, a sample counts for the innermost function.
    """
    growth = whole.new - whole.base
    if not growth or not all(codes) or max(len(side[0].rows) for side in codes) < _BIG:
        return []
    # One that a build lacks may have been merged with other code there.
    had, has = ({name for code in side for _, name in _inlined(code)} for side in codes)
    hits: dict[str, list[tuple[int, int, Counted]]] = {name: [] for name in had & has - {own}}
    for side, pieces in enumerate(codes):
        for code in pieces:
            for row, name in _inlined(code):
                if name in hits:
                    hits[name] += [(side, *hit) for hit in code.body.hits.get(row, ())]
    parts = {name: Part(change, each) for name, each in sorted(hits.items()) if each}
    change.judge_parts(list(parts.values()))
    shares = {name: (p.new - p.base) / growth for name, p in parts.items() if p.stands_out}
    facts = []
    for name in sorted(shares, key=lambda name: -shares[name])[:_MOST]:
        if shares[name] >= _WORTH_NAMING:
            base, new = (amount(change.event, mean) for mean in (parts[name].base, parts[name].new))
            share = f", which is {shares[name]:.0%} of the change" if shares[name] <= 1 else ""
            facts.append(f"{short_name(name, 60)} (inlined) went from {base} to {new}{share}")
    return facts


def _inlined(code: Code) -> Iterator[tuple[int, str]]:
    """Its rows that are from inlined functions, each with the innermost."""
    sources = code.listing.sources
    for row in code.rows:
        source = sources[row]
        if source and len(source.inline_chain) > 1 and (name := source.inline_chain[0].function):
            yield row, stem(name)
