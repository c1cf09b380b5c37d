import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Compiles mix.c with some flags, and gives the program."""
    if not (shutil.which("perf") and shutil.which("gcc")):
        pytest.skip("needs perf and gcc")

    def build(*flags):
        program = tmp_path_factory.mktemp("build") / "mix"
        source = Path(__file__).with_name("mix.c")
        subprocess.run(["gcc", "-g", *flags, source, "-o", program], check=True)
        return program

    return build
