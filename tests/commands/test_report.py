import re

from support.command import DEMO, cperf_command, error_of
from support.scenes import Scene


def rows(*arguments, **options):
    lines = cperf_command("report", *arguments, **options).stdout.splitlines()
    return [re.split(r"\s\s+", line.strip()) for line in lines if "%" in line]


def test_every_event_is_shown(busy):
    assert cperf_command("report").stdout == (
        "cycles:u: 12 samples, period 1,000\n"
        " share  samples  period  binary        function\n"
        "80.00%        8     800  three_to_one  heavy\n"
        "20.00%        4     200  three_to_one  light\n"
        "\n"
        "faults: 3 samples, period 21\n"
        "  share  samples  period  binary        function\n"
        "100.00%        3      21  three_to_one  light\n"
    )


def test_a_closing_row_holds_the_rest(busy):
    assert rows("--top", "1", "--event", "cycles") == [
        ["80.00%", "8", "800", "three_to_one", "heavy"],
        ["20.00%", "4", "200", "(1 other function)"],
    ]


def test_by_binary_thread_and_line(busy, three_to_one):
    assert rows("--by", "binary", "-e", "faults") == [
        ["100.00%", "3", "21", "three_to_one", str(three_to_one)]
    ]
    assert [row[::3] for row in rows("--by", "thread", "-e", "cycles")] == [
        ["60.00%", "100/100"],
        ["20.00%", "100/101"],
        ["20.00%", "200/200"],
    ]
    lines = rows("--by", "line", "-e", "cycles")
    assert [(row[0], row[-1].rpartition("/")[2]) for row in lines] == [
        ("80.00%", "three_to_one.c:6"),
        ("20.00%", "three_to_one.c:7"),
    ]


def test_children_count_a_recursive_function_once(busy):
    assert [(row[0], row[1], row[-1]) for row in rows("--children", "-e", "cycles")] == [
        ("100.00%", "0.00%", "main"),
        ("80.00%", "80.00%", "heavy"),
        ("40.00%", "20.00%", "light"),
    ]


def test_children_without_chains_say_so(three_to_one, tmp_path):
    path = Scene(three_to_one).hit("heavy").write(tmp_path / "perf.data")
    assert "record with -g" in cperf_command("report", path, "--children").stderr


def test_filters_are_flags(busy):
    assert [row[1] for row in rows("--pid", "7,200")] == ["4"]
    assert [row[1] for row in rows("--comm", "worker")] == ["2"]
    assert [row[1] for row in rows("--time", ",0.5")] == ["6"]
    assert "no samples pass the filter" in cperf_command("report", "--tid", "5").stderr


def test_an_unknown_event_lists_the_known(busy):
    assert "cycles:u, faults" in error_of("report", "--event", "branches")


def test_standard_input_may_be_a_file_or_a_pipe():
    with open(DEMO[0], "rb") as stream:
        assert rows("-", *DEMO[1:], stdin=stream) == rows(*DEMO)
    piped = cperf_command("report", "-", *DEMO[1:], input=DEMO[0].read_bytes(), text=False)
    assert piped.stdout.decode() == cperf_command("report", *DEMO).stdout
