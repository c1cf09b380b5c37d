"""What people type at first: folders, seeds, pasted names, and the wrong runs."""

import pytest

import cperf
from cperf.base.perf_words import without_scratch
from cperf.base.short_names import short_name
from cperf.cli.diff_text import Markdown
from support.command import cperf_command, error_of
from support.profiles import profile_of
from support.suites import write_runs


def test_a_folder_of_one_benchmark_is_a_plain_diff(tmp_path, three_to_one):
    base = write_runs(tmp_path / "a", "base.data.{}", three_to_one, {"heavy": 200}, ["app", "x"])
    new = write_runs(tmp_path / "b", "new.data.{}", three_to_one, {"heavy": 400}, ["app", "y"])
    shown = cperf_command("diff", tmp_path / "a", tmp_path / "b")
    assert shown.stdout == cperf_command("diff", *base, "--vs", *new).stdout
    assert "the base ran `app x`, and the new build `app y`" in shown.stderr
    assert "base.data.*" in error_of("report", tmp_path / "a/base.data")


def test_runs_with_seeds_are_repeats_and_pair_up(tmp_path, three_to_one):
    for side, factor in ("a", 100), ("b", 200):
        for n in range(1, 6):
            counts = {"heavy": factor * n}
            write_runs(tmp_path / side, f"x.data.{n}", three_to_one, counts, ["app", str(n)], 1)
    with pytest.warns(cperf.ProfileWarning, match="other seeds"):
        result = cperf.diff(tmp_path / "a", tmp_path / "b")
    assert result.paired
    assert result.whole["cpu-clock"].verdict == "regressed"


def test_a_printed_name_is_taken_back():
    name = "void ns::product<long, ns::mapper<float, long, 0>, false>::run<int>(long, float const*)"
    run = profile_of({name: 50, "other": 50})
    result = cperf.diff(run, profile_of({name: 90, "other": 50}))
    for typed in "ns::product::run", *(short_name(name, width) for width in range(16, 90)):
        assert run.function(typed).name == result.function(typed)[0].name == name
    with pytest.warns(cperf.ProfileWarning, match="is called 'product'; this is ns::product<"):
        assert result.function("product", search=True)[0].name == name


def test_a_change_in_no_single_function_is_said_so():
    sides = [[profile_of({"f": n, "g": n}, event="cycles:ppp") for _ in range(4)] for n in (16, 21)]
    result = cperf.diff(*sides)
    assert "no single function" in result.conclusion(result.events)
    assert "only 37 samples" in result.conclusion(result.events)
    assert result.failures(1)[0].startswith("the whole run: cycles is up")
    assert result.whole["cycles"].ratio == 21 / 16


def test_markdown_quotes_only_the_name():
    assert Markdown().sentence("now calls f(int, char), twice") == "now calls `f(int, char)`, twice"
    fact = "a_b (inlined) went from 650 µs to 3.75 ms, at k.c:4, in f(unsigned long long) @x"
    assert Markdown().sentence(fact) == (
        "`a_b` (inlined) went from 650 µs to 3.75 ms, at `k.c:4`, in `f(unsigned long long) @x`"
    )


def test_a_page_shows_no_scratch_path():
    words = ["perf", "record", "-o", "/x/cperf-recording-ab/run", "--", "app"]
    assert without_scratch(words) == ["perf", "record", "--", "app"]
