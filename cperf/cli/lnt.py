"""`cperf lnt ARGS...`: LNT's own command line, reading recordings with cperf."""

from __future__ import annotations

import importlib
import importlib.util
import multiprocessing
import os
import signal
import sys
import tempfile

from cperf.errors import ToolError
from cperf.lnt import install


def main(arguments: list[str]) -> int:
    if not importlib.util.find_spec("lnt"):
        raise ToolError("LNT is not installed beside cperf; run `pip install llvm-lnt`")
    install()
    multiprocessing.set_start_method("fork", force=True)  # so that workers have it installed too
    os.register_at_fork(after_in_child=_forget_handlers)
    lnt = importlib.import_module("lnt.lnttool").main
    sys.argv = ["lnt", *arguments]
    if "runtest" not in arguments:
        lnt(arguments, prog_name="cperf lnt")
        return 0
    # The test runner starts `lnt profile upgrade` for each profile, so that must be us too.
    with tempfile.TemporaryDirectory(prefix="cperf-") as folder:
        defaults = {"lnt": _write_launcher(os.path.join(folder, "lnt"))}
        lnt(
            arguments,
            prog_name="cperf lnt",
            default_map={"runtest": dict.fromkeys(("test-suite", "test_suite"), defaults)},
        )
    return 0


def _forget_handlers() -> None:
    """A pool ends its workers with SIGTERM, which they must not turn into an exception."""
    for number in signal.SIGTERM, signal.SIGHUP:
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)


def _write_launcher(path: str) -> str:
    python = sys.executable.replace("\\", "\\\\").replace("'", "\\'")
    with open(path, "wb") as script:
        script.write(
            os.fsencode(
                f"#!/usr/bin/env -S '{python}'\n"
                "import sys\n"
                "from cperf.cli import main\n"
                "sys.exit(main(['lnt', *sys.argv[1:]]))\n"
            )
        )
    os.chmod(path, 0o700)
    return path
