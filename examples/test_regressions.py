"""cperf.diff in a harness: fail if a change to the build makes any function slower."""

import shutil
import subprocess

import pytest

import cperf

pytestmark = [
    pytest.mark.skipif(
        not (shutil.which("perf") and shutil.which("gcc")), reason="needs perf and gcc"
    ),
    # A busy machine may cost a few samples, which is far less than the change.
    pytest.mark.filterwarnings("ignore:.*(perf lost|throttled):cperf.ProfileWarning"),
]

SOURCE = """
__attribute__((noinline)) unsigned checksum(unsigned rounds)
{
    unsigned sum = 0;
    for (unsigned i = 0; i < rounds; i++)
        sum += i ^ (i >> 3);
    return sum;
}

int main(int argc, char **argv) { return checksum(argc * 100000000) == 1; }
"""


def runs_of(folder, *flags):
    program = folder / ("bench" + "".join(flags))
    subprocess.run(["gcc", *flags, "-xc", "-", "-o", program], input=SOURCE, text=True, check=True)
    return [cperf.record([program], events=["cpu-clock:u"]) for _ in range(3)]


def test_optimizing_slows_nothing_down(tmp_path):
    diff = cperf.diff(runs_of(tmp_path, "-O0"), runs_of(tmp_path, "-O3"))
    assert not diff.regressions
    assert diff.function("checksum")[0].ratio < 1
