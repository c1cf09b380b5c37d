"""annotate shows executions and iterations whenever the recording has them."""

import re

import pytest

from support.command import cperf_command


@pytest.mark.parametrize("function", [[], ["lengthy"]])
def test_annotate(source, function):
    output = cperf_command("annotate", source, *function).stdout.split("\n\n")[0]
    assert re.search(
        r"loop at trips.c:\d+: .*; ~200 iterations per entry; \d cycles per it", output
    )
    # Three trips, each in 31 windows.
    assert re.search(r" 18,600 99\.5% +[0-9a-f]+ ", output)
    assert re.search(r" 93 +[0-9a-f]+ .* ret", output)
