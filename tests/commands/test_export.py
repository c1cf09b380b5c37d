import shutil
import subprocess

import pytest

from support.command import CPERF, cperf_command, error_of, on_terminal
from support.scenes import Scene, busy_scene
from support.tools import run
from support.writer import Recording


def test_folded_stacks_weigh_the_event_with_most_samples(busy):
    assert cperf_command("export", "--format", "folded").stdout == (
        "main;heavy 600\nmain;light 200\nmain;light;light;heavy 200\n"
    )
    assert cperf_command("export", "-f", "folded", "-e", "faults").stdout == "main;light 21\n"


def test_a_name_cannot_add_a_frame(three_to_one, tmp_path):
    run("objcopy", "--redefine-sym", "heavy=a;b", three_to_one, tmp_path / "app")
    path = Scene(tmp_path / "app").hit("a;b").write(tmp_path / "perf.data")
    assert cperf_command("export", path, "-f", "folded").stdout == "a:b 1\n"


@pytest.mark.parametrize(
    "view", [["report", "--children"], ["report", "--by", "line"], ["annotate", "-s"]]
)
def test_a_saved_profile_and_an_archive_outlive_the_binary(three_to_one, tmp_path, view):
    program = shutil.copy(three_to_one, tmp_path / "app")
    path = busy_scene(program).write(tmp_path / "perf.data")
    expected = cperf_command(*view, path).stdout
    cperf_command("export", path, "--source", "-o", tmp_path / "saved.json.gz")
    cperf_command("archive", path, tmp_path / "root")
    program.unlink()
    assert "heavy" in expected or "three_to_one.c:6" in expected
    assert cperf_command(*view, tmp_path / "saved.json.gz").stdout == expected
    assert cperf_command(*view, path, "--root", tmp_path / "root").stdout == expected


def test_a_recording_is_never_overwritten(busy):
    before = busy.read_bytes()
    shutil.copy(busy, "other.data")
    assert "also the input" in error_of("export", "-f", "json", "-o", "perf.data")
    assert "is a recording" in error_of("export", "other.data", "-f", "json", "-o", "perf.data")
    assert busy.read_bytes() == before


def test_mistakes_are_explained(busy):
    assert "choose a --format" in error_of("export", "-o", "out.bin")
    assert "--event goes with" in error_of("export", "-o", "out.json", "-e", "faults")
    assert "no/out.json: No such file" in error_of("export", "-o", "no/out.json")
    assert "not text" in on_terminal("export", "-f", "pprof")


def test_standard_output_by_name_keeps_what_it_has(busy, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with open(tmp_path / "log", "a") as log:
        subprocess.run(
            [*CPERF, "export", "-f", "folded", "-o", "/dev/stdout"], stdout=log, check=True
        )
    assert (tmp_path / "log").read_text().startswith("earlier\nmain;heavy 600\n")


def test_in_a_batch_each_warning_names_its_file(tmp_path):
    recording = Recording().mmap(4096, 4096, "/no/such/app").sample(4096)
    paths = [recording.write(tmp_path / name) for name in "ab"]
    warnings = cperf_command("export", *paths, "-f", "json", "-o", tmp_path / "out").stderr
    assert all(f"warning: {path}: no names" in warnings for path in paths)
