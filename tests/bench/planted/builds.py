"""Building a program from Debian's copy of its libraries, with edits, and recording it."""

import hashlib
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from bench.workloads import FOLDER
from support.tools import run

RUNS = 5
_OURS = Path(__file__).with_name("programs")
_INCLUDE, _REGISTRY = Path("/usr/include"), Path("/usr/share/cargo/registry")
_CRATES = {"adler": "src/lib.rs", "base64": "src/lib.rs", "fnv": "lib.rs", "itoa": "src/lib.rs"}
PACKAGES = "libeigen3-dev libstb-dev libxxhash-dev rapidjson-dev " + " ".join(
    f"librust-{c}-dev" for c in _CRATES
)
#: For each program, the files that it is compiled from, and the headers that it gets a copy of.
_SOURCES = {
    "images": (["images.c"], ["stb"]),
    "hashes": (["hashes.c", "xxhash.c"], ["xxhash.h"]),
    "json": (["json.cpp"], ["rapidjson"]),
    "algorithms": (["algorithms.cpp"], ["c++/*/bits/stl_numeric.h", "c++/*/bits/stl_algobase.h"]),
    "matrices": (["matrices.cpp"], ["eigen3/Eigen"]),
    "crates": (["crates.rs"], []),
}


@dataclass(frozen=True)
class Build:
    program: str
    command: str
    edits: tuple[tuple[str, str, str], ...] = ()  #: A file, a text in it, and its replacement.

    def edit(self, file, old, new):
        return replace(self, edits=(*self.edits, (file, old, new)))

    def flags(self, more):
        return replace(self, command=f"{self.command} {more}")

    @property
    def folder(self):
        digest = hashlib.sha256(repr(self).encode()).hexdigest()[:10]
        return FOLDER / "planted" / f"{self.program}-{digest}"

    def make(self):
        """The executable, which is built once."""
        program = self.folder / self.program
        if not program.exists():
            self._copy_sources()
            for file, old, new in self.edits:
                text = (self.folder / file).read_text()
                assert old in text, f"this version of {file} has no {old!r}"
                (self.folder / file).write_text(text.replace(old, new))
            self._compile(self.command.split())
        return program

    def _copy_sources(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "bits").mkdir(parents=True)
        ours, headers = _SOURCES[self.program]
        for name in ours:
            shutil.copy(_OURS / name, self.folder)
        for header in headers:
            found = next(_INCLUDE.glob(header), None)
            assert found, f"install {PACKAGES}"
            run("cp", "-r", found, self.folder / ("bits" if "bits" in header else ""))
        for crate in _CRATES if self.program == "crates" else ():
            shutil.copytree(max(_REGISTRY.glob(f"{crate}-[0-9]*")), self.folder / crate)

    def _compile(self, command):
        libraries = ["-I.", "-lm"]
        if self.program == "crates":
            command += ["--edition=2018", "--cap-lints=allow"]
            for crate, root in _CRATES.items():
                options = "--crate-type=rlib", f"--crate-name={crate}", '--cfg=feature="std"'
                edition = [word for word in command if crate != "fnv" or "edition" not in word]
                run(*edition, *options, f"{crate}/{root}", cwd=self.folder)
            libraries = [f"--extern={crate}=lib{crate}.rlib" for crate in _CRATES]
        run(*command, *_SOURCES[self.program][0], *libraries, "-o", self.program, cwd=self.folder)


def recordings(base, new):
    """The files of both sides. The builds take turns."""
    folder = FOLDER / "planted" / "runs" / f"{base.folder.name}-{new.folder.name}"
    sides = [[folder / f"{side}.{n}" for n in range(RUNS)] for side in ("base", "new")]
    folder.mkdir(parents=True, exist_ok=True)
    for paths in zip(*sides, strict=True):
        for build, path in zip((base, new), paths, strict=True):
            if not path.exists():
                options = "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", "10000"
                run("perf", "record", *options, "-o", folder / "unfinished", build.make())
                (folder / "unfinished").rename(path)
    return sides
