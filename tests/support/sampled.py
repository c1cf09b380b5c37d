"""Setting the scene for a test of names: binaries, tools, and samples just where it wants them."""

import shutil
from pathlib import Path

import pytest

import cperf
from support import binutils
from support.tools import PROGRAMS, build, need, script
from support.writer import Recording

BASE = 0x10000000
THREE_TO_ONE = {"heavy": 3, "light": 1}


def sampled(binary, places=THREE_TO_ONE, *, names=None, arch=None, base=BASE, **mapping):
    """`places` is {symbol or address: samples}. Symbols are those of `names`, or of the binary."""
    needs_symbols = any(isinstance(place, str) for place in places)
    symbols = binutils.symbols(names or binary) if needs_symbols else {}
    recording = Recording(arch=arch).map_binary(binary, base=base, **mapping)
    for place, count in places.items():
        recording.sample(base + (symbols[place] if isinstance(place, str) else place), count=count)
    return recording


def spy(path, program, log):
    """A stand-in for a tool, which notes its name and arguments in `log`, a line for each run."""
    return script(path, f'echo "{path.name} $*" >> "{log}"\nexec "{need(program)}" "$@"')


def blind(path, program):
    """A tool that can't see its standard input, as one on another machine can't."""
    return script(path, f'exec "{need(program)}" "$@" < /dev/null')


def only_on_path(folder, monkeypatch, *programs):
    """Leave just these programs on PATH."""
    folder.mkdir()
    for program in programs:
        (folder / program).symlink_to(need(program))
    monkeypatch.setenv("PATH", str(folder))
    return folder


def build_text(output, text, *arguments, suffix=".c", **how):
    """Compile a few lines that a test spells out. They may include spin.h."""
    source = output.with_name(output.name + suffix)
    source.write_text(text)
    return build(output, source, f"-I{PROGRAMS}", *arguments, **how)


def build_impostor(output, *arguments):
    """three_to_one.c under other names, as a rebuild might leave it."""
    return build(output, "three_to_one.c", "-Dheavy=wrong", "-Dlight=worse", *arguments)


def copy_to(target, source):
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


def under(root, path):
    return root / Path(path).relative_to("/")


def id_path(folder, binary, leaf=""):
    """Where a folder's .build-id tree has a binary."""
    build_id = binutils.build_id(binary)
    return folder / ".build-id" / build_id[:2] / (build_id[2:] + leaf)


def load_with_warning(recording, match, **options):
    """The profile, which must come with exactly one warning."""
    with pytest.warns(cperf.ProfileWarning, match=match) as caught:
        profile = cperf.load(recording, **options)
    assert len(caught) == 1, [str(warning.message) for warning in caught]
    return profile
