"""Comparing the runs of several programs."""

import json
import math
import random
import shutil

import pytest

import cperf
from cperf.benchmarks.widespread import find_widespread
from cperf.comparing.statistics import geometric_mean, whole_run
from support import binutils
from support.command import cperf_command, error_of, on_terminal
from support.profiles import profile_of
from support.sampled import build_impostor
from support.scenes import BASE, Scene
from support.suites import write_runs
from support.tools import REPOSITORY, build
from support.writer import Recording

USUAL = {"heavy": 600, "light": 200}
SLOWER = {"heavy": 1400, "light": 200}


@pytest.fixture(scope="module")
def suite(tmp_path_factory, three_to_one):
    """Of four benchmarks, one takes twice as long, and one half as long."""
    top = tmp_path_factory.mktemp("suite")
    for name, new in {
        "a/same": USUAL, "a/slow": SLOWER, "b/same": USUAL, "fast": {"heavy": 200, "light": 200},
    }.items():  # fmt: skip
        for side, counts in ("base", USUAL), ("new", new):
            write_runs(top / side, name + ".data.{}", three_to_one, counts)
    return top / "base", top / "new"


@pytest.fixture
def sides(tmp_path):
    return tmp_path / "base", tmp_path / "new"


def test_each_benchmark_has_its_diff(suite):
    result = cperf.diff_suite(*suite)
    ratios = {name: diff.whole["cpu-clock"].ratio for name, diff in result.benchmarks.items()}
    assert list(ratios.items()) == [("a/slow", 2), ("fast", 0.5), ("a/same", 1), ("b/same", 1)]
    assert result.interval[0] < result.ratio == pytest.approx(1)
    assert result.interval[1] > 1
    assert [c.name for c in result.benchmarks["a/slow"].regressions] == ["heavy"]
    assert [each.partition(": cpu")[0] for each in result.failures(5)] == [
        "a/slow: the whole run",
        "a/slow: heavy in three_to_one",
    ]
    assert result.failures(150) == []


def test_intervals_allow_for_the_whole_suite(suite):
    alone = cperf.diff(*(map(cperf.load, side.glob("a/slow.*")) for side in suite))
    among = cperf.diff_suite(*suite).benchmarks["a/slow"]
    for wide, narrow in (
        (among.changes[0], alone.changes[0]),
        (*among.whole.values(), *alone.whole.values()),
    ):
        assert wide.interval[0] < narrow.interval[0] < narrow.interval[1] < wide.interval[1]


@pytest.mark.parametrize("shared", [0, 0.05])
def test_the_means_interval_holds_even_if_a_spell_slows_all(shared):
    noise = random.Random(1)

    def holds():
        spells = [[noise.gauss(0, shared) for _ in range(5)] for _ in "ab"]
        rows = [
            whole_run(
                [
                    [size * ratio * math.exp(spell + noise.gauss(0, 0.03)) for spell in own]
                    for ratio, own in zip((1, 1.1), spells, strict=True)
                ],
                [5 * size] * 2,
            )
            for size in range(1000, 11000, 1000)
        ]
        low, high = geometric_mean(rows).interval
        assert high / low < 1.06 + 10 * shared
        return low < 1.1 < high

    assert sum(holds() for _ in range(300)) >= 278


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("{}.data.{{}}", "{}"),
        ("{}.{{}}.data", "{}"),
        ("{}-{{}}.perf", "{}"),
        ("{}_run{{}}.data", "{}"),
        ("run{{}}/Output/{}.test.perf_data", "Output/{}"),
        ("{}/{{}}.data", "{}"),
        ("{}/new.data.{{}}", "{}"),
        ("{}/perf.data.{{}}", "{}/perf"),
        ("{}.3.data.{{}}", "{}.3"),
    ],
)
def test_a_name_is_a_path_less_suffixes_and_run_numbers(sides, three_to_one, pattern, name):
    for side in sides:
        for each in "sha-1", "400.sort":
            write_runs(side, pattern.format(each), three_to_one, {"heavy": 30}, runs=2)
    benchmarks = cperf.diff_suite(*sides).benchmarks
    assert {n: len(diff.new) for n, diff in benchmarks.items()} == {
        name.format("sha-1"): 2,
        name.format("400.sort"): 2,
    }


def test_a_kept_folder_has_both_builds(tmp_path, three_to_one):
    for name in "a", "b":
        for side, counts in ("base", USUAL), ("new", SLOWER):
            write_runs(tmp_path / "kept", f"{name}/{side}.data.{{}}", three_to_one, counts)
            write_runs(tmp_path / side, f"{name}/{side}.data.{{}}", three_to_one, counts)
    assert cperf.diff(tmp_path / "kept" / "a").whole["cpu-clock"].ratio == pytest.approx(2, 0.02)
    for folders in ["kept"], ["base", "new"]:
        suite = cperf.diff_suite(*(tmp_path / folder for folder in folders))
        assert (sorted(suite.benchmarks), suite.ratio) == (["a", "b"], pytest.approx(2, 0.02))
    assert "runs of two builds" in error_of("diff", tmp_path / "base", "--vs", tmp_path / "kept")
    with pytest.raises(cperf.UsageError, match="both builds' runs"):
        cperf.diff(tmp_path / "base" / "a" / "base.data.1")


def test_a_number_is_no_runs_if_the_programs_differ(sides, three_to_one):
    for side in sides:
        for bits in "1", "256":
            write_runs(side, f"sha-{bits}.data", three_to_one, USUAL, ["sha", bits], runs=1)
    result = cperf.diff_suite(*sides)
    assert sorted(result.benchmarks) == ["sha-1", "sha-256"]
    with pytest.raises(cperf.UsageError, match="at least two runs"):
        result.failures(5)


def test_other_files_are_ignored_and_bad_ones_named(sides, three_to_one):
    for side in sides:
        paths = write_runs(side, "good.data.{}", three_to_one, USUAL)
        write_runs(side, f"only-in-{side.name}.data.{{}}", three_to_one, USUAL)
        shutil.copy(three_to_one, side)
        shutil.copy(paths[0], side / "good.data.5.failed")
        (side / "results.json").write_text('{"tests": []}')
        (side / "input.data").write_text("1 2 3")
        for name, target in ("here", "."), ("above", ".."), ("loop", "loop"):
            (side / name).symlink_to(target)
        (side / "broken").symlink_to("nowhere")
    paths[0].write_bytes(paths[0].read_bytes()[:200])
    paths[1].write_bytes(b"")
    with pytest.warns(cperf.ProfileWarning) as caught:
        result = cperf.diff_suite(*sides)
    assert [str(each.message) for each in caught] == result.problems
    assert all(
        f"left out {path}" in each for path, each in zip(paths[:2], result.problems, strict=True)
    )
    assert (result.only_base, result.only_new) == (["only-in-base"], ["only-in-new"])
    assert result.files == {
        "good": ([f"{sides[0]}/good.data.{n}" for n in "1234"], list(map(str, paths[2:])))
    }
    shown = cperf_command("diff", *sides, "--fail-over", 5)
    assert "Only in the base: only-in-base\nOnly in the new build: only-in-new\n" in shown.stdout
    assert shown.stderr.count("warning: left out") == 2


def test_a_warning_that_every_run_gives_is_not_repeated_for_ever(sides):
    for side in sides:
        side.mkdir()
        for number in range(10):
            made = Recording().mmap(0x1000, 0x1000, "/absent/lib.so").sample(0x1010, count=9)
            made.write(side / f"app.data.{number}")
    said = cperf_command("diff", *sides).stderr.splitlines()
    assert [("lib.so" in line, "no more like it" in line) for line in said] == [
        (True, False),
        (True, False),
        (True, True),
    ]


def test_links_to_runs_elsewhere_count_once_in_each_benchmark(suite, sides):
    for real, side in zip(suite, sides, strict=True):
        side.mkdir()
        (side / "linked").symlink_to(real / "b")
        for name, run in ("x.data.1", 1), ("x.data.2", 2), ("x.data.3", 2), ("y.data.1", 1):
            (side / name).symlink_to(real / f"fast.data.{run}")
    benchmarks = cperf.diff_suite(*sides).benchmarks
    runs = {name: len(diff.new) for name, diff in benchmarks.items()}
    assert runs == {"linked/same": 4, "x": 2, "y": 1}


def test_saved_profiles_serve_as_a_baseline(suite, tmp_path):
    cperf_command("export", suite[0], "-f", "json", "-o", f"{tmp_path}/")
    saved, recorded = (cperf.diff_suite(base, suite[1]) for base in (tmp_path, suite[0]))
    assert saved.failures(5) == recorded.failures(5) != []


@pytest.mark.parametrize("told_by", ["arguments", "executable", "name"])
def test_loose_runs_of_several_programs_are_grouped(sides, tmp_path, three_to_one, told_by):
    programs = (
        three_to_one,
        build_impostor(tmp_path / "other") if told_by == "executable" else three_to_one,
    )
    files = [], []
    for side, own in zip(sides, files, strict=True):
        for number, program in enumerate(programs):
            counts = {"main": (300, 3000)[number] * (2 if (side.name, number) == ("new", 0) else 1)}
            pattern = (
                f"{'xy'[number]}.data.{{}}"
                if told_by == "name"
                else f"{side.name}.data.{number}{{}}"
            )
            command = ["app", str(number)] * (told_by == "arguments")
            own += write_runs(side, pattern, program, counts, command)
    result = cperf_command("diff", *files[0], "--vs", *files[1], "--fail-over", 50, status=1)
    name = {"arguments": "app 0", "executable": "three_to_one", "name": "x"}[told_by]
    assert f"cperf: {name}: the whole run" in result.stderr
    assert result.stdout.startswith("geometric mean of 2 benchmarks: +41.")


def test_the_text_has_a_row_for_each(suite):
    lines = cperf_command("diff", suite[0], "--vs", suite[1]).stdout.splitlines()
    assert lines[0].startswith("geometric mean of 4 benchmarks: ")
    assert lines[0].endswith("noise")
    rows = [line.split() for line in lines[-6:-2]]
    assert [[*row[:2], *row[9:12]] for row in rows] == [
        ["regressed", "+100.0%", "a/slow", "heavy", "+133.3%"],
        ["improved", "-50.0%", "fast", "heavy", "-66.7%"],
        ["noise", "+0.0%", "a/same"],
        ["noise", "+0.0%", "b/same"],
    ]
    assert lines[-1].startswith("Of 4 benchmarks, 1 regressed and 1 improved.")
    narrow = on_terminal("diff", *suite, columns=70, NO_COLOR="1").splitlines()
    assert [line.split()[-1] for line in narrow[-6:-2]] == ["fast", "-66.7%", "a/same", "b/same"]


def test_markdown_folds_the_unchanged_and_json_has_all(suite):
    shown, folded = cperf_command("diff", *suite, "-f", "markdown").stdout.split("<details>")
    assert "| `a/slow` | `heavy` +133.3% |" in shown
    assert "/same" not in shown
    assert "`a/same`" in folded
    document = json.loads(cperf_command("diff", *suite, "-f", "json").stdout)
    assert document["geometric_mean"]["cpu-clock"]["ratio"] == pytest.approx(1)
    first, *_, last = document["benchmarks"]
    assert (first["name"], first["worst"]["cpu-clock"]["name"]) == ("a/slow", "heavy")
    assert (last["worst"], last["changes"]) == ({"cpu-clock": None}, [])


def test_markdown_fits_in_a_comment(sides, three_to_one):
    (first,) = write_runs(sides[0], "first.data", three_to_one, {"heavy": 1}, runs=1)
    for side in sides:
        (side / "deep").mkdir(parents=True)
        for number in range(300):
            shutil.copy(first, side / "deep" / f"{number}{'x' * 200}.data")
    output = cperf_command("diff", *sides, "-f", "markdown").stdout
    assert len(output) < 65_536
    assert "more benchmarks not shown" in output


def test_a_row_names_the_loop(sides, tmp_path):
    for side, flag in zip(sides, ("-ftree-vectorize", "-fno-tree-vectorize"), strict=True):
        program = build(tmp_path / f"mix-{side.name}", REPOSITORY / "examples/mix.c", "-O3", flag)
        code = binutils.disassembly(program, "objdump", "--disassemble=mix")
        multiply = next(address for address, text in code.items() if "mul" in text)
        for run in range(4):
            count = (1500 if side.name == "new" else 500) + run
            side.mkdir(exist_ok=True)
            Scene(program).sample(BASE + multiply, count=count).write(side / f"mix.data.{run}")
        write_runs(side, "z.data.{}", program, {"main": 50})
    output = cperf_command("diff", *sides).stdout
    assert "  mix        mix +199.4%, loop at mix.c:10, in add_scaled (inlined)\n" in output
    assert "was 128-bit vector code, now scalar" in output
    benchmark, _ = json.loads(cperf_command("diff", *sides, "-f", "json").stdout)["benchmarks"]
    assert benchmark["worst"]["cpu-clock"]["loop"]["line"] == 10


def test_one_benchmark_is_shown_in_full(suite):
    output = cperf_command("diff", *suite, "--benchmark", "slow", "--fail-over", 5, status=1).stdout
    assert output.startswith("whole run: 801 ms to 1.60 s")
    assert "try a/same, b/same" in error_of("diff", *suite, "--benchmark", "same")
    assert "try fast" in error_of("diff", *suite, "--benchmark", "fats")
    assert "needs --benchmark" in error_of("diff", *suite, "--function", "heavy")


def test_folders_with_nothing_to_compare(sides, three_to_one):
    write_runs(sides[0], "old.data.{}", three_to_one, USUAL)
    sides[1].mkdir()
    assert f"no recordings or saved profiles in {sides[1]}" in error_of("diff", *sides)
    Scene(three_to_one).hit("heavy").write(sides[1] / "fresh.data")
    Scene(three_to_one).hit("heavy").write(sides[1] / "more.data")
    assert "only the base has old, and only the new build has fresh and more" in error_of(
        "diff", *sides
    )


@pytest.mark.parametrize(
    ("ratios", "sentence"),
    [
        (
            [2, 2, 1, 1, 1, 1],
            "memcpy regressed in 2 of the 6 benchmarks with enough samples of it (0 and 1)",
        ),
        (
            [1.1] * 30,
            "memcpy is slower in 30 of the 30 benchmarks with enough samples of it "
            "(0, 1, 2 and 27 more)",
        ),
        ([3, 1.01, 1.01, 1], None),
    ],
)
def test_a_function_that_is_slower_in_many_is_named(ratios, sentence):
    def runs(ratio):
        counts = {"main": int(1000 * ratio), "memcpy": int(200 * ratio), "steady": 500}
        return [profile_of(counts) for _ in range(5)]

    diffs = {str(n): cperf.Diff(runs(1), runs(r), among=len(ratios)) for n, r in enumerate(ratios)}
    found = [each.sentence(str).partition(";")[0] for each in find_widespread(diffs, "cycles", 1)]
    assert found == ([sentence] if sentence else [])
