"""`report`, `annotate` and `export` on several runs."""

import os
import shutil
from pathlib import Path

import pytest

import cperf
from support.command import cperf_command, error_of
from support.sampled import build_impostor
from support.scenes import Scene, busy_scene, with_chains

RUNS = ["runs/app.data.1", "runs/app.data.2"]


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch, three_to_one):
    """`light` is too cold to be listed in the first run. sum.data has the samples of both."""
    monkeypatch.chdir(tmp_path)
    os.mkdir("runs")
    counts = [("heavy", 900), ("light", 1)], [("light", 99)]
    for path, own in zip([*RUNS, "sum.data"], [*counts, counts[0] + counts[1]], strict=True):
        scene = Scene(three_to_one, with_chains())
        for name, count in own:
            scene.hit(name, count, callers=["main"])
        scene.write(Path(path))


@pytest.mark.parametrize(
    "words",
    ["report --children", "annotate", "annotate light -s", "export -f folded"],
)
def test_runs_show_as_their_sum(words):
    command, *rest = words.split()
    expected = cperf_command(command, "sum.data", *rest).stdout
    assert "light" in expected
    for given in RUNS, ["runs/"]:
        result = cperf_command(command, *given, *rest)
        assert (result.stdout, "pooled 2 runs" in result.stderr) == (expected, True)


def test_a_file_may_have_the_functions_name(three_to_one):
    shutil.copy(three_to_one, "light")
    assert cperf_command("annotate", *RUNS, "light").stdout.startswith("light in")


def test_export_pools_into_a_file_but_not_into_a_folder():
    cperf_command("export", *RUNS, "-o", "pool.json")
    assert cperf.load("pool.json").samples == {"cpu-clock": 1000}
    os.renames(RUNS[1], "runs/inner/app.data.2")
    cperf_command("export", "runs", "-f", "json", "-o", "saved/")
    assert cperf.load("saved/inner/app.data.2.json").samples == {"cpu-clock": 99}
    assert sorted(os.listdir("saved")) == ["app.data.1.json", "inner"]


def test_only_repeats_are_pooled(tmp_path):
    Scene(build_impostor(tmp_path / "other")).hit("main").write(Path("other.data"))
    assert "are of 2 programs" in error_of("report", *RUNS, "other.data")
    assert "given twice" in error_of("report", *RUNS, "runs")


def test_stacks_keep_their_threads(three_to_one):
    paths = [busy_scene(three_to_one).write(Path(name)) for name in ("a.data", "b.data")]
    one, both = (
        dict(line.rsplit(" ", 1) for line in result.stdout.splitlines())
        for files in (paths[:1], paths)
        for result in [cperf_command("export", *files, "-f", "folded", "--thread-names")]
    )
    assert {stack.partition(";")[0] for stack in one} == {"app", "worker", "child"}
    assert both == {stack: str(2 * int(count)) for stack, count in one.items()}
