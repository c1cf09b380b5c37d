"""The command line that cperf puts into its recordings, since perf 7 leaves it out."""

import pytest

import cperf
from cperf.reading.command_line import write_command_line
from support import perf
from support.tools import need, run


@pytest.mark.parametrize("options", [[], ["-z"], ["--threads"]])
def test_perf_reads_it_and_the_rest_as_before(tmp_path, three_to_one, options):
    path = str(tmp_path / "run.data")
    run(need("perf"), "record", "-qN", "-e", "cpu-clock:u", *options, "-o", path, three_to_one, 10)
    before = perf.totals(path)
    words = ["perf", "record", "--", "./app", "größe", "", "x" * 99]
    write_command_line(path, words)
    assert f"# cmdline : {' '.join(words)} \n" in run("perf", "report", "--header-only", "-i", path)
    profile = cperf.load(path)
    assert list(profile.machine.command) == words
    assert (profile.samples, profile.period) == perf.totals(path) == before
