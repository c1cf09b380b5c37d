import statistics

import pytest

import cperf
from support.command import cperf_command, error_of
from support.scenes import Scene


def test_large_sizes_are_exact_and_small_ones_are_multiples():
    sampler = cperf.Sampler(100, seed=1)
    assert [sampler.sample(size) for size in (100, 101, 2**64 - 1, 0)] == [100, 101, 2**64 - 1, 0]
    assert {sampler.sample(99) for _ in range(1000)} >= {0, 100, 200, 300}


@pytest.mark.parametrize(("interval", "size"), [(2, 1), (1000, 999), (128000, 5000)])
def test_points_are_a_poisson_process(interval, size):
    stats = pytest.importorskip("scipy.stats")
    sampler = cperf.Sampler(interval, 7)
    points = [sampler.sample(size) / interval for _ in range(100_000)]
    observed = [points.count(0), points.count(1), sum(count > 1 for count in points)]
    law = stats.poisson(size / interval)
    expected = [len(points) * chance for chance in (law.pmf(0), law.pmf(1), law.sf(1))]
    assert stats.chisquare(observed, expected).pvalue > 0.001
    assert statistics.fmean(points) == pytest.approx(size / interval, rel=0.05)


def test_a_seed_repeats_and_none_does_not():
    def draws(seed):
        sampler = cperf.Sampler(10, seed)
        return [sampler.sample(9) for _ in range(100)]

    assert draws(1) == draws(1) != draws(2)
    assert draws(None) != draws(None)
    shared = cperf.Sampler(10, 1)
    assert draws(shared) != draws(shared)


@pytest.mark.parametrize(("interval", "size"), [(0, 1), (-1, 1), (2**64, 1), (5, -1)])
def test_numbers_out_of_range_are_refused(interval, size):
    with pytest.raises(ValueError, match="must be from"):
        cperf.Sampler(interval).sample(size)


def test_lines_give_the_truth_then_each_repeat():
    text = "\ufeff# sizes\r\nf(int, int)\t200000\r\n\r\nsmall 0\nf(int, int) 300000  \n"
    assert cperf_command("resample", "-", "-t", "2", input=text).stdout.splitlines() == [
        "g f(int, int) 500000",
        "g small 0",
        "0 f(int, int) 500000",
        "0 small 0",
        "1 f(int, int) 500000",
        "1 small 0",
    ]


@pytest.mark.parametrize("line", ["a 1,000", "a 1.5", "a -3", "location size", "a,3", "7"])
def test_a_line_in_doubt_is_named(line):
    assert "line 2" in error_of("resample", "-", input=f"ok 1\n{line}\n")


def test_the_summary_is_unbiased_and_seeded():
    def summary(*seed):
        arguments = "resample", "-", "-i", "1000", "-t", "4000", "--summary", *seed
        return cperf_command(*arguments, input="a 100\n" * 40).stdout.splitlines()[1].split()

    name, total, mean, spread = summary()
    assert (name, total) == ("a", "4000")
    assert (float(mean), float(spread)) == pytest.approx((4000, 2000), rel=0.04)
    assert summary("-s", "1") == summary() != summary("-s", "2")


def test_each_event_has_its_own_interval(busy):
    lines = cperf_command("resample", "-i", "100", "-i", "faults=7", "-t", "40").stdout.splitlines()
    assert lines[:3] == ["g cycles:u:heavy 800", "g cycles:u:light 200", "g faults:light 21"]
    values = [{int(line.split()[2]) for line in lines[start::3]} for start in (3, 4, 5)]
    assert (values[0], values[2]) == ({800}, {21})
    assert values[1] > {0, 100, 200}
    assert "no event 'nope'" in error_of("resample", "-i", "nope=5")


def test_a_recordings_sizes_are_its_single_samples(three_to_one, tmp_path):
    scene = Scene(three_to_one).hit("heavy", period=1234).hit("heavy", 9, period=1)
    output = cperf_command("resample", scene.write(tmp_path / "d"), "-i", "1000", "-t", "50").stdout
    assert {int(line.split()[2]) % 1000 for line in output.splitlines()[1:]} == {234}
