"""Filling perf's build-id cache, which perf leaves alone when it is given --buildid-mmap.

The cache is what lets a recording keep its names once its binaries are rebuilt.
"""

from __future__ import annotations

import os
import tempfile
import warnings
from contextlib import suppress

from cperf.errors import Error
from cperf.reading.perf_options import run_quietly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf.model.parts import Binary
    from cperf.model.profile import Profile
    from cperf.reading.loading import Loader


def load_quietly(loader: Loader, recording: str) -> Profile | None:
    """Warnings and errors are for whoever reads the recording later."""
    with suppress(Error), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return loader.load(recording)
    return None


def cache_binaries(perf: list[str], profile: Profile, tried: set[str | None]) -> None:
    """Add the sampled binaries that are missing, but for the build ids already `tried`.

    Like perf, it goes on without those that can't be added.
    """
    binaries = [binary for binary in profile.binaries if binary.build_id not in tried]
    tried.update(binary.build_id for binary in binaries)
    if not _missing(binaries):
        return
    with suppress(OSError), tempfile.TemporaryDirectory(prefix="cperf-") as scratch:
        if "[kernel.kallsyms]" in _missing(binaries):
            # Only a recording puts the kernel's symbols there.
            options = ["--no-bpf-event", "--buildid-all", "-e", "dummy:u"]
            run_quietly([*perf, "record", *options, "-o", f"{scratch}/data", "--", "true"])
        for namespace in [[], *(["--target-ns", str(pid)] for pid in _containers(profile))]:
            if files := [_without_comma(p, scratch) for p in _missing(binaries) if p[:1] == "/"]:
                run_quietly([*perf, "buildid-cache", *namespace, "--add", ",".join(files)])


def _missing(binaries: list[Binary]) -> list[str]:
    cache = os.environ.get("PERF_BUILDID_DIR") or os.path.expanduser("~/.debug")
    return [
        binary.path
        for binary in binaries
        if (digits := binary.build_id)
        and not os.path.exists(f"{cache}/.build-id/{digits[:2]}/{digits[2:]}")
    ]


def _containers(profile: Profile) -> list[int]:
    """One living process for each mount namespace that was sampled, other than ours."""
    pids = {}
    for pid in {thread.pid for thread in profile.threads}:
        with suppress(OSError):
            pids[os.readlink(f"/proc/{pid}/ns/mnt")] = pid
    with suppress(OSError):
        pids.pop(os.readlink("/proc/self/ns/mnt"), None)
    return list(pids.values())


def _without_comma(path: str, scratch: str) -> str:
    """perf splits its list of files at commas, but follows links."""
    if "," not in path:
        return path
    link = os.path.join(scratch, os.urandom(6).hex())
    os.symlink(path, link)
    return link
