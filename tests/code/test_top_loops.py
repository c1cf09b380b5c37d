"""The functions that the first rows by loop can come from."""

import sys

import pytest

import cperf
from cperf.model.groups import groups, ranked
from cperf.model.top_loops import functions_of_top_loops
from support.tools import need


@pytest.mark.filterwarnings("ignore::cperf.ProfileWarning")
def test_the_other_functions_have_none_of_the_first_rows():
    need("perf")
    work = "import json; [json.loads(json.dumps(sorted(map(str, range(9999))))) for _ in range(40)]"
    profile = cperf.record([sys.executable, "-Sc", work], events="cpu-clock:u")
    rows = ranked(groups(profile, ["loop"]), profile.events[0])
    for top in 1, 3, 10:
        chosen = functions_of_top_loops(profile, top)
        assert {row.function for row in rows[:top]} <= set(chosen)
        assert len(chosen) < len(profile.functions) / 2
