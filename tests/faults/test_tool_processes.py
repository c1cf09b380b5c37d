"""Tools as processes: when they end, how that is known, and how they get their input."""

import json
import os
import signal
import subprocess
import sys

import pytest

import cperf
from support.native import PATIENCE, state_of, wait_until
from support.sampled import build_text, sampled, spy
from support.tools import build, need, run, script

IMPORT = "print(json.dumps(cperf.importPerf(*sys.argv[1:])))"
IGNORE_SIGCHLD = "signal.signal(signal.SIGCHLD, signal.SIG_IGN)"
REAP_ALL = """
def reap():
    while True:
        with contextlib.suppress(ChildProcessError):
            os.wait()
threading.Thread(target=reap, daemon=True).start()
"""


def python(*lines):
    imports = "import contextlib, json, os, signal, sys, threading, cperf"
    return [sys.executable, "-c", "\n".join([imports, *lines])]


@pytest.fixture
def recording(tmp_path, three_to_one):
    return sampled(three_to_one).write(tmp_path / "perf.data")


def wait_for_death(pids):
    try:
        wait_until(lambda: all(state_of(pid) in (None, "Z") for pid in pids))
    except AssertionError:
        for pid in pids:
            if state_of(pid):
                os.kill(pid, signal.SIGKILL)
        raise


@pytest.mark.parametrize("setup", ["", IGNORE_SIGCHLD], ids=["plain", "SIGCHLD ignored"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_wrapper_and_its_child_die_with_the_program(tmp_path, recording, name, setup):
    pids = tmp_path / "pids"
    nm = script(
        tmp_path / "nm",
        f"trap '' HUP TERM; sleep 600 & echo $$ $! > {pids}.new; mv {pids}.new {pids}; wait",
    )
    as_in_a_terminal = (
        "signal.signal(signal.SIGINT, signal.default_int_handler)",
        "signal.signal(signal.SIGHUP, signal.SIG_DFL)",
    )
    command = [*python(*as_in_a_terminal, setup, IMPORT), recording, nm]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as program:
        wait_until(pids.exists)
        program.send_signal(signal.Signals[name])
        assert program.wait(PATIENCE) == -signal.Signals[name]
    wait_for_death([int(pid) for pid in pids.read_text().split()])


def test_what_a_wrapper_leaves_running_is_killed(tmp_path, recording):
    nm = script(tmp_path / "nm", f'sleep 600 & echo $! >> {tmp_path}/pids; exec nm "$@"')
    assert cperf.importPerf(recording, nm) == cperf.importPerf(recording)
    wait_for_death([int(pid) for pid in (tmp_path / "pids").read_text().split()])


@pytest.mark.parametrize("setup", [IGNORE_SIGCHLD, REAP_ALL], ids=["ignored", "reaped"])
def test_a_tools_status_is_known_whatever_becomes_of_children(tmp_path, recording, setup):
    command = [*python(setup, IMPORT), recording, "nm"]
    assert json.loads(run(*command)) == json.loads(json.dumps(cperf.importPerf(recording)))
    for end, cause in ("kill -9 $$", "was killed by signal 9"), ("exit 3", "exit status 3"):
        objdump = script(tmp_path / "dies", f'objdump "$@" | head -n -1; {end}')
        result = subprocess.run([*command, objdump], capture_output=True, text=True)
        assert "ToolError" in result.stderr
        assert cause in result.stderr


def test_a_tool_inherits_no_ignored_or_blocked_signal(tmp_path, recording):
    log = tmp_path / "log"
    nm = script(tmp_path / "nm", f"exec grep -E 'Sig(Ign|Blk)' /proc/self/status > {log}")
    subprocess.run([*python(IGNORE_SIGCHLD, IMPORT), recording, nm], capture_output=True)
    standard_signals = (1 << 31) - 1
    assert [int(mask, 16) & standard_signals for mask in log.read_text().split()[1::2]] == [0, 0]


def without_proc(*command, **how):
    unshare = [need("unshare"), "--mount", *(["--map-root-user"] if os.getuid() else [])]
    hide = [*unshare, "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh"]
    if subprocess.run([*hide, "true"], capture_output=True).returncode:
        pytest.skip("mount namespaces are not allowed here")
    return subprocess.run([*hide, *command], capture_output=True, text=True, **how)


def test_cpp_names_and_listings_without_proc(tmp_path):
    source = "namespace n { int f(int x) { return x * 3; } } int main() {}"
    program = build_text(tmp_path / "program", source, suffix=".cpp", compiler="g++")
    recording = sampled(program, {"_ZN1n1fEi": 1}).write(tmp_path / "perf.data")
    expected = json.loads(json.dumps(cperf.importPerf(recording)))
    assert list(expected["functions"]) == ["n::f(int)"]
    folder = tmp_path / "temporary"
    command = [*python(IMPORT), recording]
    environment = {**os.environ, "TMPDIR": str(folder)}
    assert "mount /proc, or set TMPDIR" in without_proc(*command, env=environment).stderr
    folder.mkdir()
    assert json.loads(without_proc(*command, env=environment).stdout) == expected
    assert not list(folder.iterdir())


@pytest.fixture(scope="module")
def many_recordings(tmp_path_factory):
    """Of programs whose functions differ in name and in code."""
    folder = tmp_path_factory.mktemp("many")
    for n in range(8):
        (folder / "f.s").write_text(
            f".globl f{n}\n.type f{n},@function\nf{n}:\n{'nop;' * (n + 1)}\n.size f{n},.-f{n}\n"
        )
        library = build(folder / f"{n}.so", folder / "f.s", "-shared", "-nostdlib")
        sampled(library, {f"f{n}": 1}).write(folder / f"{n}.data")
    return sorted(folder.glob("*.data"))


def exported(folder, recordings, *options):
    command = [sys.executable, "-m", "cperf", "export", "-f", "lnt", "-o", f"{folder}/"]
    run(*command, *recordings, *options)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("files", ['"$@"', '"$1" "$2" "$3" "$4"'], ids=["all", "only the first"])
@pytest.mark.parametrize("program", ["objdump", "llvm-objdump"])
def test_threads_share_runs(tmp_path, many_recordings, program, files):
    log = tmp_path / "log"
    inner = spy(tmp_path / "spy", program, log)
    expected = {}
    for recording in many_recordings:
        expected |= exported(tmp_path / recording.stem, [recording], "--objdump", inner)
    # The other threads queue up while the first run sleeps, and there is only one run at a time.
    slow = script(tmp_path / "slow", f"echo $# >> {log}.words; sleep 0.3; exec {inner} {files}")
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cpus)])
    try:
        assert exported(tmp_path / "all", many_recordings, "--objdump", slow) == expected
    finally:
        os.sched_setaffinity(0, cpus)
    word_counts = [int(line) for line in (tmp_path / "log.words").read_text().split()]
    assert max(word_counts) > 4
    assert (len(word_counts) < len(many_recordings)) == (files == '"$@"')
