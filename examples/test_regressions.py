"""cperf.compare as a test: fail if a change to the build makes anything slower."""

import pytest

import cperf

# A busy machine may cost a few samples, which is far less than the change.
pytestmark = pytest.mark.filterwarnings("ignore:.*(perf lost|throttled):cperf.ProfileWarning")


def test_optimizing_slows_nothing_down(build):
    diff = cperf.compare([build("-O0"), "4"], [build("-O3"), "4"], runs=4)
    assert diff.failures(10) == []
    assert diff.whole[diff.events[0]].ratio < 1
