"""Fetching by build id, from a real debuginfod on this machine."""

import http.client
import os
import re
import socket
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

import cperf
from cperf.base.text import with_flags
from support import binutils
from support.chains import CHAIN, chains
from support.checks import counts
from support.command import cperf_command, started
from support.native import wait_until
from support.sampled import build_text, copy_to, load_with_warning, sampled
from support.tools import PROGRAMS, build, need, run

# Most releases of debuginfod have no option to listen on one address.
ON_LOOPBACK = """
#include <arpa/inet.h>
#include <sys/syscall.h>
#include <unistd.h>
int bind(int fd, const struct sockaddr *address, socklen_t size) {
    if (address->sa_family == AF_INET)
        inet_pton(AF_INET, "127.0.0.1", &((struct sockaddr_in *)address)->sin_addr);
    if (address->sa_family == AF_INET6)
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &((struct sockaddr_in6 *)address)->sin6_addr);
    return syscall(SYS_bind, fd, address, size);
}
"""


def listening_socket():
    return socket.create_server(("127.0.0.1", 0))


def status_of(port, path):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    with closing(connection), suppress(OSError):
        connection.request("GET", path)
        return connection.getresponse().status
    return None


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder as a build server has it: a stripped program, its debug files and its source."""
    folder = tmp_path_factory.mktemp("built")
    source = copy_to(folder / "inlined.c", PROGRAMS / "inlined.c")
    programs = [
        build(folder / name, source, "-gdwarf-4", level)
        for name, level in (("program", "-O2"), ("other", "-O1"))
    ]
    run("dwz", "-m", folder / "common.debug", "-M", "/where/it/was/common.debug", *programs)
    run("objcopy", "--only-keep-debug", folder / "program", folder / "program.debug")
    run("strip", folder / "program")
    # The server finds the source of a program that dwz has touched only if it happens to scan the
    # common file first.
    build(folder / "plain", source, "-gdwarf-4", "-O3")
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory, built):
    folder = tmp_path_factory.mktemp("server")
    library = build_text(folder / "loopback.so", ON_LOOPBACK, "-shared", "-fPIC")
    environment = {"LD_PRELOAD": str(library), "HOME": str(folder), "PATH": os.environ["PATH"]}
    with listening_socket() as free:
        port = free.getsockname()[1]
    command = need("debuginfod"), f"--port={port}", "--database=:memory:", "--scan-file-dir", built
    wanted = [
        f"/buildid/{binutils.build_id(built / 'program')}/{kind}"
        for kind in ("executable", "debuginfo")
    ]
    wanted.append(f"/buildid/{binutils.build_id(built / 'common.debug')}/debuginfo")
    wanted.append(f"/buildid/{binutils.build_id(built / 'plain')}/source{built}/inlined.c")
    with started(*command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        wait_until(lambda: all(status_of(port, path) == 200 for path in wanted))
        tables = (table.read_text() for table in Path("/proc/net").glob("tcp*"))
        addresses = re.findall(rf" (\w+):{port:04X} 0+:0000 0A ", "".join(tables))
        assert {address[-8:] for address in addresses} in ({"0100007F"}, {"7F000001"})
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(autouse=True)
def client(tmp_path, monkeypatch, server):
    monkeypatch.setenv("DEBUGINFOD_URLS", server)
    monkeypatch.setenv("DEBUGINFOD_CACHE_PATH", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def recorded(folder, built, **how):
    """A run of the program at folder/program, where there is no file."""
    recording = sampled(
        built / "program",
        {"main": 4},
        names=built / "program.debug",
        path=folder / "program",
        **how,
    )
    return recording.write(folder / "perf.data")


def test_nothing_is_fetched_unasked(tmp_path, built):
    load_with_warning(recorded(tmp_path, built), "is missing.*; or pass debuginfod=True")
    copy_to(tmp_path / "program", built / "program")
    (binary,) = cperf.load(tmp_path / "perf.data").binaries
    assert "is stripped" in binary.problem
    assert "debug_dirs; or pass debuginfod=True" in binary.problem
    assert "--debug-dirs; or pass --debuginfod" in with_flags(binary.problem)
    (tmp_path / "program").unlink()
    shown = cperf_command("annotate", "-i", tmp_path / "perf.data", "[unknown]")
    for text in shown.stdout, shown.stderr:
        assert "; or pass --debuginfod," in text
    assert not (tmp_path / "cache").exists()


def test_no_hint_where_it_would_not_help(tmp_path, built, monkeypatch):
    without_id = load_with_warning(recorded(tmp_path, built, with_id=False), "is missing")
    assert "debuginfod" not in without_id.binaries[0].problem.replace(str(tmp_path), "")
    monkeypatch.delenv("DEBUGINFOD_URLS")
    without_server = load_with_warning(recorded(tmp_path, built), "is missing")
    assert "debuginfod" not in without_server.binaries[0].problem.replace(str(tmp_path), "")
    with pytest.raises(cperf.UsageError, match="set DEBUGINFOD_URLS"):
        cperf.load(tmp_path / "perf.data", debuginfod=True)


@pytest.mark.parametrize("has_binary", [False, True])
def test_names_code_and_lines(tmp_path, built, has_binary):
    if has_binary:
        copy_to(tmp_path / "program", built / "program")
    profile = cperf.load(recorded(tmp_path, built), debuginfod=True)
    assert counts(profile) == {"main": 4}
    assert CHAIN in chains(profile.function("main"))
    fetched = {path.name for path in (tmp_path / "cache").glob("*/*")}
    assert ("executable" in fetched) != has_binary


def test_what_a_server_sends_is_checked(tmp_path, built):
    path = recorded(tmp_path, built)
    cperf.load(path, debuginfod=True)
    (cached,) = (tmp_path / "cache").glob("*/executable")
    cached.unlink()
    build(cached, "three_to_one.c")
    assert counts(load_with_warning(path, "is missing", debuginfod=True)) == {"[unknown]": 4}


def test_server_that_is_down(tmp_path, built, monkeypatch):
    copy_to(tmp_path / "program", built / "program")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{closed.getsockname()[1]}")
        load_with_warning(recorded(tmp_path, built), "fetch .*Connection refused", debuginfod=True)


@pytest.fixture
def silent_server(monkeypatch):
    with listening_socket() as silent:
        monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{silent.getsockname()[1]}")
        yield


def test_time_limit(tmp_path, built, monkeypatch, silent_server):
    monkeypatch.setenv("DEBUGINFOD_MAXTIME", "1")
    load_with_warning(recorded(tmp_path, built), "is missing.*took too long", debuginfod=True)


def test_progress_is_shown_and_can_stop_a_fetch(tmp_path, built, silent_server):
    def progress(stage, done, total):
        if stage == "fetching from debuginfod":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cperf.load(recorded(tmp_path, built), debuginfod=True, progress=progress)


def test_source_text(tmp_path, built):
    recording = sampled(built / "plain", {"main": 4}, path=tmp_path / "program")
    path = recording.write(tmp_path / "perf.data")
    os.utime(path, (time.time() - 3600,) * 2)  # so the source on this machine is too new
    result = cperf_command("annotate", "-i", path, "main", "--source", "--debuginfod")
    assert "/* in step */" in result.stdout
    assert result.stderr == ""
    assert list((tmp_path / "cache").glob("*/source*inlined.c"))


def test_library_that_was_built_without_a_client(tmp_path, built):
    text = "#include <errno.h>\nvoid *debuginfod_begin(void) { errno = ENOSYS; return 0; }\n"
    for name in "end", "find_executable", "find_debuginfo", "find_source", "set_progressfn":
        text += f"void debuginfod_{name}(void) {{}}\n"
    build_text(tmp_path / "libdebuginfod.so.1", text, "-shared", "-fPIC")
    environment = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path)}
    result = cperf_command("report", recorded(tmp_path, built), "--debuginfod", env=environment)
    assert "built without a client" in result.stderr
