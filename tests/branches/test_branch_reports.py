"""`report` shows branches, and loops' iterations."""

import json

import cperf
from support import writer as w
from support.branches import Entry, add_window, with_branches
from support.command import cperf_command, error_of


def test_report_by_loop(source):
    rows = json.loads(cperf_command("report", source, "--by=loop", "--format=json").stdout)
    assert (rows[0]["function"], rows[0]["iterations"]) == ("lengthy", 200)
    assert {row["iterations"] for row in rows if row["loop"] is None} == {None}
    _, heading, first, *_ = cperf_command("report", source, "--by=loop").stdout.splitlines()
    cells = dict(zip(heading.split(), first.split(), strict=False))
    assert (cells["iterations"], cells["function"]) == ("~200", "lengthy")


def test_without_branches_there_is_no_such_column(recording):
    assert "iterations" not in cperf.load(recording).table("loop")[0]
    assert cperf.load(recording, branches=True).table("loop")[0]["iterations"] == 200


def test_the_report(tmp_path):
    entries = [
        Entry(0x1010, 0x1100, 1, cycles=4660),
        *(Entry(0x1108, 0x1100, n, cycles=3 + n) for n in (0, 1)),
    ]
    path = add_window(
        w.Recording(with_branches()).mmap(0, 0x8000, "/no/such"), entries, count=2
    ).write(tmp_path / "perf.data")
    assert [line.split() for line in cperf_command("report", "-b", path).stdout.splitlines()] == [
        ["6", "recorded", "branches,", "2", "distinct"],
        ["share", "count", "mispredicted", "cycles", "from", "to"],
        ["66.67%", "4", "50.0%", "3.5", "such+0x1108", "such+0x1100"],
        ["33.33%", "2", "100.0%", "4,660.0", "such+0x1010", "such+0x1100"],
    ]
    assert "perf record -b" in error_of("report", "-b", w.Recording().write(tmp_path / "none"))
    assert "--branches" in error_of("report", "-b", "--by", "line", path)


def test_its_rows_hold_no_kernel_address(tmp_path):
    recording = add_window(w.Recording(with_branches()), [(0xFFFF_FFFF_9A20_1234, 0x10)])
    output = cperf_command("report", recording.write(tmp_path / "a"), "-b", "--format=json").stdout
    assert [(row["from_address"], row["count"]) for row in json.loads(output)] == [(2**63, 1)]
