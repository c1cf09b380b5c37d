"""importPerf in a harness: check where a benchmark's time goes, and what code the compiler made."""

from pathlib import Path

import pytest

import cperf

HERE = Path(__file__).parent
EVENT = "cpu-clock:u"


@pytest.fixture(scope="module")
def result():
    return cperf.importPerf(HERE / "demo.data", binaryCacheRoot=HERE / "root")


def test_the_benchmark_measures_what_it_is_meant_to(result):
    collatz = result["functions"]["collatz_steps"]
    assert collatz["counters"][EVENT] > 0.5 * result["counters"][EVENT]


def test_halving_was_not_compiled_to_a_division(result):
    mnemonics = {text.split()[0] for _, _, text in result["functions"]["collatz_steps"]["data"]}
    assert not any("div" in mnemonic for mnemonic in mnemonics)
