import os
import resource
import select
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import cperf
from support import perf
from support.command import CPERF, STOP_SIGNALS, cperf_command, error_of, started
from support.native import state_of, wait_until
from support.tools import build, need, run, script


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    need("perf")
    monkeypatch.chdir(tmp_path)


def test_the_function_returns_what_perf_recorded(three_to_one):
    profile = cperf.record(
        [three_to_one, "40"],
        events=["cpu-clock:u"],
        frequency=1000,
        stacks=True,
        output="kept.data",
    )
    assert (profile.samples, profile.period) == perf.totals("kept.data")
    assert profile.period["cpu-clock:u"] == profile.samples["cpu-clock:u"] * 1_000_000
    assert profile.functions[0].name == profile.stacks[0].functions[-1].name == "heavy"


def test_no_shell_runs_and_nothing_is_left(three_to_one):
    profile = cperf.record(f"{three_to_one} 40 > made", events="cpu-clock:u")
    assert profile.function("heavy").instructions[0].text
    assert os.listdir() == []


def test_runs_are_numbered_and_options_go_to_perf(three_to_one):
    cperf_command(
        "record", "-r", "2", "-e", "task-clock:u", "-o", "a.data", "--", three_to_one, "9", "-o"
    )
    assert sorted(os.listdir()) == ["a.data.1", "a.data.2"]
    assert cperf.load("a.data.2").events == ["task-clock:u"]


def test_an_earlier_recording_is_not_lost(tmp_path):
    (tmp_path / "perf.data").write_text("earlier")
    assert "false failed with exit status 1" in error_of("record", "false")
    assert (tmp_path / "perf.data").read_text() == "earlier"
    cperf_command("record", "true")
    assert (tmp_path / "perf.data.old").read_text() == "earlier"
    assert sorted(os.listdir()) == ["perf.data", "perf.data.failed", "perf.data.old"]


def test_failures_come_with_their_cure(tmp_path):
    script(tmp_path / "app", "true")
    assert "did you mean ./app" in error_of("record", "--", "app")
    assert "put `env` before it" in error_of("record", "A=1", "true")
    assert "no-such-event" in error_of("record", "-e", "no-such-event", "--", "true")
    assert "linux-perf" in error_of("record", "./app", env={**os.environ, "PATH": str(tmp_path)})
    script(
        tmp_path / "perf",
        'case "$*" in *--dry-run*) exit 0;; *--quiet*) exit 255;; esac\n'
        "echo 'Consider adjusting /proc/sys/kernel/perf_event_paranoid' >&2; exit 255",
    )
    message = error_of("record", "./app", env={**os.environ, "PATH": str(tmp_path)})
    assert "sysctl kernel.perf_event_paranoid" in message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-e cpu-clock", "give the command to record after --"),
        ("-g ./absent", "cannot run ./absent"),
        ("-g stray -- true", "give the command to record after --"),
        ("-r 2 -p 1", "-r needs a command"),
        ("-p 2147483000", "perf record failed"),
    ],
)
def test_what_cannot_be_recorded_leaves_nothing(arguments, message):
    assert message in cperf_command("record", *arguments.split(), status=2).stderr
    assert os.listdir() == []


@pytest.fixture
def app(tmp_path, three_to_one):
    """It works for a while, makes the file `started`, and waits."""
    return script(tmp_path / "app", f"{three_to_one} 20; touch started; exec sleep 600")


def hottest(path="perf.data"):
    functions = cperf.load(path).functions
    return next(each.name for each in functions if each.binary.name == "three_to_one")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", STOP_SIGNALS)
def test_a_signal_keeps_the_recording(app, number, send):
    with started(*CPERF, "record", "-e", "cpu-clock:u", "--", app) as process:
        wait_until(Path("started").exists)
        send(process.pid, number)
        assert process.wait() == (130 if number == signal.SIGINT else -number)
    assert sorted(os.listdir()) == ["app", "perf.data", "started"]
    assert hottest() == "heavy"


def test_a_signal_spoils_no_series(app):
    with started(*CPERF, "record", "-r", "2", "--", app) as process:
        wait_until(Path("started").exists)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert sorted(os.listdir()) == ["app", "perf.data.1.failed", "started"]


@pytest.mark.parametrize(("output", "kept"), [("kept.data", ["kept.data"]), (None, [])])
def test_the_function_tidies_up_before_a_signal_takes_effect(app, monkeypatch, output, kept):
    monkeypatch.setenv("TMPDIR", os.getcwd())
    code = f"import cperf; cperf.record('./app', events='cpu-clock:u', output={output!r})"
    with started(sys.executable, "-c", code) as process:
        wait_until(Path("started").exists)
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert sorted(os.listdir()) == ["app", *kept, "started"]
    assert all(hottest(path) == "heavy" for path in kept)


@pytest.mark.parametrize(
    ("number", "body"),
    [
        (signal.SIGHUP, "sleep 600 & echo $! > pid; touch started; wait"),
        (signal.SIGKILL, "echo $PPID > pid; touch started; exec sleep 600"),
    ],
)
def test_nothing_runs_on_and_the_recording_is_in_sight(tmp_path, number, body):
    with started(*CPERF, "record", "--", script(tmp_path / "app", body)) as process:
        wait_until(Path("started").exists)
        process.send_signal(number)
        process.wait()
        wait_until(lambda: state_of(int(Path("pid").read_text())) in (None, "Z"))
    (path,) = Path().rglob("perf.data")
    assert not str(path).startswith(".")
    assert not cperf.load(path).partial


@pytest.mark.parametrize("options", ["-p {}", "-gp{}", "--tid={}", "-p {} -- sleep 600"])
def test_attaching_ends_with_the_target(three_to_one, options):
    """perf says when its events are on, so the target is sure to be sampled."""
    for name in "control", "reply", "go":
        os.mkfifo(name)
    with started("sh", "-c", f"read go < go; exec {three_to_one} 40") as target:
        words = ["-e", "cpu-clock:u", "--control=fifo:control,reply"]
        with started(*CPERF, "record", *words, *options.format(target.pid).split()) as process:
            with open("control", "r+b", 0) as control, open("reply", "r+b", 0) as reply:
                control.write(b"ping\n")
                wait_until(lambda: select.select([reply], [], [], 0)[0])
            Path("go").write_text("\n")
            target.wait()
            assert process.wait() == 0
    assert hottest() == "heavy"


def test_a_full_disk_is_not_the_commands_fault(tmp_path, three_to_one):
    if subprocess.run([need("unshare"), "-rm", "true"], capture_output=True).returncode:
        pytest.skip("a small disk needs a mount namespace")
    os.mkdir("small")
    shell = 'mount -t tmpfs -o size=64k none small; "$@" 2> said; echo $?; cp -r small copy'
    words = ["-e", "cpu-clock:u", "-m", "4", "-o", "small/a", "--", three_to_one, 10**6]
    mine = [] if os.geteuid() == 0 else ["-r"]
    assert run("unshare", *mine, "-m", "sh", "-c", shell, "sh", *CPERF, "record", *words) == "2\n"
    (said,) = Path("said").read_text().splitlines()
    assert "No space left" in said
    assert "small/a.failed, which --partial reads" in said
    assert "three_to_one" not in said
    assert os.listdir("copy") == ["a.failed"]
    with pytest.warns(cperf.ProfileWarning, match="unfinished"):
        assert sum(cperf.load("copy/a.failed", partial=True).samples.values()) > 100


def test_nor_is_a_limit_on_file_size_or_a_killed_perf(three_to_one):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    assert "ulimit -f" in error_of("record", "-g", "--", three_to_one, 200, preexec_fn=limit)
    assert "perf was killed by signal 9" in error_of("record", "sh", "-c", "kill -9 $PPID")
    assert "sh was killed by signal 9" in error_of("record", "sh", "-c", "kill -9 $$")


def test_the_defaults_tell_files_apart_and_skip_bpf():
    cperf_command("record", "true")
    attributes = run("perf", "evlist", "-v", "-i", "perf.data")
    assert "build_id: 1" in attributes
    assert "use_clockid: 1" in attributes
    assert "bpf_event" not in attributes


def test_a_perf_or_kernel_without_build_ids_in_maps_will_do(tmp_path):
    old = 'case "$*" in version) echo 5.4; exit;; *--buildid-mmap*) exit 129;; esac'
    script(tmp_path / "perf", f'{old}; exec {need("perf")} "$@"')
    cperf_command("record", "true", env={**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert "use_clockid: 1" in run("perf", "evlist", "-v", "-i", "perf.data")


@pytest.mark.parametrize("folder", ["plain", "with,comma"])
def test_names_outlast_the_binary(tmp_path, monkeypatch, three_to_one, folder):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "cache"))
    os.mkdir(folder)
    cperf_command("record", "-e", "cpu-clock:u", "--", shutil.copy(three_to_one, folder), 20)
    shutil.rmtree(folder)
    assert hottest() == "heavy"


def test_the_kernel_and_the_vdso_have_names(tmp_path, monkeypatch):
    monkeypatch.setenv("PERF_BUILDID_DIR", str(tmp_path / "cache"))
    Path("clock.c").write_text("""
        #include <time.h>
        #include <unistd.h>
        int main(void) { struct timespec t;
            for (int i = 0; i < 500000; i++) { clock_gettime(CLOCK_MONOTONIC, &t); getppid(); } }
    """)
    cperf_command(
        "record", "-e", "cpu-clock", "--", build(tmp_path / "clock", tmp_path / "clock.c")
    )
    problems = {binary.name: binary.problem for binary in cperf.load("perf.data").binaries}
    if "[kernel]" not in problems:
        pytest.skip("perf may not sample the kernel")
    assert problems["[kernel]"] is problems["[vdso]"] is None
    assert list(Path("cache").rglob("kallsyms"))


@pytest.mark.parametrize("words", ["--stacks=dwarf", "--stacks dwarf", "--stacks dwarf -N --"])
def test_dwarf_stacks_get_the_largest_dumps(words):
    cperf_command("record", *words.split(), "test", "--stacks", "!=", "dwarf")
    attributes = run("perf", "evlist", "-v", "-i", "perf.data")
    assert "sample_stack_user: 65528" in attributes
    assert "sample_freq }: 999" in attributes


def test_the_function_finds_callers_without_frame_pointers(tmp_path):
    program = build(tmp_path / "app", "three_to_one.c", "-fomit-frame-pointer")
    profile = cperf.record([program, "40"], events="cpu-clock:u", stacks="dwarf", frequency=500)
    assert profile.period["cpu-clock:u"] == profile.samples["cpu-clock:u"] * 2_000_000
    assert [function.name for function in profile.stacks[0].functions[-2:]] == ["main", "heavy"]
    with pytest.raises(cperf.UsageError, match='or "dwarf"'):
        cperf.record([program], stacks="lbr")


def test_the_command_needs_no_dashes():
    cperf_command("record", "-g", "-e", "cpu-clock:u", "touch", "-a", "made")
    assert sorted(os.listdir()) == ["made", "perf.data"]


def test_dwarf_stacks_say_their_rate_unless_one_is_chosen():
    assert "999 Hz" in cperf_command("record", "--stacks=dwarf", "true").stderr
    assert "Hz" not in cperf_command("record", "--stacks=dwarf", "-F", 500, "true").stderr


def test_a_clock_in_place_of_cycles_is_said(three_to_one):
    said = cperf_command("record", "-e", "cycles:u", three_to_one, 9).stderr
    recorded = run("perf", "evlist", "-i", "perf.data")
    assert ("can't count cycles" in said) == ("cycles" not in recorded)
