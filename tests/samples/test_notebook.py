"""What Jupyter shows, and the conveniences for people who type at a prompt."""

import re
from xml.etree import ElementTree

import pytest

import cperf
from support.profiles import profile_of

MARKUP = "std::vector<int>::at</td>$x$"


def tables(shown):
    """Each one's rows of cells. It must be well formed."""
    root = ElementTree.fromstring(f"<div>{shown._repr_html_()}</div>")
    return [[[cell.text or "" for cell in row] for row in t.iter("tr")] for t in root.iter("table")]


def test_a_profile_is_a_table_that_sums_to_the_whole():
    profile = profile_of({MARKUP: 600} | {f"f{n}": 20 for n in range(20)}, 10)
    (rows,) = tables(profile)
    assert rows[:2] == [
        ["share", "samples", "period", "binary", "function"],
        ["60.00%", "60", "600", "app", MARKUP],
    ]
    assert rows[-1] == ["12.00%", "12", "120", "", "(6 other functions)"]


@pytest.mark.parametrize("name", ["cycles", "cpu_core", "cpu_core/cycles/u"])
def test_methods_take_short_event_names(name):
    profile = profile_of({"a": 3, "b": 1}, event="cpu_core/cycles/u")
    assert profile.share(profile.function("a"), name) == 0.75
    with pytest.warns(cperf.ProfileWarning, match="no call chains"):
        assert profile.inclusive(name, by_binary=True) == {profile.binaries[0]: 4}
    with pytest.raises(cperf.UsageError, match=re.escape("choose from: cpu_core/cycles/u")):
        profile.share(profile.function("a"), "cycle")


def test_a_diff_is_a_table_and_takes_short_event_names():
    base, new = (
        [profile_of({MARKUP: cost + n, "same": 900 - n}, event="cycles:u") for n in range(5)]
        for cost in (498, 998)
    )
    result = cperf.diff(base, new)
    (rows,) = tables(result)
    assert [row[:3] + row[4:] for row in rows[1:]] == [
        ["500", "1,000", "+100.0%", "regressed", "app", MARKUP],
        ["898", "898", "+0.0%", "noise", "app", "same"],
    ]
    assert result.totals("cycles") == (1398, 1898)
    assert result.failures(5, ["cycles"]) == result.failures(5) != []
