import os
import shutil
import subprocess
import warnings

import pytest

import cperf
from cperf.cli import COMMANDS
from support.command import CPERF, DEMO, cperf_command, error_of, on_terminal
from support.scenes import Scene
from support.tools import build, run, script


@pytest.mark.parametrize("command", [[], *([name] for name in COMMANDS if name != "lnt")])
def test_help_has_examples(command):
    assert "examples:\n  " in cperf_command(*command, "--help").stdout


def test_version():
    assert cperf_command("--version").stdout == f"cperf {cperf.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["reprot"], "no command 'reprot'"),
        (["report", "nothing.data"], "nothing.data: No such file"),
        (["report", __file__], "seems to be text"),
        (["report", "--top", "x"], "whole number"),
        (["report", "--time", "3"], "expected seconds"),
        (["report", "--root", "nowhere"], "binary cache root"),
        (["report", "--nm", "no-such-nm"], "no-such-nm"),
        (["report", "--by", "line", "--children"], "--children goes with"),
    ],
)
def test_an_error_is_one_line(busy, arguments, message):
    assert message in error_of(*arguments)


def test_colour_is_for_terminals_that_want_it():
    assert "\x1b[" in on_terminal("annotate", *DEMO)
    assert "\x1b[" not in on_terminal("annotate", *DEMO, NO_COLOR="1")
    assert "\x1b[" not in cperf_command("annotate", *DEMO).stdout


def test_a_closed_pipe_is_no_error():
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([*CPERF, "annotate", *DEMO], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (0, b"")


def test_a_full_disk_is_one():
    with open("/dev/full", "w") as full:
        result = subprocess.run([*CPERF, "report", *DEMO], stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (2, b"cperf: error: No space left on device\n")


@pytest.mark.parametrize(
    "name", ["x.speedscope.json", "x.SVG", "x.html", "x.pb.gz", "x.json.zst", "x.csv.gz"]
)
def test_a_suffix_never_lies(tmp_path, name):
    assert "stands for" in error_of("export", *DEMO, "-f", "json", "-o", tmp_path / name)
    assert os.listdir(tmp_path) == []


def test_speedscopes_suffix_does_not_choose_our_json(tmp_path):
    assert "speedscope" in error_of("export", *DEMO, "-o", tmp_path / "x.speedscope.json")


@pytest.mark.parametrize("keys", ["loop", "binary,inlined", "binary,loop"])
def test_a_narrow_terminal_cuts_no_figure(tmp_path, keys):
    program = build(tmp_path / f"{'long' * 15}.so", "three_to_one.c")
    path = Scene(program).hit("heavy", 3).hit("_start").write(tmp_path / "perf.data")
    lines = on_terminal("report", path, "--by", keys, columns=80, NO_COLOR="1").splitlines()
    figures = [line.split()[:2] for line in lines if "long" in line or ".c:" in line]
    assert figures == [["75.00%", "3"], ["25.00%", "1"]]
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("command", ["report a", "report a --by line", "diff a b --top 0"])
def test_a_long_binary_name_hides_no_function(three_to_one, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    name = "_multiarray_umath.cpython-311-x86_64-linux-gnu.so"
    program = tmp_path / name
    run("objcopy", "-g", "--redefine-sym", "heavy=DOUBLE_matmul_inner", three_to_one, program)
    for path, count in ("a", 300), ("b", 900):
        Scene(program).hit("DOUBLE_matmul_inner", count).write(tmp_path / path)
    lines = on_terminal(*command.split(), columns=80, NO_COLOR="1").splitlines()
    assert any("DOUBLE_matmul_inner" in line and len(line) <= 80 for line in lines)
    assert any("_multiarray" in line and len(line) <= 80 for line in lines)
    assert name in cperf_command(*command.split()).stdout


def test_a_sound_recording_gets_none_of_the_warnings_that_the_suite_excuses():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert cperf.load(DEMO[0], root=DEMO[2]).lost == 0


@pytest.mark.parametrize("command", [["report"], ["report", "--by", "thread"], ["annotate"]])
def test_control_characters_are_escaped(three_to_one, tmp_path, command):
    program = shutil.copy(three_to_one, tmp_path / "a\x1b[2J\udcff")
    path = Scene(program).comm("a\x1b[2J\udcff").hit("heavy").write(tmp_path / "perf.data")
    output = cperf_command(*command, path).stdout
    assert "a\\x1b[2J\\xff" in output
    assert "\x1b" not in output


def test_the_environment_supplies_defaults():
    environment = {**os.environ, "LNT_BINARY_CACHE_ROOT": str(DEMO[2])}
    assert "collatz_steps" in cperf_command("report", DEMO[0], env=environment).stdout
    for variable in "CMAKE_NM", "CMAKE_OBJDUMP":
        assert "mine" in error_of("annotate", DEMO[0], env={**environment, variable: "mine"})


def test_slow_work_shows_a_bar_on_a_terminal_only(tmp_path):
    slow = script(tmp_path / "nm", 'sleep 1; exec nm "$@"')
    assert "naming" in on_terminal("report", *DEMO, "--nm", slow)
    assert cperf_command("report", *DEMO, "--nm", slow).stderr == ""


def test_a_wrong_suffix_points_to_the_commands_own_help(tmp_path):
    assert "`cperf diff --help`" in error_of("diff", DEMO[0], DEMO[0], "-o", tmp_path / "d.csv")


def test_a_run_in_a_folder_is_not_written_over(tmp_path):
    cperf_command("export", *DEMO, "-o", tmp_path / "run.json")
    assert "is also the input" in error_of("export", tmp_path, "-o", tmp_path / "run.json")
