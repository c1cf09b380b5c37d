"""Telling a change from noise: Welch's t test, and Fieller's interval for a ratio of means."""

from __future__ import annotations

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

#: The chance that a comparison of equal builds flags anything at all.
FALSE_ALARM_RATE = 0.05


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


def critical_value(tail: float, freedom: float) -> float:
    """The inverse of `two_sided_tail`, by bisection."""
    low, high = 0.0, 2.0
    while two_sided_tail(high, freedom) > tail:
        low, high = high, 2 * high
    while high - low > high * 1e-7:
        middle = (low + high) / 2
        low, high = (middle, high) if two_sided_tail(middle, freedom) > tail else (low, middle)
    return high


class Runs:
    """One function's period in each run of one build."""

    __slots__ = ("count", "mean", "variance")

    def __init__(self, periods: Sequence[int], weight: float) -> None:
        """`weight` is the period of a typical sample."""
        self.count = count = len(periods)
        self.mean = mean = sum(periods) / count
        spread = sum((period - mean) ** 2 for period in periods) / max(count - 1, 1)
        # The number of samples is at best a Poisson count, and a count of 0 is as unsure as 1.
        sampling_noise = weight * max(mean, weight / count)
        self.variance = max(spread, sampling_noise) / count  #: Of the mean.


class Judge:
    """Makes a number of tests, so that together they keep to FALSE_ALARM_RATE (Bonferroni)."""

    def __init__(self, tests: int, has_repeats: bool) -> None:
        self._tail = FALSE_ALARM_RATE / max(tests, 1)
        self._has_repeats = has_repeats
        self._critical: dict[float, float] = {}

    def _critical_value(self, base: Runs, new: Runs) -> float:
        freedom = math.inf
        if self._has_repeats:
            # This is Welch's form of 1947. Satterthwaite's comes out too low for so few runs.
            parts = base.variance**2 / (base.count + 1) + new.variance**2 / (new.count + 1)
            freedom = min((base.variance + new.variance) ** 2 / parts, base.count + new.count) - 2
            # Rounding down errs on the safe side, and leaves few critical values to find.
            freedom = math.floor(10 * freedom + 1e-9) / 10
        if freedom not in self._critical:
            self._critical[freedom] = critical_value(self._tail, freedom)
        return self._critical[freedom]

    def interval(self, base: Runs, new: Runs) -> tuple[float, float]:
        """The ratios r for which the test can't tell `new` from r times `base`.

        It reaches 0 if `new` can't be told from nothing, and infinity if `base` can't.
        """
        square = self._critical_value(base, new) ** 2
        # The ends are the roots of a r^2 - 2 b r + c.
        a = base.mean**2 - square * base.variance
        b = base.mean * new.mean
        c = new.mean**2 - square * new.variance
        far = b + math.sqrt(max(b * b - a * c, 0))
        return c / far if c > 0 else 0.0, far / a if a > 0 else math.inf

    def differ(self, base: Runs, new: Runs) -> bool:
        """Whether the interval leaves out 1. Either mean may be 0."""
        margin = self._critical_value(base, new) * math.sqrt(base.variance + new.variance)
        return abs(new.mean - base.mean) > margin
