"""cperf with the real LNT: its command line, its reader and its server."""

import base64
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

import cperf
from support.command import cperf_command
from support.scenes import Scene, busy_scene
from support.tools import build, need, run, script
from support.writer import Event

lnt_profile = pytest.importorskip("lnt.testing.profile.profile")
LNT = Path(sys.executable).with_name("lnt")


def read_by_lnt(profile):
    return profile.getTopLevelCounters(), {
        name: (function["counters"], list(profile.getCodeForFunction(name)))
        for name, function in profile.getFunctions().items()
    }


def as_percentages(result):
    def shares(parts, wholes, events):
        return pytest.approx({e: 100 * parts.get(e, 0) / wholes[e] for e in events}, rel=1e-6)

    return result["counters"], {
        name: (
            shares(own, result["counters"], own),
            [
                (shares(counts, own, own), address, text)
                for counts, address, text in function["data"]
            ],
        )
        for name, function in result["functions"].items()
        for own in [function["counters"]]
    }


def from_file(path):
    return read_by_lnt(lnt_profile.Profile.fromFile(str(path)))


@pytest.fixture
def busy(three_to_one, tmp_path):
    scene = busy_scene(three_to_one)
    return scene.sample(scene.at("heavy", 9), period=77).write(tmp_path / "X")


def test_lnt_reads_our_file_to_the_same_values(busy, tmp_path):
    expected = as_percentages(cperf.importPerf(busy))
    cperf_command("export", busy, "-o", tmp_path / "out.lntprof")
    assert from_file(tmp_path / "out.lntprof") == expected
    cperf_command("export", busy, "-o", tmp_path / "saved.json")
    rendered = cperf_command(
        "export", tmp_path / "saved.json", "--format", "lnt", "--base64"
    ).stdout
    assert base64.b64decode(rendered) == (tmp_path / "out.lntprof").read_bytes()
    cperf_command("export", busy, "--pid", "200", "-o", tmp_path / "child.lntprof")
    assert list(from_file(tmp_path / "child.lntprof")[1]) == ["light"]


def test_many_files_go_on_past_a_bad_one_and_share_symbols(three_to_one, tmp_path):
    nm = script(tmp_path / "nm", f'echo run >> {tmp_path}/log; sleep 0.2; exec nm "$@"')
    paths = []
    for number in range(1, 7):
        (tmp_path / str(number)).mkdir()
        paths.append(
            Scene(three_to_one).hit("heavy", number).write(tmp_path / str(number) / "perf.data")
        )
    paths[1].write_text("broken")
    result = cperf_command(
        "export", "-f", "lnt", *paths, "-o", tmp_path / "out", "--nm", nm, status=2
    )
    assert result.stderr.splitlines()[-1].startswith(f"cperf: error: {paths[1]}: not a perf.data")
    written = sorted((tmp_path / "out").glob("*/perf.data.lntprof"))
    assert [from_file(path)[0]["cpu-clock"] for path in written] == [1, 3, 4, 5, 6]
    assert (tmp_path / "log").read_text() == "run\n"


@pytest.mark.parametrize("tools", ["shared", "one file each"])
def test_many_programs_convert_as_they_do_alone(tmp_path, tools):
    """Threads share runs of nm and objdump, which must mix nothing up."""
    paths = []
    for number in range(12):
        program = build(
            tmp_path / f"app{number}", "three_to_one.c", f"-Dheavy=f{number}", f"-O{number % 3}"
        )
        paths.append(
            Scene(program).hit(f"f{number}", number + 1).write(tmp_path / f"{number}.data")
        )
    # The first run is slow, so that the others queue up.
    start = f"echo $# >> {tmp_path}/log; mkdir {tmp_path}/once 2>/dev/null && sleep 1\n"
    last_only = "for last; do :; done; exec objdump -d -z --no-show-raw-insn $last"
    script(tmp_path / "nm", start + f'exec {need("nm")} "$@"')  # A named one gets whole files.
    objdump = script(
        tmp_path / "slow-objdump",
        "sleep 0.1; " + ('exec objdump "$@"' if tools == "shared" else last_only),
    )
    cperf_command(
        "export",
        "-f",
        "lnt",
        *paths,
        "-o",
        tmp_path / "out",
        "--objdump",
        objdump,
        env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"},
        preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]),
    )
    for path in paths:
        assert from_file(tmp_path / "out" / f"{path.name}.lntprof") == as_percentages(
            cperf.importPerf(path)
        )
    assert len((tmp_path / "log").read_text().split()) < len(paths)


def test_cperf_lnt_merges_only_numbered_companions(busy, three_to_one, tmp_path):
    Scene(three_to_one, Event("misses")).hit("heavy", 5).write(tmp_path / "X1")
    Scene(three_to_one, Event("stale")).hit("main").write(tmp_path / "X.old")
    cperf_command("lnt", "profile", "upgrade", busy, tmp_path / "out")
    totals, functions = from_file(tmp_path / "out")
    assert totals == {"cycles:u": 1077, "faults": 21, "misses": 5}
    listing = cperf.importPerf(busy)["functions"]["heavy"]["data"]
    assert [row[1] for row in functions["heavy"][1]] == [row[1] for row in listing]
    assert functions["heavy"][1][0][0] == pytest.approx({"cycles:u": 80000 / 877, "misses": 100})


def test_lnt_may_ask_for_mangled_names(tmp_path):
    (tmp_path / "a.cpp").write_text("int area(int side) { return side; } int main() {}")
    program = build(tmp_path / "app", tmp_path / "a.cpp", compiler="g++")
    path = Scene(program).hit("_Z4areai").write(tmp_path / "perf.data")
    from cperf.lnt import importPerf

    assert list(importPerf(path, "objdump", "", False)["functions"]) == ["_Z4areai"]


@pytest.mark.parametrize("suite_name", ["test-suite", "test_suite"])
def test_the_test_runners_workers_use_cperf(three_to_one, tmp_path, suite_name):
    """LNT's own importer can't read a compressed pipe, so only cperf can make this profile."""
    recording = busy_scene(three_to_one).write(tmp_path / "X", "pipe", zstd=81)
    suite = tmp_path / "suite"
    (suite / "CMakeLists.txt").parent.mkdir()
    (suite / "CMakeLists.txt").touch()
    gcc = shutil.which("gcc")
    variables = {
        "CMAKE_C_COMPILER": gcc, "CMAKE_CXX_COMPILER": gcc, "CMAKE_OBJDUMP": "objdump",
        "CMAKE_BUILD_TYPE": "Release", "CMAKE_C_FLAGS": "", "CMAKE_C_FLAGS_RELEASE": "",
    }  # fmt: skip
    listing = "".join(f"echo {name}:STRING={value}\n" for name, value in variables.items())
    test = {"name": "suite :: a.test", "code": "PASS", "elapsed": 1}
    results = {"tests": [{**test, "metrics": {"exec_time": 1.0, "profile": str(recording)}}]}
    (tmp_path / "results.json").write_text(json.dumps(results))
    lit = f'while [ "$1" != -o ]; do shift; done; cp {tmp_path}/results.json "$2"'
    cperf_command(
        "lnt", "runtest", suite_name, "--sandbox", tmp_path / "sandbox", "--no-timestamp",
        "--test-suite", suite, "--cc", gcc, "--cxx", gcc, "--use-perf", "profile",
        "--use-cmake", script(tmp_path / "cmake", f"touch CMakeCache.txt\n{listing}"),
        "--use-make", script(tmp_path / "make", ""), "--use-lit", script(tmp_path / "lit", lit),
        "--output", tmp_path / "report.json", cwd=tmp_path,
    )  # fmt: skip
    tests = json.loads((tmp_path / "report.json").read_text())["Tests"]
    (rendered,) = next(test["Data"] for test in tests if test["Name"].endswith(".profile"))
    found = read_by_lnt(lnt_profile.Profile.fromRendered(rendered))
    assert found == as_percentages(cperf.importPerf(recording))


@pytest.fixture
def server(tmp_path):
    run(LNT, "create", tmp_path / "instance")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        LNT,
        "runserver",
        tmp_path / "instance",
        "--hostname",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                with socket.socket() as client:
                    if process.poll() is not None or client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/db_default/v4/nts"
        finally:
            process.kill()


def test_lnts_server_shows_our_profiles(server, three_to_one, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def fetch(page):
        with urllib.request.build_opener().open(f"{server}/{page}", timeout=60) as response:
            return response.read()

    for number in 1, 2:
        path = (
            Scene(three_to_one).hit("heavy", 3).hit("light", number).write(tmp_path / "perf.data")
        )
        rendered = cperf_command("export", path, "--base64").stdout.strip()
        when = f"2026-01-0{number} 00:00:00"
        report = {
            "format_version": "2",
            "machine": {"name": "box"},
            "run": {"start_time": when, "end_time": when, "llvm_project_revision": str(number)},
            "tests": [{"name": "spin", "execution_time": number, "profile": rendered}],
        }
        (tmp_path / "report.json").write_text(json.dumps(report))
        run(LNT, "submit", f"{server}/submitRun", tmp_path / "report.json")

        expected = as_percentages(cperf.importPerf(path))[1]
        functions = json.loads(fetch(f"profile/ajax/getFunctions?runid={number}&testid=1"))
        assert {name: f["counters"] for name, f in functions} == {
            n: f[0] for n, f in expected.items()
        }
        code = json.loads(fetch(f"profile/ajax/getCodeForFunction?runid={number}&testid=1&f=heavy"))
        assert list(map(tuple, code)) == expected["heavy"][1]
    assert b"spin" in fetch("profile/1/1/2")
