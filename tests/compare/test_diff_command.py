import functools
import gzip
import itertools
import json
import os
import re
import subprocess

import pytest
from hypothesis import given, settings, strategies

import cperf
from cperf.comparing.alignment import _common
from support import binutils, perf
from support.command import CPERF, cperf_command, error_of
from support.profiles import profile_of
from support.scenes import Scene
from support.tools import build, run


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    old = build(folder / "old", "kernels.c", "-O2", "-fno-ipa-cp")
    return old, build(folder / "new", "kernels.c", "-O3", "-DEXTRA_PERCENT=30")


@pytest.fixture(scope="module")
def runs(builds):
    """Arguments for three runs a side, in which only `slowed` changes, by 50%."""
    sides = []
    for program, slowed in zip(builds, (2000, 3000), strict=True):
        scaled = next(name for name in binutils.symbols(program) if name.startswith("scaled"))
        scenes = (
            Scene(program)
            .hit("steady", 900 + wobble)
            .hit("slowed", slowed - wobble)
            .hit(scaled, 800)
            for wobble in (-10, 0, 10)
        )
        sides.append([s.write(program.with_suffix(f".{n}")) for n, s in enumerate(scenes)])
    return [*sides[0], "--vs", *sides[1]]


def test_live_the_slowed_function_comes_first(builds, tmp_path):
    assert any(name.startswith("scaled.constprop") for name in binutils.symbols(builds[1]))
    sides = [], []
    for number in range(20):  # The builds take turns, so that a busy spell hits both.
        options = ["-F", "10000"]
        path = perf.record(
            tmp_path / f"{number}.data", builds[number % 2], events=["cpu-clock:u"], options=options
        )
        sides[number % 2].append(cperf.load(path))
    diff = cperf.diff(*sides)
    assert diff.regressions[0].name == "slowed"
    assert diff.regressions[0].ratio == pytest.approx(1.3, abs=0.2)
    assert diff.function("scaled")[0].ratio == pytest.approx(1, abs=0.2)


def test_text_leads_with_the_real_change(runs):
    lines = cperf_command("diff", *runs).stdout.splitlines()
    assert re.fullmatch(r"whole run: 3.70 µs to 4.70 µs, \+27.0% \(.* to .*\), regressed", lines[0])
    assert re.fullmatch(r"slowed: \+50.0% \(\+\d\d.\d% to \+\d\d.\d%\), regressed", lines[1])
    assert re.fullmatch(
        r"regressed +\+50.0% +\+\d\d.\d% to \+\d\d.\d% +2.00 µs +3.00 µs +new +slowed", lines[5]
    )
    assert [line.split()[0] for line in lines[6:8]] == ["noise", "noise"]
    assert lines[-1].startswith("1 regression and 0 improvements")


def test_two_files_need_no_vs_and_get_no_verdict(runs):
    output = cperf_command("diff", runs[0], runs[-1]).stdout
    assert "regressed" not in output
    assert "sampling noise" in output
    assert "cperf record -r 5" in output


def test_the_gate_goes_by_the_intervals_lower_end(runs):
    document = json.loads(cperf_command("diff", *runs, "--format", "json").stdout)
    first = document["changes"][0]
    assert (first["name"], first["ratio"], first["significant"]) == ("slowed", 1.5, True)
    lower = 100 * (first["interval"][0] - 1)
    assert "slowed" in cperf_command("diff", *runs, "--fail-over", lower - 0.1, status=1).stderr
    cperf_command("diff", *runs, "--fail-over", f"{lower + 0.1}%", status=0)
    assert "two runs" in error_of("diff", runs[0], runs[-1], "--fail-over", "5")


def test_saved_profiles_compare_the_same(runs, tmp_path):
    cperf_command("export", *runs[:3], "--format", "json", "-o", tmp_path)
    saved = sorted(tmp_path.iterdir())
    for view in [], ["--function", "scaled"]:
        expected = cperf_command("diff", *runs, *view).stdout
        assert cperf_command("diff", *saved, *runs[3:], *view).stdout == expected


@pytest.mark.parametrize("name", ["out.json", "out.md", "out.txt", "OUT.HTML"])
def test_a_name_that_ends_in_gz_gets_gzip(runs, tmp_path, name):
    packed = tmp_path / (name + (".GZ" if name.isupper() else ".gz"))
    for path in tmp_path / name, packed:
        cperf_command("diff", *runs, "-o", path)
    assert gzip.decompress(packed.read_bytes()) == (tmp_path / name).read_bytes()


def test_markdown_keeps_names_as_code(three_to_one, tmp_path):
    run("objcopy", "--redefine-sym", "heavy=a|`<b>", three_to_one, tmp_path / "app")
    paths = [Scene(tmp_path / "app").hit("a|`<b>", n).write(tmp_path / f"{n}.data") for n in (1, 2)]
    cperf_command("diff", *paths, "-o", tmp_path / "out.md")
    assert "| `app` | `` a\\|`<b> `` |\n" in (tmp_path / "out.md").read_text()


def test_listings_align_despite_shifted_addresses(tmp_path):
    paths = []
    for name, padding, extra in ("old", 0, ""), ("new", 300, "nop;"):
        source = (
            f'int data; void before() {{ asm(".rept {padding}; nop; .endr"); }} int main() {{}}\n'
            f'void work(int n) {{ while (n--) {{ data += n; asm("{extra}"); before(); }} }}'
        )
        run("gcc", "-O0", "-xc", "-", "-o", tmp_path / name, input=source)
        paths.append(
            Scene(tmp_path / name)
            .hit("work", 5, period=len(extra) + 1)
            .write(tmp_path / f"{name}.data")
        )
    output = cperf_command("diff", *paths, "--function", "work", "-f", "json").stdout
    rows = json.loads(output)["changes"][0]["listing"]
    assert [(row["base"], row["new"]["text"]) for row in rows if not row["same"]] == [(None, "nop")]
    assert [rows[0][side]["cost"] for side in ("base", "new")] == [5, 25]
    blocks = [row["new"]["block_cost"] for row in rows if row["new"]["block_cost"] is not None]
    assert blocks == [25, 0, 0, 0]  # entry, body, test and exit
    assert re.search(
        r" \+ +[0-9a-f]+  nop\n", cperf_command("diff", *paths, "--function", "work").stdout
    )


def test_mistakes_are_explained(runs):
    assert "--vs" in error_of("diff", *runs[:3])
    assert "given twice" in error_of("diff", runs[0], runs[0], *runs[3:])
    assert "did you mean 'slowed'" in error_of("diff", *runs, "--function", "slowd")


def test_the_gate_sees_a_new_function_and_needs_no_reader(builds, tmp_path):
    sides = [
        [
            Scene(builds[0])
            .hit("steady", 2000 + n)
            .hit("slowed", extra)
            .write(tmp_path / f"{extra}.{n}")
            for n in range(3)
        ]
        for extra in (0, 2000)
    ]
    arguments = "diff", *sides[0], "--vs", *sides[1], "--fail-over", "10"
    assert "the whole run" in cperf_command(*arguments, status=1).stderr
    reading, writing = os.pipe()
    os.close(reading)
    environment = {**os.environ, "PYTHONUNBUFFERED": ""}
    assert subprocess.run([*CPERF, *arguments], stdout=writing, env=environment).returncode == 1
    os.close(writing)
    assert "earlier recording" in error_of("diff", *sides[0], "z.old", "--vs", *sides[1])


@given(*[strategies.text("abc", max_size=12)] * 2)
@settings(derandomize=True, database=None)
def test_alignment_finds_a_longest_common_subsequence(old, new):
    @functools.cache
    def longest(i, j):
        if i == len(old) or j == len(new):
            return 0
        return max(longest(i + 1, j), longest(i, j + 1), longest(i + 1, j + 1) + (old[i] == new[j]))

    found = _common(list(old), list(new))
    assert len(found) == longest(0, 0)
    assert all(old[i] == new[j] for i, j in found)
    assert all(a < c and b < d for (a, b), (c, d) in itertools.pairwise(found))


def test_a_templates_name_does_not_fill_a_log(tmp_path):
    name = f"void ns::List<{', '.join(['std::pair<int, char>'] * 80)}>::add<int>(int)"
    for side, period in ("base", 10**5), ("new", 10**6):
        for n in range(3):
            profile_of({name: period + n}).save(tmp_path / f"{side}.data.{n}.json")
    result = cperf_command("diff", tmp_path, "--fail-over", 5, status=1)
    assert max(map(len, (result.stdout + result.stderr).splitlines())) < 250
    assert "ns::List<…>::add" in result.stderr
