"""Telling a change from noise, for any family of rows: functions, loops or whole runs.

Each side's mean gets limits on a scale that is logarithmic for many samples and a square root for
few, which suits counts whose rate varies from run to run. The two sides' limits are then combined
into limits for their ratio. docs/internals/verdicts.md has the reasons and the error rates.
"""

from __future__ import annotations

import math
from functools import cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

#: The chance that a comparison of equal builds flags anything at all.
FALSE_ALARM_RATE = 0.05
#: A row with fewer samples than this, in all runs of both builds, is only judged in a pool.
FEWEST_SAMPLES = 20
#: For how many runs the usual spread of a family counts, beside a row's own.
_BORROWED_FREEDOM = 4
#: From this ratio on, a factor reads better than a percentage.
_LARGE = 10


def _as_text(ratio: float, as_factor: bool) -> str:
    if not as_factor:
        return f"{ratio - 1:+.1%}"
    return f"{ratio:.{(ratio < 9.95) + (ratio < 0.995)}f}x" if ratio < 999.5 else ">999x"


class Comparison:
    """One row's cost in two builds. It has an interval and a verdict once `judge` has seen it."""

    __slots__ = (
        "base", "decide_later", "effective_samples", "limits", "new", "periods", "ratio",
        "samples", "significant", "stands_out",
    )  # fmt: skip

    def __init__(self, periods: Sequence[Sequence[float]], samples: Sequence[float]) -> None:
        self.periods = periods  #: For the base and the new build, its period in each run.
        self.samples = samples  #: For each build, how many samples all its runs have.
        self.effective_samples = samples  #: The Poisson counts that would be as exact as those.
        #: The mean period of a run.
        self.base, self.new = map(_mean, periods)
        self.ratio = self.new / self.base if self.base and self.new else None
        # What `interval` gives and, if `judge` has put that off, what will work it out.
        self.limits: tuple[float, float] | None = None
        self.decide_later: Callable[[Comparison], None] | None = None
        self.stands_out = False  #: From the noise that is known, even without repeats.
        self.significant: bool | None = None  #: None without repeats.

    @property
    def interval(self) -> tuple[float, float] | None:
        """Of `ratio`, if there is one."""
        if self.decide_later:
            self.decide_later(self)
            self.decide_later = None
        return self.limits

    @property
    def is_pooled(self) -> bool:
        return sum(self.samples) < FEWEST_SAMPLES

    @property
    def verdict(self) -> str:
        """`regressed`, `improved` or `noise`; without repeats, `higher?` or `lower?` at most."""
        if not self.stands_out:
            return "noise"
        up, down = ("regressed", "improved") if self.significant else ("higher?", "lower?")
        return up if self.new > self.base else down

    @property
    def _is_large(self) -> bool:
        """A change and both ends of its interval have one unit."""
        return bool(self.interval and self.interval[1] >= _LARGE)

    def describe(self) -> str:
        """`+30.2%`, `new` or `gone`."""
        if self.ratio is None:
            return "new" if self.new else "gone"
        return _as_text(self.ratio, self._is_large)

    def describe_interval(self) -> str:
        """`+20.0% to +41.3%`, or nothing."""
        return " to ".join(_as_text(end, self._is_large) for end in self.interval or ())

    def summary(self) -> str:
        """`+30.2% (+20.0% to +41.3%), regressed`."""
        interval = f" ({self.describe_interval()})" if self.interval else ""
        return f"{self.describe()}{interval}, {self.verdict}"

    def excess(self, percent: float) -> str | None:
        """If it is surely more than `percent` higher, the end of a sentence that says so."""
        if not (self.significant and self.interval and self.interval[0] > 1 + percent / 100):
            return None
        least = _as_text(self.interval[0], self.interval[0] >= _LARGE).lstrip("+>")
        return f"is up by at least {least}, which is over {percent:g}%"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.base:,.0f} to {self.new:,.0f}: {self.summary()}>"


def judge(
    rows: Sequence[Comparison],
    totals: Sequence[float] = (math.inf, math.inf),
    *,
    paired: bool = False,
    families: int = 1,
) -> Comparison | None:
    """Give verdicts to rows of one event, and return the sum of those with too few samples.

    `totals` are the samples of each build's whole runs.
    This family and `families - 1` others keep to FALSE_ALARM_RATE together (Bonferroni).
    If `paired`, the nth runs of the two builds are partners.
    """
    few = [row for row in rows if row.is_pooled]
    pools = [_sum(few)] if few else []
    judged = [row for row in (*rows, *pools) if not row.is_pooled]
    for row in judged:
        row.effective_samples = _effective_samples(row, totals)
    tail = FALSE_ALARM_RATE / max(len(judged), 1) / families
    spreads = {row: _spreads(row, paired) for row in judged}
    # The spread of a row that is seldom sampled is all sampling noise, and tells nothing.
    lenders = [row for row in judged if sum(row.samples) >= 10 * sum(map(len, row.periods))]
    usual = [_weighted_median([(spreads[r][s], r.samples[s]) for r in lenders]) for s in (0, 1)]
    borrowed = min(_BORROWED_FREEDOM, max(len(lenders) - 1, 0) / 2)

    def decide(row: Comparison) -> None:
        own = spreads.get(row) or _spreads(row, paired)
        freedoms = [len(side) - 1 for side in row.periods]
        moderated = [
            max(spread, (freedom * spread + borrowed * prior) / (freedom + borrowed or 1))
            for spread, freedom, prior in zip(own, freedoms, usual, strict=True)
        ]
        _decide(row, moderated, borrowed, tail, paired)

    for row in *rows, *pools:
        if row in spreads:
            decide(row)
        else:  # Most rows are these. None can stand out, and few are ever shown.
            row.significant = False if min(map(len, row.periods)) > 1 else None
            row.decide_later = decide
    return pools[0] if pools else None


def whole_run(
    periods: Sequence[Sequence[float]],
    samples: Sequence[float],
    *,
    paired: bool = False,
    families: int = 1,
) -> Comparison:
    """Judge the totals of runs, on their own."""
    row = Comparison(periods, samples)
    row.effective_samples = _effective_samples(row, samples)
    _decide(row, _spreads(row, paired), 0, FALSE_ALARM_RATE / families, paired)
    return row


def geometric_mean(rows: Sequence[Comparison], families: int = 1) -> Comparison:
    """Judge the geometric mean of a row from each of several programs. All must have a ratio.

    The nth runs of all the programs count as one run of the suite. So a spell that slowed many of
    them at once widens the interval, as it wouldn't if they were taken as independent.
    """
    periods = []
    for side in 0, 1:
        runs = [row.periods[side] for row in rows]
        count = sorted(map(len, runs))[len(runs) // 2]
        # A program with fewer runs than that repeats them, and one with more has them averaged.
        rounds = [[_mean(own[n % len(own) :: count]) for n in range(count)] for own in runs]
        relative = [[period / (_mean(own) or 1) for period in own] for own in rounds]
        level = math.exp(_mean([math.log(_mean(own)) for own in runs]))
        periods.append([level * _mean(each) for each in zip(*relative, strict=True)])
    samples = [len(rows) ** 2 / sum(1 / row.effective_samples[s] for row in rows) for s in (0, 1)]
    row = Comparison(periods, samples)
    _decide(row, _spreads(row, False), 0, FALSE_ALARM_RATE / families, False)
    return row


def _effective_samples(row: Comparison, totals: Sequence[float]) -> Sequence[float]:
    """Chance decides which function a sample hits, but a run's total is off by one sample at most.

    So a count is binomial, and a function that is most of a run is known nearly as well as the run.
    Without repeats, nothing else allows for the total's own spread.
    """
    runs = [len(side) for side in row.periods]
    if min(runs) == 1:
        return row.samples

    def effective(count: float, total: float, runs: int) -> float:
        share = count / total
        return max(count, count**2 / (count * (1 - share) + runs * share**2)) if count else 0

    return list(map(effective, row.samples, totals, runs))


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _sum(rows: Sequence[Comparison]) -> Comparison:
    return Comparison(
        [list(map(sum, zip(*(row.periods[s] for row in rows), strict=True))) for s in (0, 1)],
        [sum(row.samples[s] for row in rows) for s in (0, 1)],
    )


def _weighted_median(values: list[tuple[float, float]]) -> float:
    left = sum(weight for _, weight in values) / 2
    for value, weight in sorted(values):
        if (left := left - weight) < 0:
            return value
    return 0.0


def _spreads(row: Comparison, paired: bool) -> list[float]:
    """For each side, the relative variance of a run, less what sampling noise explains."""
    errors = [
        [period / mean - 1 if mean else 0.0 for period in side]
        for side, mean in zip(row.periods, (row.base, row.new), strict=True)
    ]
    samples = row.effective_samples
    noises = [len(side) / n if n else 0.0 for side, n in zip(errors, samples, strict=True)]
    if paired and row.ratio:
        # What the two runs of a pair have in common cancels. Each side gets half of the rest.
        errors = [[(new - base) / math.sqrt(2) for base, new in zip(*errors, strict=True)]] * 2
        noises = [sum(noises) / 2] * 2
    spreads = [
        max(sum([error * error for error in side]) / max(len(side) - 1, 1) - noise, 0.0)
        for side, noise in zip(errors, noises, strict=True)
    ]
    # A few runs often agree by luck, so they count as no steadier than the other side's many.
    counts = [len(side) for side in errors]
    if counts[0] != counts[1]:
        spreads[counts.index(min(counts))] = max(spreads)
    return spreads


def _decide(
    row: Comparison, spreads: list[float], borrowed: float, tail: float, paired: bool
) -> None:
    counts = [len(side) for side in row.periods]
    has_repeats = min(counts) > 1
    samples = row.effective_samples
    freedom = math.inf
    if paired and has_repeats:
        freedom = counts[0] - 1 + borrowed
    elif has_repeats:  # Welch and Satterthwaite's formula
        parts = [spreads[s] / counts[s] + 1 / max(samples[s], FEWEST_SAMPLES) for s in (0, 1)]
        freedom = sum(parts) ** 2 / sum(parts[s] ** 2 / (counts[s] - 1 + borrowed) for s in (0, 1))
        # Rounding down errs on the safe side, and leaves few critical values to find.
        freedom = math.floor(4 * freedom + 1e-9) / 4
    critical = critical_value(tail, freedom)
    # The sides may have been sampled at different rates.
    weights = [sum(row.periods[s]) / (samples[s] or 1) for s in (0, 1)]
    (base_low, base_high), (new_low, new_high) = (
        _limits(row.periods[s], weights[s] or max(weights) or 1, spreads[s], critical)
        for s in (0, 1)
    )
    low = _least_ratio(row.new, new_low, row.base, base_high)
    inverse = _least_ratio(row.base, base_low, row.new, new_high)
    if row.is_pooled:
        low, inverse = min(low, 1), min(inverse, 1)
    row.stands_out = max(low, inverse) > 1
    row.significant = row.stands_out if has_repeats else None
    row.limits = (low, 1 / inverse if inverse else math.inf) if row.ratio else None


def _limits(
    periods: Sequence[float], weight: float, spread: float, critical: float
) -> tuple[float, float]:
    """How low and how high a side's true mean may be. `weight` is the period of a sample."""
    runs = len(periods)
    error = math.sqrt(spread / runs) or 1e-12

    def moved(samples: float, errors: float) -> float:
        # On this scale a negative binomial count has the same variance whatever its mean is.
        angle = math.asinh(error * math.sqrt(samples)) + errors * error / 2
        return (math.sinh(min(max(angle, 0), 100)) / error) ** 2 * weight / runs

    # A burst in a minority of the runs is no evidence that the next run will have one.
    typical = min(sum(periods), 2 * runs * sorted(periods)[(runs - 1) // 2])
    return moved(typical / weight, -critical), moved(sum(periods) / weight + 1, critical)


def _least_ratio(top: float, top_low: float, bottom: float, bottom_high: float) -> float:
    """The lower limit of top / bottom, either of which may be 0.

    It is the r at which top - r * bottom is just as large as its error, the two sides' errors being
    added in squares.
    """
    a = bottom_high * (2 * bottom - bottom_high)
    b = top * bottom
    c = top_low * (2 * top - top_low)
    return c / (b + math.sqrt(max(b * b - a * c, 0))) if c > 0 else 0.0


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """The regularized function, by its hypergeometric series on the side where that is short."""
    if x <= 0:
        return 0.0
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, 1 - x)
    total = term = 1.0
    step = 0
    while term > total * 1e-15:
        term *= (a + b + step) * x / (a + 1 + step)
        total += term
        step += 1
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) * total / a


def two_sided_tail(t: float, freedom: float) -> float:
    """The chance that Student's t is further from 0 than this. Infinite freedom is the normal."""
    if math.isinf(freedom):
        return math.erfc(t / math.sqrt(2))
    return _incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t))


@cache
def critical_value(tail: float, freedom: float) -> float:
    """The inverse of `two_sided_tail`, by the secant method on logarithms, starting from above."""

    def miss(log_t: float) -> float:
        return math.log(two_sided_tail(math.exp(log_t), freedom) / tail)

    square = -2 * math.log(tail)
    at = math.log(square if math.isinf(freedom) else freedom * math.expm1(square / freedom)) / 2
    step, last = 0.01, miss(at + 0.01)
    while abs(now := miss(at)) > 1e-8:
        step *= now / (last - now)
        at, last = at - step, now
    return math.exp(at)
