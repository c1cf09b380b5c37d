"""The names in a stripped binary's .gnu_debugdata."""

import pytest

import cperf
from support import binutils
from support.checks import assert_objdumps_text, counts, rows_of
from support.embedded import debug_data, strip_leaving, xz
from support.sampled import THREE_TO_ONE, build_impostor, copy_to, id_path, sampled
from support.tools import build, need


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """It exports `light`, which its .gnu_debugdata therefore need not have."""
    path = tmp_path_factory.mktemp("whole") / "whole"
    return build(path, "three_to_one.c", "-Wl,--export-dynamic-symbol=light")


def recorded(folder, whole, section, places=THREE_TO_ONE):
    program = strip_leaving(folder / "program", whole, section)
    return sampled(program, places, names=whole).write(folder / "perf.data")


@pytest.mark.parametrize("names_nm", [False, True])
def test_names_join_the_exports(tmp_path, whole, names_nm):
    path = recorded(tmp_path, whole, xz(debug_data(whole, "heavy")))
    profile = cperf.load(path, nm=need("nm") if names_nm else None)
    assert counts(profile) == THREE_TO_ONE
    assert profile.binaries[0].problem is None
    assert_objdumps_text(rows_of(profile.functions), whole)
    assert set(cperf.importPerf(str(path))["functions"]) == set(THREE_TO_ONE)


def test_a_debug_file_has_the_rest(tmp_path, whole):
    path = recorded(tmp_path, whole, xz(debug_data(whole, "heavy")), {"heavy": 3, "main": 1})
    profile = cperf.load(path)
    assert counts(profile) == {"heavy": 3, f"sub_{binutils.symbols(whole)['main']:x}": 1}
    assert "leave out some functions" in profile.binaries[0].problem
    copy_to(id_path(tmp_path, whole, ".debug"), whole)
    assert counts(cperf.load(path, debug_dirs=tmp_path)) == {"heavy": 3, "main": 1}


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ("cut", "is damaged or cut short"),
        ("flipped", "is damaged or cut short"),
        ("plain", "is damaged or cut short"),
        ("text", "is not an ELF file"),
        ("impostor", "is of another build"),
    ],
)
def test_damage_costs_only_those_names(tmp_path, whole, fault, problem):
    good = xz(debug_data(whole, "heavy"))
    section = {
        "cut": lambda: good[:-20],
        "flipped": lambda: good[:200] + bytes([good[200] ^ 1]) + good[201:],
        "plain": lambda: debug_data(whole, "heavy"),
        "text": lambda: xz(b"heavy"),
        "impostor": lambda: xz(debug_data(build_impostor(tmp_path / "other"), "wrong")),
    }[fault]()
    profile = cperf.load(recorded(tmp_path, whole, section))
    assert counts(profile) == {f"sub_{binutils.symbols(whole)['heavy']:x}": 3, "light": 1}
    assert f"its .gnu_debugdata {problem}" in profile.binaries[0].problem
