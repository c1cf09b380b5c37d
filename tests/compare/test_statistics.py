import math
from statistics import fmean

import pytest

import cperf
from cperf.comparing.statistics import Comparison, critical_value, judge, whole_run
from support.profiles import profile_of


@pytest.mark.parametrize("freedom", [1, 2, 4.3, 8, 30, 400, math.inf])
@pytest.mark.parametrize("tail", [0.05, 2.5e-4, 1e-7])
def test_critical_values_are_scipys(tail, freedom):
    stats = pytest.importorskip("scipy.stats")
    assert critical_value(tail, freedom) == pytest.approx(stats.t.isf(tail / 2, freedom), rel=1e-5)


@pytest.mark.parametrize("paired", [False, True])
def test_with_many_samples_the_interval_is_students_on_logarithms(paired):
    stats = pytest.importorskip("scipy.stats")
    base, new = [1000, 1030, 980, 1020, 990], [1300, 1350, 1270, 1315, 1275]
    row = Comparison([base, new], [10**9, 10**9])
    judge([row], paired=paired)
    logs = [list(map(math.log, side)) for side in (new, base)]
    test = stats.ttest_rel(*logs) if paired else stats.ttest_ind(*logs, equal_var=False)
    assert list(map(math.log, row.interval)) == pytest.approx(test.confidence_interval(), abs=5e-4)


def test_rows_with_few_samples_are_pooled_and_widen_nothing():
    def compare(count):
        rare = [f"r{i}" for i in range(count)]
        sides = [
            [profile_of({"f": 1000 + n, "g": 10**6} | dict.fromkeys(rare, each)) for n in range(3)]
            for each in (1, 5)
        ]
        return cperf.diff(*sides)

    few, many = compare(2), compare(500)
    assert few.function("f")[0].interval == pytest.approx(many.function("f")[0].interval, rel=0.02)
    assert many.regressions == []
    assert (many.pooled["cycles"].ratio, many.pooled["cycles"].verdict) == (5, "regressed")


@pytest.mark.parametrize("usual", [0, 10])
def test_a_burst_in_one_run_is_no_change(usual):
    rows = [Comparison([[usual] * 5, [usual] * 4 + [50_000]], [5 * usual, 4 * usual + 50_000])]
    rows += [Comparison([[1000] * 5] * 2, [5000] * 2) for _ in range(9)]
    judge(rows)
    assert rows[0].verdict == "noise"


def test_a_whole_run_is_as_exact_as_its_repeats_are():
    assert whole_run([[400, 401, 399], [412, 413, 411]], [1200, 1236]).verdict == "regressed"
    assert whole_run([[400], [412]], [400, 412]).verdict == "noise"


def test_the_gate_names_what_is_surely_slower():
    base, new = (
        [profile_of({"f": f + n, "g": 10**6}) for n in range(3)] for f in (10**5, 2 * 10**5)
    )
    diff = cperf.diff(base, new)
    assert [text.split(":")[0] for text in diff.failures(5)] == ["the whole run", "f in app"]
    assert [text.split(":")[0] for text in diff.failures(50)] == ["f in app"]
    assert diff.failures(100) == []


def test_a_function_that_was_hardly_sampled_can_regress():
    base = [profile_of({"f": period, "g": 10**6}, 1000) for period in (0, 1000, 0)]
    new = [profile_of({"f": period, "g": 10**6}, 1000) for period in (990_000, 10**6, 1_010_000)]
    (change,) = cperf.diff(base, new).regressions
    assert 100 < change.interval[0] < change.ratio < change.interval[1]


def test_runs_that_agree_by_luck_are_no_better_than_sampling_allows():
    sides = ([profile_of({"f": f, "g": 10**6}, 1000) for _ in range(5)] for f in (10_000, 13_000))
    assert cperf.diff(*sides).regressions == []


def test_a_function_that_is_most_of_a_run_is_known_nearly_as_well():
    base, new = (
        [profile_of({"f": 1000 * (f + n), "g": 15_000}, 1000) for n in (-2, -1, 0, 1, 2)]
        for f in (600, 624)
    )
    (change,) = cperf.diff(base, new).regressions
    assert 1.02 < change.interval[0] < 624 / 600 < change.interval[1] < 1.06


@pytest.mark.parametrize("runs", [2, 3, 10])
@pytest.mark.parametrize("shares", [[0.97, 0.03], [0.6, 0.3, 0.1], [0.5, 0.5]])
def test_a_timer_on_a_steady_machine_gives_few_false_alarms(shares, runs):
    """Totals differ by a sample, and chance shares them out."""
    random = pytest.importorskip("numpy.random").default_rng(1)
    alarms = []
    for _ in range(500):
        sides = [random.multinomial(random.integers(600, 602, runs), shares) for _ in "ab"]
        counts = zip(*(side.T.tolist() for side in sides), strict=True)
        rows = [Comparison(own, list(map(sum, own))) for own in counts]
        judge(rows, [side.sum() for side in sides])
        alarms.append(any(row.significant for row in rows))
    print(f"false alarms: {fmean(alarms):.1%}")
    assert fmean(alarms) <= 0.05


def test_one_run_a_side_gives_no_verdict():
    diff = cperf.diff(profile_of({"f": 10_000}), profile_of({"f": 20_000}))
    (change,) = diff.changes
    assert (change.ratio, change.significant) == (2, None)
    assert change.interval[1] == pytest.approx(2 * math.exp(1.96 * math.sqrt(1.5e-4)), rel=1e-3)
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


def side(runs, means=(2000,) * 20, spreads=(0.1,) * 200, first=None, common=0.0):
    """Makes each function's samples in each run. `first` is the mean of the first function."""
    numpy = pytest.importorskip("numpy")
    means = numpy.array([means[0] if first is None else first, *means[1:]])[:, None]
    spreads = numpy.array(spreads[: len(means)])[:, None]

    def draw(random, drift):
        shift = random.normal(0, common, runs) + drift[:runs]
        noise = random.normal(0, spreads, (len(means), runs))
        return random.poisson(means * numpy.exp(shift + noise)).tolist()

    return draw


def flagged(base, new, drift=0.0, trials=300):
    """For each trial, the verdicts of the functions. With a drift, runs are paired."""
    random = pytest.importorskip("numpy.random").default_rng(1)
    base, new = side(**base), side(**new)
    for _ in range(trials):
        shifts = random.normal(0, drift, 20)
        counts = zip(base(random, shifts), new(random, shifts), strict=True)
        rows = [Comparison(own, list(map(sum, own))) for own in counts]
        judge(rows, [sum(row.samples[s] for row in rows) for s in (0, 1)], paired=drift > 0)
        yield [row.significant for row in rows]


ZIPF = {"means": [2000] + [400 / n for n in range(1, 200)]}
MIXED = ZIPF | {"spreads": [0.02] + [n % 6 * 0.03 for n in range(1, 200)]}
NOISY = ZIPF | {"spreads": [0.3] * 200, "runs": 5}
STEADY = {"spreads": [0.02] * 20}
WILD = {"spreads": [0.3 if n % 10 == 5 else 0.02 for n in range(20)]}


@pytest.mark.parametrize(
    ("base", "new", "drift"),
    [
        (MIXED | {"runs": 5}, MIXED | {"runs": 5}, 0),
        ({"runs": 20}, {"runs": 3}, 0),
        ({"runs": 10}, {"runs": 2}, 0),
        (STEADY | {"runs": 5}, {"runs": 5}, 0),
        (STEADY | {"runs": 10, "common": 0.1}, STEADY | {"runs": 3, "common": 0.1}, 0),
        (WILD | {"runs": 10}, WILD | {"runs": 3}, 0),
        (WILD | {"runs": 10, "common": 0.05}, WILD | {"runs": 10, "common": 0.05}, 0.3),
    ],
    ids=["200 functions", "20 and 3", "10 and 2", "one noisy side", "shifts", "wild", "drift"],
)
def test_false_alarms_are_rare(base, new, drift):
    rate = fmean(map(any, flagged(base, new, drift)))
    print(f"false alarms: {rate:.1%}")
    assert rate <= 0.07


@pytest.mark.parametrize(
    ("base", "new", "drift", "least"),
    [
        (MIXED | {"runs": 5}, MIXED | {"runs": 5, "first": 2400}, 0, 0.9),
        ({"runs": 3}, {"runs": 3, "first": 4000}, 0, 0.95),
        ({"runs": 10}, {"runs": 3, "first": 3000}, 0, 0.78),
        (NOISY | {"first": 0.4}, NOISY | {"first": 96}, 0, 0.95),
        (NOISY | {"first": 80}, NOISY | {"first": 0}, 0, 0.95),
        (STEADY | {"runs": 10}, STEADY | {"runs": 10, "first": 2200}, 0.3, 0.9),
    ],
    ids=["20% among 200", "2x, 3 and 3", "50%, 10 and 3", "240x", "gone", "10% under drift"],
)
def test_real_changes_are_found(base, new, drift, least):
    rate = fmean(verdicts[0] for verdicts in flagged(base, new, drift))
    print(f"found: {rate:.1%}")
    assert rate >= least
