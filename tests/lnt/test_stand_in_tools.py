"""Tools that know a binary that cperf can't see."""

import shutil

import pytest

import cperf
import cperf.lnt
from support.scenes import Scene, busy_scene, counts
from support.tools import build, corpus, run, script
from support.writer import Recording

# Other binaries in LNT's recordings are missing, which is worth a warning.
missing_libraries = pytest.mark.filterwarnings("ignore:no names for .* in (ld|libc)")


def canned_objdump(folder, name, knows_segments=True):
    stem = corpus() / "lnt" / name
    return script(
        folder / "canned-objdump",
        f"""for word; do case $word in
            --start-address=*) exec cat {stem}.objdump.${{word#*=}}.out;;
            -t) exec cat {stem}.objdump.out;;
            -p) {f"exec cat {stem}.objdump.p.out" if knows_segments else "exit 1"};;
        esac; done; exit 1""",
    )


def check_fib(result, name):
    assert list(result["functions"]) == ["fib"]
    canned = (corpus() / "lnt" / f"{name}.objdump.0x4006c8.out").read_text().splitlines()[-14:]
    rows = result["functions"]["fib"]["data"]
    assert [f"  {address:x}:{text}" for _, address, text in rows] == canned
    if name == "fib-aarch64":
        share = (
            100 * result["functions"]["fib"]["counters"]["cycles"] / result["counters"]["cycles"]
        )
        assert share == pytest.approx(99.77243187496647, rel=1e-12)


@missing_libraries
@pytest.mark.parametrize("name", ["fib-aarch64", "fib2-aarch64"])
def test_lnts_fib_recordings(tmp_path, name):
    path = corpus() / "lnt" / f"{name}.perf_data"
    check_fib(cperf.lnt.importPerf(path, str(canned_objdump(tmp_path, name)), str(tmp_path)), name)
    nm = script(
        tmp_path / "canned-nm",
        f'case "$*" in *" -D "*) ;; *) cat {path.with_suffix(".nm.out")};; esac',
    )
    objdump = canned_objdump(tmp_path, name, knows_segments=False)
    check_fib(cperf.importPerf(path, nm, objdump, tmp_path), name)


@pytest.mark.parametrize("name", ["segments-dyn", "segments-exec", "segments-shifted"])
def test_lnts_segment_recordings(tmp_path, name):
    path = corpus() / "lnt" / f"{name}.perf_data"
    result = cperf.lnt.importPerf(path, canned_objdump(tmp_path, name), tmp_path)
    assert (
        result["functions"]["correct"]["counters"]["cpu-clock"]
        > 0.98 * result["counters"]["cpu-clock"]
    )


def remote(tmp_path, tool):
    """The real tool, on a machine where `here` is `there`."""
    body = f"""for word; do shift; set -- "$@" "$(echo "$word" | sed s,/here,/there,)"; done
               exec {tool} "$@" < /dev/null"""
    return script(tmp_path / f"remote-{tool}", body)


@pytest.mark.parametrize("tools", [["objdump"], ["nm", "objdump"], ["llvm-objdump"]], ids=" ".join)
def test_remote_tools_give_what_local_ones_do(three_to_one, tmp_path, tools):
    program = shutil.copy(three_to_one, tmp_path / "here")
    path = busy_scene(program).write(tmp_path / "perf.data")
    expected = cperf.importPerf(path, objdump=tools[-1])
    program.rename(tmp_path / "there")
    named = {tool.removeprefix("llvm-"): remote(tmp_path, tool) for tool in tools}
    assert cperf.importPerf(path, **named) == expected


def test_a_stripped_remote_library_gives_its_exports(tmp_path):
    library = build(tmp_path / "here", "three_to_one.c", "-shared", "-fPIC")
    path = Scene(library).hit("heavy").write(tmp_path / "perf.data")
    run("strip", library, "-o", tmp_path / "there")
    library.unlink()
    assert counts(cperf.load(path, objdump=remote(tmp_path, "objdump")).functions) == {"heavy": 1}


def test_no_symbols_means_a_missing_binary(tmp_path):
    path = Recording().mmap(4096, 4096, "/no/such/app").sample(4100).write(tmp_path / "perf.data")
    with pytest.warns(cperf.ProfileWarning, match="/no/such/app is missing"):
        assert cperf.lnt.importPerf(path, shutil.which("objdump"))["functions"] == {}
