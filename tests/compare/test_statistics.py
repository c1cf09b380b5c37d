import math
import random

import pytest

import cperf
from cperf.comparing.statistics import critical_value
from support.profiles import profile_of

INTERVAL = 1000
FUNCTIONS = 200


@pytest.mark.parametrize("freedom", [1, 2, 4.3, 8, 30, 400, math.inf])
@pytest.mark.parametrize("tail", [0.05, 2.5e-4, 1e-7])
def test_critical_values_are_scipys(tail, freedom):
    stats = pytest.importorskip("scipy.stats")
    assert critical_value(tail, freedom) == pytest.approx(stats.t.isf(tail / 2, freedom), rel=1e-5)


def test_the_intervals_ends_are_where_welchs_test_tips():
    stats = pytest.importorskip("scipy.stats")
    base, new = [1000, 1100, 950, 1020, 990], [1300, 1500, 1210, 1420]
    sides = ([profile_of({"f": p * 10**6, "g": 10**9}) for p in side] for side in (base, new))
    (change,) = cperf.diff(*sides).function("f")
    assert change.ratio == pytest.approx(1357.5 / 1012)
    parts = stats.sem(base) ** 2, stats.sem(new) ** 2
    critical = stats.t.isf(
        0.05 / 2 / 2, sum(parts) ** 2 / (parts[0] ** 2 / 6 + parts[1] ** 2 / 5) - 2
    )
    for end in change.interval:
        test = stats.ttest_ind([end * period for period in base], new, equal_var=False)
        assert abs(test.statistic) == pytest.approx(critical, rel=0.02)


def test_a_function_that_was_hardly_sampled_can_regress():
    base = [profile_of({"f": period, "g": 10**6}, 1000) for period in (0, 1000, 0)]
    new = [profile_of({"f": period, "g": 10**6}, 1000) for period in (990_000, 10**6, 1_010_000)]
    (change,) = cperf.diff(base, new).regressions
    assert 100 < change.interval[0] < change.ratio < change.interval[1] == math.inf


def test_runs_that_agree_by_luck_are_no_better_than_sampling_allows():
    sides = ([profile_of({"f": period}, 1000) for _ in range(5)] for period in (10_000, 13_000))
    assert cperf.diff(*sides).regressions == []


def test_one_run_a_side_gives_no_verdict():
    diff = cperf.diff(profile_of({"f": 10_000}), profile_of({"f": 20_000}))
    (change,) = diff.changes
    assert (change.ratio, change.significant) == (2, None)
    assert change.interval[1] == pytest.approx(2 + 1.96 * 2 * math.sqrt(1e-4 + 0.5e-4), rel=1e-3)
    for verdicts in "regressions", "improvements":
        with pytest.raises(cperf.Error, match="cperf record -r 5"):
            getattr(diff, verdicts)


def test_periods_are_compared_and_not_shares():
    base = [profile_of({"same": 10**6, "slower": 10**6, "gone": 10**5}) for _ in range(3)]
    new = [profile_of({"same": 10**6, "slower": 9 * 10**6, "came": 10**6}) for _ in range(3)]
    diff = cperf.diff(base, new)
    assert [(c.name, c.ratio, c.significant) for c in diff.changes] == [
        ("slower", 9, True),
        ("came", None, True),
        ("gone", None, True),
        ("same", 1, False),
    ]
    assert [change.name for change in diff.regressions] == ["slower", "came"]
    assert [change.name for change in diff.improvements] == ["gone"]


def simulated_run(sampler, noise, slowdown):
    """f0 has 2,000 samples and 2% spread. The others have 400 down to 2, and up to 15%."""
    periods = {}
    for number in range(FUNCTIONS):
        samples, spread = (400 / number, number % 6 * 0.03) if number else (2000 * slowdown, 0.02)
        steps, rest = divmod(
            round(samples * INTERVAL * noise.lognormvariate(0, spread)), INTERVAL - 1
        )
        periods[f"f{number}"] = sum(map(sampler.sample, [INTERVAL - 1] * steps + [rest]))
    return profile_of(periods, INTERVAL)


def test_false_alarms_are_rare_and_a_real_change_is_found():
    sampler, noise = cperf.Sampler(INTERVAL, 1), random.Random(1)
    trials, alarms, found = 200, 0, 0
    for _ in range(trials):
        base, same, slower = (
            [simulated_run(sampler, noise, slowdown) for _ in range(5)] for slowdown in (1, 1, 1.2)
        )
        alarms += any(change.significant for change in cperf.diff(base, same).changes)
        found += "f0" in [change.name for change in cperf.diff(base, slower).regressions]
    print(f"false alarms: {alarms / trials:.1%}; found: {found / trials:.1%}")
    assert alarms <= 0.05 * trials
    assert found >= 0.85 * trials
