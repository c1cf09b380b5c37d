"""The extension as a guest in a Python process: threads, signals, children and leaks."""

import contextlib
import gc
import io
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

import pytest

import cperf
from support import writer as w
from support.native import PATIENCE
from support.tools import run, script


@contextlib.contextmanager
def python(code, *arguments, **how):
    command = [sys.executable, "-c", f"import os, signal, sys, cperf\n{code}", *arguments]
    with subprocess.Popen(command, stdout=PIPE, **how) as process:
        try:
            yield process
        finally:
            process.kill()


def printed(code, *arguments, **how):
    with python(code, *arguments, **how) as process:
        output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0
    return output.decode().strip()


def test_python_runs_while_it_reads(tmp_path):
    """The recording is larger than a pipe holds, and comes from another thread."""
    code = """
import threading
reader, writer = os.pipe()
def feed():
    with open(sys.argv[1], "rb") as source, open(writer, "wb", 0) as pipe:
        while piece := source.read(1000):
            pipe.write(piece)
threading.Thread(target=feed).start()
print(cperf.importPerf(f"/dev/fd/{reader}")["counters"])
"""
    path = w.Recording().sample(1, count=5000, mode=w.KERNEL).write(tmp_path / "pipe", "pipe")
    assert printed(code, path) == "{'cpu-clock': 5000}"


def test_threads_work_at_the_same_time(recorded, tmp_path):
    """No nm goes on until four have started."""
    (tmp_path / "arrived").mkdir()
    barrier = f"""cd {tmp_path}/arrived; touch $$
for try in $(seq {PATIENCE * 10}); do
    [ $(ls | wc -l) -ge 4 ] && exec nm "$@"; sleep 0.1
done; exit 1"""
    nm = script(tmp_path / "nm", barrier)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: cperf.importPerf(recorded, nm), range(16)))
    assert results == [cperf.importPerf(recorded)] * 16


INTERRUPTED = """
signal.signal(signal.SIGINT, signal.default_int_handler)
before = os.listdir("/proc/self/fd")
try:
    %s
except KeyboardInterrupt:
    assert os.listdir("/proc/self/fd") == before
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        print("clean")
"""


def interrupt(process):
    process.send_signal(signal.SIGINT)
    process.wait(PATIENCE)
    assert process.stdout.read() == b"clean\n"


@pytest.mark.parametrize("call", ["importPerf('/dev/stdin')", "load(sys.stdin.buffer)"])
@pytest.mark.parametrize("container", ["as_pipe", "as_file"])
def test_ctrl_c_while_a_pipe_stalls(call, container):
    data = getattr(w.Recording().sample(1, count=5000), container)()
    with python(INTERRUPTED % f"cperf.{call}", stdin=PIPE) as process:
        process.stdin.write(data)
        process.stdin.flush()
        interrupt(process)


def test_ctrl_c_while_records_keep_coming():
    recording = w.Recording()
    rounds = recording.record(68) * 100000
    with python(INTERRUPTED % "cperf.importPerf('/dev/stdin')", stdin=PIPE, bufsize=0) as process:
        process.stdin.write(recording.as_pipe() + rounds)
        process.send_signal(signal.SIGINT)
        with pytest.raises(BrokenPipeError):
            list(map(process.stdin.write, [rounds] * 20000))
        assert process.stdout.read() == b"clean\n"


@pytest.mark.parametrize(
    "call",
    [
        "importPerf(sys.argv[1], nm=sys.argv[2])",
        "importPerf(sys.argv[1], objdump=sys.argv[2])",
        "load(sys.argv[1], objdump=sys.argv[2]).functions[0].instructions",
    ],
)
def test_ctrl_c_while_a_tool_hangs(recorded, hanging_tool, call):
    with python(INTERRUPTED % f"cperf.{call}", recorded, hanging_tool.path) as process:
        hanging_tool.wait_for_start()
        interrupt(process)
    hanging_tool.wait_for_end()


def test_an_exception_from_progress_stops_the_work(recorded):
    stages = []
    cperf.load(recorded, progress=lambda stage, done, total: stages.append(stage))
    assert {"reading", "counting"} < set(stages)
    for last in set(stages):
        with pytest.raises(ZeroDivisionError):
            cperf.load(recorded, progress=lambda stage, *_, last=last: 1 / (stage != last))


def test_python_exits_while_a_daemon_thread_works(tmp_path):
    """The core's workers use that thread's stack, so Python must not end it under them."""
    code = """
import threading, time
class Slow:
    def __del__(self, sleep=time.sleep, listdir=os.listdir, write=os.write):
        sleep(0.3)
        write(1, b"%d threads" % listdir("/proc/self/task").__len__())
sys.modules["slow"] = Slow()
reader, writer = os.pipe()
threading.Thread(target=cperf.importPerf, args=[f"/dev/fd/{reader}"], daemon=True).start()
os.write(writer, open(sys.argv[1], "rb").read())
"""
    path = w.Recording().sample(1, count=5000).write(tmp_path / "pipe", "pipe")
    assert printed(code, path) == "2 threads"


def test_other_children_are_left_to_their_owner(recorded):
    with subprocess.Popen(["sh", "-c", "exit 7"]) as child:
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        cperf.importPerf(recorded)
        assert child.wait() == 7


def test_sigchld_ignored(recorded):
    code = """
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print(cperf.importPerf(sys.argv[1]))
for tool in "nm", "objdump":
    try:
        cperf.importPerf(sys.argv[1], **{tool: "false"})
    except cperf.ToolError:
        continue
    sys.exit(f"a failing {tool} went unnoticed")
"""
    assert printed(code, recorded) == str(cperf.importPerf(recorded))


def test_standard_descriptors_closed(recorded):
    code = """
out = os.dup(1)
os.closerange(0, 3)
os.write(out, str(cperf.importPerf(sys.argv[1])).encode())
"""
    assert printed(code, recorded) == str(cperf.importPerf(recorded))


@pytest.mark.parametrize("tool", ["nm", "objdump"])
def test_tools_run_in_the_c_locale(recorded, tmp_path, monkeypatch, tool):
    for name in "LANG", "LC_ALL", "LC_MESSAGES", "LANGUAGE":
        monkeypatch.setenv(name, "fr_FR.UTF-8")
    spy = script(tmp_path / "spy", f'echo "$LC_ALL" >{tmp_path}/seen; exec {tool} "$@"')
    cperf.importPerf(recorded, **{tool: spy})
    assert (tmp_path / "seen").read_text() == "C\n"


def test_nothing_is_left_behind(recorded, tmp_path):
    clear_caches = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache
    data = recorded.read_bytes()
    cut = tmp_path / "cut"
    cut.write_bytes(data[:300])

    def progress(*_):
        pass

    def work():
        cperf.importPerf(recorded)
        profile = cperf.load(io.BytesIO(data), stacks=True, pid=[w.PID], progress=progress)
        assert profile.functions[0].instructions[0].source
        for source, nm in (cut, "nm"), (tmp_path / "absent", "nm"), (recorded, "false"):
            with pytest.raises((cperf.Error, OSError)):
                cperf.importPerf(source, nm)

    def holdings():
        gc.collect()
        maps = Path("/proc/self/maps").read_text()
        return (
            sorted(os.listdir("/proc/self/fd")),
            len(os.listdir("/proc/self/task")),
            sorted(run("ps", "-o", "comm=", "--ppid", os.getpid()).split()),  # Pids wrap around.
            maps.count(str(recorded)) + maps.count("three_to_one"),
            sys.getrefcount(progress),
        )

    work()
    before = holdings()
    blocks = []
    for _ in range(15):
        work()
        gc.collect()
        clear_caches()
        blocks.append(sys.getallocatedblocks())
    assert holdings() == before
    # The list's own numbers take a block each. A leak would take another each time.
    assert blocks[-1] - blocks[4] < 2 * 10


@pytest.mark.parametrize("enabled", [False, True])
def test_the_collector_stays_as_it_was(recorded, enabled):
    try:
        (gc.enable if enabled else gc.disable)()
        cperf.importPerf(recorded)
        assert gc.isenabled() == enabled
    finally:
        gc.enable()
