"""Running the programs that tests need, and skipping where one is absent."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
PROGRAMS = REPOSITORY / "tests" / "programs"


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def corpus():
    folder = REPOSITORY.parent / "shared" / "corpus"
    return folder if folder.is_dir() else pytest.skip("../shared/corpus is absent")


def run(program, *arguments, **options):
    """What it prints. It must succeed."""
    result = subprocess.run(
        [need(os.fspath(program)), *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="surrogateescape",
        **options,
    )
    assert result.returncode == 0, f"{program} failed:\n{result.stdout[-2000:]}\n{result.stderr}"
    return result.stdout


def build(output, *arguments, compiler="gcc"):
    """Compile. A bare file name is one in tests/programs."""
    arguments = [PROGRAMS / a if os.path.isfile(PROGRAMS / a) else a for a in map(str, arguments)]
    run(compiler, "-O2", "-g", "-Wl,--build-id", "-o", output, *arguments)
    return Path(output)


def script(path, body):
    """Write a shell script, to stand in for a tool."""
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path
