"""The core gives the same results on other processors, and with another C library."""

import functools
import platform
import subprocess
import sys

import pytest

from support import perf
from support.command import cperf_command
from support.native import PATIENCE, made
from support.reading import manifest
from support.tools import need

# On i386, a structure with 64-bit fields need not be a multiple of 8 bytes. s390x is big-endian.
EMULATORS = {"aarch64": "qemu-aarch64", "i686": "qemu-i386", "s390x": "qemu-s390x"}

pytestmark = [pytest.mark.parametrize("host", ["musl", *EMULATORS])]


@functools.cache
def command_on(host):
    if host == "plain" or host == platform.machine():
        return (made("plain/cperf-standalone"),)
    if host == "musl":
        need("musl-gcc")
        return (made("musl/cperf-standalone"),)
    need(f"{host}-linux-gnu-gcc")
    root = f"/usr/{host}-linux-gnu"
    # Else the loader may pick the host's own 32-bit libc, which is of another build.
    libraries = "-L", root, "-E", f"LD_LIBRARY_PATH={root}/lib"
    return need(EMULATORS[host]), *libraries, made(f"{host}/cperf-standalone")


def output_on(host, *arguments):
    command = [*command_on(host), *arguments]
    return subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE).stdout


@pytest.fixture(scope="module")
def of_python(tmp_path_factory):
    path = tmp_path_factory.mktemp("python") / "perf.data"
    work = "import json; [json.loads(json.dumps(list(range(9999)))) for _ in range(100)]"
    perf.record(path, sys.executable, "-c", work, options=["--no-bpf-event"])
    cperf_command("archive", path, path.parent / "root")  # Another host lacks this one's vdso.
    return path, "--root", path.parent / "root"


def test_names_counts_and_listings(host, of_python):
    """Left to choose, another host would take a cross objdump, which may be of another release."""
    arguments = *of_python, "--objdump", need("objdump")
    expected = output_on("plain", *arguments)
    assert expected.count(b'"data"') > 5
    assert output_on(host, *arguments) == expected


def test_public_recordings(host):
    """Not the compressed ones: the cross compilers come with no libzstd."""
    small = [e for e in manifest() if e["path"].stat().st_size < 200_000 and not e.get("partial")]
    paths = [entry["path"] for entry in small if "zstd" not in entry["traits"]]
    assert len(paths) > 10
    for path in paths:
        assert output_on(host, path, "--dump") == output_on("plain", path, "--dump"), path
