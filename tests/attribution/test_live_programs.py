"""Real recordings of one program, built in many ways."""

import pytest

import cperf
from support import perf
from support.checks import (
    assert_like_perf,
    assert_three_to_one,
    record_and_check,
    record_user,
)
from support.sampled import build_text
from support.tools import PROGRAMS, build, need, run

LAYOUTS = {
    "pie": ["-fPIE", "-pie"],
    "no-pie": ["-fno-PIE", "-no-pie"],
    "static": ["-static"],
    "static-pie": ["-fPIE", "-static-pie"],
}
# gold can't link a static PIE.
LINKS = [
    (a, b) for a in LAYOUTS for b in ("bfd", "gold", "lld") if (a, b) != ("static-pie", "gold")
]


def check_ratio(folder, program, *binaries):
    profile = record_and_check(folder, [program, 40], *(binaries or [program]))
    assert_three_to_one(profile.function("heavy"), profile.function("light"))
    return profile


@pytest.mark.parametrize(("layout", "linker"), LINKS)
def test_layouts_and_linkers(tmp_path, layout, linker):
    need(f"ld.{linker}")
    program = build(tmp_path / "program", "three_to_one.c", *LAYOUTS[layout], f"-fuse-ld={linker}")
    check_ratio(tmp_path, program)


def test_shared_library(tmp_path):
    library = build(tmp_path / "libheavy.so", "one_spinner.c", "-shared", "-fPIC")
    text = """
        #include "spin.h"
        unsigned long heavy(unsigned long);
        SPINNER(light, 5)
        int main(void) { for (int i = 0; i < 40; i++) { heavy(900000); light(300000); } }
    """
    program = build_text(tmp_path / "program", text, library)
    profile = check_ratio(tmp_path, program, program, library)
    assert profile.function("heavy").binary.path == str(library)
    assert profile.function("light").binary.path == str(program)


@pytest.mark.parametrize(
    ("section", "options", "segments"),
    [
        (".text.hot", ["-Wl,-z,keep-text-section-prefix", "-fuse-ld=lld"], 1),
        ("custom", [], 1),
        ("far", ["-no-pie", "-Wl,--section-start=far=0x4000000"], 2),
    ],
)
def test_code_outside_text(tmp_path, section, options, segments):
    if "-fuse-ld=lld" in options:
        need("ld.lld")
    text = f'__attribute__((section("{section}"))) unsigned long heavy(unsigned long);\n'
    text += (PROGRAMS / "three_to_one.c").read_text()
    program = build_text(tmp_path / "program", text, *options)
    headers = run("readelf", "-lSW", program)
    assert f"] {section} " in headers
    assert headers.count(" R E ") == segments
    check_ratio(tmp_path, program)


def test_periods_weigh_the_samples(tmp_path):
    program = build(tmp_path / "program", "page_faults.c")
    recording = record_user(
        tmp_path,
        program,
        events=["page-faults", "cpu-clock"],
        options=["-F", "1000"],
    )
    profile = cperf.load(recording)
    assert_like_perf(profile, recording, program)
    faults = profile.events[0]
    assert profile.period[faults] > 2 * profile.samples[faults]

    imported = cperf.importPerf(recording)
    assert imported["counters"] == perf.totals(recording)[1]
    for name in "heavy", "light":
        function = profile.function(name)
        assert imported["functions"][name] == {
            "counters": function.period,
            "data": [[each.period, each.address, each.text] for each in function.instructions],
        }
    assert profile.function("heavy").period[faults] > profile.function("light").period[faults]
