"""Of a large symbol table, cperf reads what bears on the samples, and nm names only that."""

import os
import random
import resource
import signal

import pytest

import cperf
from support import binutils
from support import writer as w
from support.assembled import FILLER, assemble, function, imported, periods
from support.native import PATIENCE, standalone, state_of, wait_until
from support.sampled import BASE, sampled
from support.tools import need, script

MANY = "".join(f".type f{n}, %function\nf{n}: ret\n.size f{n}, 1\n" for n in range(21_000))
PADDING = ".data\n.zero 300000\n"
HOT = {"f0": 3000, "f10000": 3001, "f20999": 3002}


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return assemble(tmp_path_factory.mktemp("large") / "large", MANY)


@pytest.fixture(scope="module")
def data(large):
    return sampled(large, HOT).write(large.with_name("perf.data"))


@pytest.fixture
def nm_on_path(tmp_path, monkeypatch):
    """Takes a script, in which $NM is the real one."""
    real = need("nm")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    return lambda body: script(tmp_path / "bin" / "nm", f"NM={real}\n{body}")


@pytest.fixture
def nothing_left():
    def state():
        with open(f"/proc/self/task/{os.getpid()}/children") as children:
            return os.listdir("/proc/self/fd"), children.read()

    before = state()
    yield
    assert state() == before


def nm_runs(runs):
    return [words for words in runs if words[0].endswith("nm")]


def test_nm_sees_only_the_hot_functions(tmp_path, data, nm_on_path, nothing_left):
    nm_on_path(f'$NM "$@" | tee {tmp_path}/printed')
    functions, runs, _ = imported(data)
    assert periods(functions) == HOT
    assert len(nm_runs(runs)) == 1
    assert sorted((tmp_path / "printed").read_text().split()[2::3]) == sorted(HOT)


def test_the_names_are_those_that_nm_prints(data, nm_on_path):
    nm_on_path('$NM "$@" | sed "s/ f/ g/"')
    assert set(imported(data)[0]) == {"g0", "g10000", "g20999"}


def tangle(seed):
    """Functions, labels, aliases and frames of all sizes, inside and across each other."""
    choose = random.Random(seed).choice
    lines, in_frame = [], False
    for n in range(1500):
        lines += choose([[], [], [f".globl s{n}"], [f".weak s{n}"]])
        lines += choose([[], [f".type s{n}, %function"]])
        size = choose([0, 0, 1, 2, 3, 8, 40] + [2000] * (n % 300 == 0))
        lines += [f"s{n}:", f".size s{n}, {size}"] if choose([True, True, False]) else [f".Ls{n}:"]
        lines = [
            line for line in lines if lines[-1] != f".Ls{n}:" or not f"{line},".count(f" s{n},")
        ]
        if choose([True, False, False, False]):
            lines.append(".cfi_endproc" if in_frame else ".cfi_startproc")
            in_frame = not in_frame
        lines.append(f".fill {choose([0, 1, 1, 2, 5, 300])}, 1, 0x90")
    return "\n".join([*lines, *[".cfi_endproc"] * in_frame, ""])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("count", [10, 3000])
def test_a_few_entries_give_what_the_whole_table_does(tmp_path, seed, count):
    """A named nm lists the whole file."""
    library = assemble(tmp_path / "lib", tangle(seed))
    ((_, start, size),) = binutils.code_segments(library)
    places = random.Random(seed).sample(range(start, start + size), count)
    path = sampled(library, dict.fromkeys(places, 1)).write(tmp_path / "data")
    ours, whole = (
        [(f.name, f.address, f.size, f.samples) for f in cperf.load(path, nm=nm).functions]
        for nm in ("nm", need("nm"))
    )
    assert ours == whole
    assert len(ours) > count / 20


def test_every_function_can_be_found(tmp_path, large):
    symbols = {name: at for name, at in binutils.symbols(large).items() if name[0] == "f"}
    profile = cperf.load(sampled(large, dict.fromkeys(symbols, 1)).write(tmp_path / "data"))
    assert {f.name: (f.address, f.size) for f in profile.functions} == {
        name: (at, 1) for name, at in symbols.items()
    }


def test_a_file_that_is_replaced_after_the_start(tmp_path, large):
    copy = tmp_path / "copy"
    copy.write_bytes(large.read_bytes())
    other = assemble(tmp_path / "other", function("wrong", FILLER * 1400))
    path = sampled(copy, HOT).write(tmp_path / "data")

    def replace(stage, *_):
        if stage == "counting" and other.exists():
            other.replace(copy)

    with pytest.warns(cperf.ProfileWarning, match="no names for 100"):
        assert [f.name for f in cperf.load(path, progress=replace).functions] == ["[unknown]"]


@pytest.mark.parametrize(
    "with_format",
    [
        "echo unknown option >&2; exit 1",
        '$NM "$@" | sed s/f/wrong/ | head -n 1; sleep 0.05; exit 1',
        '$NM "$@" | sed s/f/wrong/; kill -9 $$',
        "exit 0",
        'exec llvm-nm "$@"',
    ],
)
def test_an_nm_that_fails_the_quick_way(data, nm_on_path, with_format, nothing_left):
    if "llvm-nm" in with_format:
        need("llvm-nm")
    nm_on_path(f'case " $* " in *" --target="*) {with_format};; esac; exec $NM "$@"')
    functions, runs, _ = imported(data)
    assert periods(functions) == HOT
    assert ["--target" in str(words) for words in nm_runs(runs)] == [True, False]


@pytest.mark.parametrize("filter", ["sed 's/$/\\r/'", "head -c -1", "dd bs=4099 status=none"])
def test_other_ends_of_lines_and_writes(data, nm_on_path, filter):
    nm_on_path(f'$NM "$@" | {filter}')
    functions, runs, _ = imported(data)
    assert periods(functions) == HOT
    assert len(nm_runs(runs)) == 1


def test_an_nm_that_always_fails(data, nm_on_path, nothing_left):
    nm_on_path('$NM "$@" | head -c 200000; echo no luck >&2; exit 3')
    with pytest.raises(cperf.ToolError, match="exit status 3: no luck"):
        cperf.importPerf(data)
    assert standalone(data, flavour="sanitized").returncode == 2


def test_an_nm_that_prints_faster_than_it_is_read(data, nm_on_path):
    """A hole stands in for the output. With too little memory to read it, the limit must hold."""
    nm_on_path(f"truncate -s 3G /dev/stdout; exec sleep {3 * PATIENCE}")
    limit = resource.RLIMIT_DATA, (512 << 20,) * 2
    result = standalone(data, preexec_fn=lambda: resource.setrlimit(*limit))
    assert b"printed more than the limit of 2048 MiB" in result.stderr


def test_ctrl_c_while_nm_prints(tmp_path, data, nm_on_path, nothing_left):
    note = tmp_path / "pid"
    nm_on_path(f'$NM "$@"; sleep {3 * PATIENCE} & echo $! > {note}; kill -INT {os.getpid()}; wait')
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            cperf.importPerf(data)
    finally:
        signal.signal(signal.SIGINT, handler)
    wait_until(lambda: state_of(int(note.read_text())) in (None, "Z"))


@pytest.mark.parametrize(
    ("start", "option"),
    [(0x10000, "-m64"), (0xFFFF_FFFF_8000_0000, "-m64"), (0xF000_0000, "-m32")],
)
def test_odd_names_and_long_addresses(tmp_path, start, option):
    names = ["a", "two words", "x T 10 20", "ends in t", "dead", "é", "long" * 150_000]
    text = "".join(map(function, names)) + function("no size", sized=False) + PADDING
    options = option, "-static", f"-Wl,-e0,-Ttext-segment={start:#x}"
    program = assemble(tmp_path / "program", text, *options)
    ((offset, address, _),) = binutils.code_segments(program)
    recording = w.Recording().mmap(BASE, 4096, program, offset=offset)
    expected = {}
    for number, name in enumerate([*names, "no size"]):
        recording.sample(BASE + 16 * number)
        expected[name] = list(range(address + 16 * number, address + 16 * number + 16))
    functions, runs, _ = imported(recording.write(tmp_path / "data"))
    assert {name: [row[1] for row in f["data"]] for name, f in functions.items()} == expected
    assert len(nm_runs(runs)) == 1


@pytest.mark.parametrize("strip", [[], ["-s"]])
def test_the_default_version_names_a_function(tmp_path, strip):
    text = function("impl") + ".symver impl, cfree@OLD\n.symver impl, free@@NEW\n" + PADDING
    (tmp_path / "versions").write_text("OLD { cfree; }; NEW { global: free; local: *; };")
    options = "-shared", f"-Wl,--version-script={tmp_path}/versions", *strip
    library = assemble(tmp_path / "lib", text, *options)
    address = binutils.symbols(library, "nm", "-D")["free@@NEW"]
    functions, runs, _ = imported(sampled(library, {address: 1}).write(tmp_path / "data"))
    assert periods(functions) == {"free": 1}
    assert len(nm_runs(runs)) == 1
