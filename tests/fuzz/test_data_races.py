"""The extension under ThreadSanitizer, on inputs large enough that every stage uses threads."""

import os
import shutil
import subprocess
import sys

import pytest

from support import binutils, seeds
from support import writer as w
from support.native import PATIENCE, made
from support.sampled import BASE, sampled
from support.tools import REPOSITORY, build, run

FUNCTIONS = 2000
HOT_FUNCTIONS = 40

READ_ONE = """
import sys, cperf
profile = cperf.load(sys.argv[1], stacks=True)
print(profile.samples, len(profile.functions), len(profile.stacks))
profile.save(sys.argv[2])
print(cperf.importPerf(sys.argv[1]))
print(cperf.samples(sys.argv[1], stacks=True, binary="*").table("time", "binary"))
"""


@pytest.fixture(scope="module")
def sanitized_python(tmp_path_factory):
    """Runs Python on a copy of the package that has the sanitized extension."""
    folder = tmp_path_factory.mktemp("package")
    only_python = shutil.ignore_patterns("*.so", "core", "binding")
    shutil.copytree(REPOSITORY / "cperf", folder / "cperf", ignore=only_python)
    shutil.copy(made("threads/_core.so"), folder / "cperf")
    # The tools must not inherit the sanitizer.
    (folder / "sitecustomize.py").write_text("import os; del os.environ['LD_PRELOAD']")
    runtime = run("gcc", "-print-file-name=libtsan.so").strip()
    command = ["env", f"LD_PRELOAD={runtime}", f"PYTHONPATH={folder}", sys.executable]
    # Older sanitizers can't start where the kernel randomizes addresses more than they expect.
    if subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode == 0:
        command = ["setarch", "-R", *command]

    def python(*arguments):
        # The sanitizer sees the GIL, but not the locks that stand in for it.
        environment = {**os.environ, "TSAN_OPTIONS": "halt_on_error=1", "PYTHON_GIL": "1"}
        return run(*command, *arguments, cwd=folder, env=environment, timeout=PATIENCE)

    assert python("-c", "import cperf._core as c; print(c.__file__)").startswith(str(folder))
    return python


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """Each has many functions with C++ names, and the first few of those are long."""
    folder = tmp_path_factory.mktemp("libraries")
    paths = []
    for letter in "ab":
        lines = []
        for number in range(FUNCTIONS):
            name = f"_Z5{letter}{number:04}v"
            lines += [f".globl {name}", f".type {name},@function", f"{name}:"]
            lines += ["nop"] * (500 if number < HOT_FUNCTIONS else 1) + [f".size {name},.-{name}"]
        (folder / f"{letter}.s").write_text("\n".join(lines) + "\n")
        paths.append(build(folder / f"{letter}.so", folder / f"{letter}.s", "-shared", "-nostdlib"))
    return paths


def test_one_large_recording(tmp_path, sanitized_python, libraries):
    recording = w.Recording(w.Event(sample_type=w.Event().sample_type | w.CALLCHAIN))
    hot = []
    for base, library in zip([BASE, 2 * BASE], libraries, strict=True):
        recording.map_binary(library, base=base)
        symbols = binutils.symbols(library)
        addresses = sorted(base + symbols[name] for name in symbols if name.startswith("_Z"))
        hot += addresses[:HOT_FUNCTIONS]
        for address in addresses:
            recording.sample(address, chain=[w.CHAIN_USER, address, hot[0] + 1])
    first = len(recording.records)
    for address in hot:
        recording.sample(address, chain=[w.CHAIN_USER, address, hot[1] + 1])
    recording.records += recording.records[first:] * 2000
    path = recording.write(tmp_path / "perf.data")
    assert path.stat().st_size > 10 << 20

    expected = run(sys.executable, "-c", READ_ONE, path, tmp_path / "plain.json")
    assert sanitized_python("-c", READ_ONE, path, tmp_path / "sanitized.json") == expected
    assert (tmp_path / "sanitized.json").read_bytes() == (tmp_path / "plain.json").read_bytes()


def test_workers_unwind_through_the_same_files(tmp_path, sanitized_python, libraries):
    recording = w.Recording(w.with_dumps(9, 4096), arch="x86_64")
    for base, library in zip([BASE, 2 * BASE], libraries, strict=True):
        recording.map_binary(library, base=base)
    first = len(recording.records)
    for base, library in zip([BASE, 2 * BASE], libraries, strict=True):
        start = base + binutils.symbols(library)[f"_Z5{library.stem}0000v"]
        seeds.add_dumps(recording, start, start + 600)
    recording.records += recording.records[first:] * 600
    path = recording.write(tmp_path / "perf.data")
    expected = run(sys.executable, "-c", READ_ONE, path, tmp_path / "plain.json")
    assert sanitized_python("-c", READ_ONE, path, tmp_path / "sanitized.json") == expected


@pytest.mark.parametrize("output_format", ["lnt", "json"])
def test_many_recordings_that_share_binaries(
    tmp_path, sanitized_python, libraries, three_to_one, output_format
):
    for number in range(4):
        sampled(three_to_one).write(tmp_path / f"small-{number}.data")
        for library in libraries:
            places = {f"_Z5{library.stem}{number:04}v": 1}
            sampled(library, places).write(tmp_path / f"{library.stem}-{number}.data")
    export = ["-m", "cperf", "export", *tmp_path.glob("*.data"), "-f", output_format, "-o"]
    run(sys.executable, *export, f"{tmp_path}/plain/")
    sanitized_python(*export, f"{tmp_path}/sanitized/")
    plain, sanitized = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        for name in ("plain", "sanitized")
    )
    assert len(plain) == 12
    assert sanitized == plain
