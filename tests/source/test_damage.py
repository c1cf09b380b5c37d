"""Damaged debug information, under ASan and UBSan."""

import random

import pytest

from support.native import PATIENCE, made
from support.sampled import build_text
from support.tools import run

TEXT = """namespace { struct Cell { int get(int x) { return x * x / 3; } }; }
int sum(int n) {
    return [=](int s) { for (int i = 0; i < n; i++) s += Cell().get(i); return s; }(1);
}
"""


@pytest.mark.parametrize("command", ["g++ -gdwarf-4", "g++ -gz", "clang++ -gdwarf-5"])
def test_changed_bytes(tmp_path, command):
    compiler, *options = command.split()
    options += ["-shared", "-nostdlib", "-Wl,-z,max-page-size=16,-z,noseparate-code"]
    whole = build_text(tmp_path / "seed", TEXT, *options, suffix=".cpp", compiler=compiler)
    choices = random.Random(command)
    paths = [tmp_path / str(number) for number in range(400)]
    for path in paths:
        data = bytearray(whole.read_bytes())
        for at in choices.sample(range(len(data)), 8):
            data[at] = choices.choice([0, 1, 0x7F, 0x80, 0xFF, data[at] ^ 1])
        path.write_bytes(data)
    assert int(run(made("sanitized/replay-dwarf"), whole, *paths, timeout=PATIENCE)) == 401
