import csv
import io
import json
import re
import sys

import pytest

import cperf
from support.command import DEMO, cperf_command, error_of, on_terminal
from support.nested import LINES, nested_recording
from support.scenes import Scene
from support.tools import build, run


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
    assert [[row[0], *row[3:]] for row in lines] == [
        ["80.00%", "three_to_one.c:6", "heavy", "SPINNER(heavy, 3)"],
        ["20.00%", "three_to_one.c:7", "light", "SPINNER(light, 5)"],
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


@pytest.fixture(scope="module", params=["gcc", "clang"])
def nested(request, tmp_path_factory):
    return nested_recording(tmp_path_factory.mktemp("nested"), request.param)


def test_a_clock_is_shown_as_time():
    assert cperf_command("report", *DEMO).stdout.splitlines()[:3] == [
        "cpu-clock:u: 387 samples, 77.4 ms",
        " share  samples     time  binary   function",
        "65.12%      252  50.4 ms  puzzles  collatz_steps",
    ]


def test_inlined_code_is_shown_with_its_host_its_call_and_its_text(nested):
    for key in "inlined", "line":
        assert rows(nested, "--by", key)[0][3:6] == [
            f"nested.c:{LINES['mix']} at nested.c:{LINES['call of mix']}",
            "mix in sweep",
            "return state * 0x1111; /* mix */",
        ]


def test_loops_are_shown_with_their_statements(nested):
    shown = [[row[1], *row[3:6]] for row in rows(nested, "--by", "loop")]
    assert shown == [
        ["60", "scalar", f"nested.c:{LINES['inner']}", "sweep"],
        ["20", "128-bit", f"nested.c:{LINES['vector']}", "flip"],
        ["15", "scalar", f"nested.c:{LINES['outer']}", "sweep"],
        ["5", "no loop", "nested", "sweep"],
    ]
    assert rows(nested, "--by", "loop")[0][6].startswith("for (int j = 0;")


def test_remarks_are_under_their_loops_and_only_for_sampled_calls(nested):
    output = cperf_command("report", nested, "--remarks", nested.parent).stdout
    inner, vector, outer, _ = re.split(r"\n *\d+\.\d\d%", output)[1:]
    assert re.search(r"\n +(loop vectorized using 16|vectorized loop)", vector)
    assert re.search(rf"not inlined at nested.c:{LINES['call of note']}: .*note", outer)
    assert "not inlined" not in inner
    assert "rarely" not in output
    data = cperf_command("report", nested, "--remarks", nested.parent, "--format", "json").stdout
    assert "vectorized" in [remark["kind"] for remark in json.loads(data)[1]["remarks"]]


def test_remarks_of_another_program_are_noticed(nested):
    assert "of this build" in cperf_command("report", *DEMO, "--remarks", nested.parent).stderr


@pytest.mark.parametrize("keys", ["function", "binary,inlined", "loop", "process,comm"])
def test_json_and_csv_are_the_profiles_table(busy, keys):
    table = cperf.load(busy).table(*keys.split(","))
    assert json.loads(cperf_command("report", "--by", keys, "--format", "json").stdout) == table
    text = cperf_command("report", "--by", keys, "--format", "csv").stdout
    assert list(csv.DictReader(io.StringIO(text))) == [
        {key: "" if value is None else str(value) for key, value in row.items()} for row in table
    ]


def test_data_has_all_rows_unless_told_and_is_whole_without_samples(three_to_one, tmp_path):
    scene = Scene(three_to_one)
    for tid in range(1000, 1030):
        scene.hit("heavy", tid=tid)
    command = "report", scene.write(tmp_path / "a.data"), "--by", "thread", "--format", "json"
    for flags, count in ([], 30), (["--top", "3"], 3), (["--pid", "5"], 0):
        assert len(json.loads(cperf_command(*command, *flags).stdout)) == count


def test_a_name_stays_text_for_a_spreadsheet(three_to_one, tmp_path):
    risky = ["=1+1", "+A1", "-2", "@SUM(A1)", " =1", "007", "1e5", "1/2", "TRUE", "'a"]
    scene = Scene(three_to_one)
    for tid, name in enumerate([*risky, "7z", 'a,"b"', "a\n=1"], 1000):
        scene.comm(name, tid=tid).hit("heavy", 2000 - tid, tid=tid)
    path = scene.write(tmp_path / "perf.data")
    text = cperf_command("report", path, "--by", "comm", "--format", "csv").stdout
    names = [row["comm"] for row in csv.DictReader(io.StringIO(text))]
    assert names == [*(f"'{name}" for name in risky), "7z", 'a,"b"', "a\\x0a=1"]


def test_files_of_one_name_are_told_apart(tmp_path):
    for name in "one", "two":
        (tmp_path / name).mkdir()
        (tmp_path / name / "util.c").write_text(f"void {name}(void) {{}}")
    program = build(tmp_path / "app", *tmp_path.glob("*/util.c"), "-shared")
    path = Scene(program).hit("one", 2).hit("two").write(tmp_path / "perf.data")
    assert [row[3] for row in rows(path, "--by", "line")] == ["one/util.c:1", "two/util.c:1"]


@pytest.mark.parametrize("key", ["function", "line"])
def test_a_terminal_keeps_the_own_name_of_a_long_one(three_to_one, tmp_path, key):
    name = f"_ZN{'9namespace' * 12}8own_nameE{'x' * 30}"
    run("objcopy", "--redefine-sym", f"heavy={name}", three_to_one, tmp_path / "app")
    path = Scene(tmp_path / "app").hit(name).write(tmp_path / "perf.data")
    output = on_terminal("report", path, "--by", key, columns=80, NO_COLOR="1")
    assert "::own_name(…)" in output
    assert max(map(len, output.splitlines())) <= 80
    assert ("SPINNER(heavy, 3)" in output) == (key == "line")


def test_perfs_habits_work():
    habit = "-i", DEMO[0], "--symfs", DEMO[2], "--stdio", "--no-children"
    assert rows(*habit, "--sort", "dso,sym") == rows(*DEMO)
    assert rows(*habit, "-s", "srcline") == rows(*DEMO, "--by", "line")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--percent-limit=1", "--top"),
        ("-g none", "--children"),
        ("--by lines", "the keys are binary, function"),
        ("--by cpu", "--sample-cpu"),
        ("--by line --remarks .", "goes with --by loop"),
        ("a.data -i b.data", "give the file once"),
    ],
)
def test_what_cannot_be_done_is_explained(busy, arguments, message):
    assert message in error_of("report", *arguments.split())


def test_a_filter_that_leaves_nothing_says_what_there_is(busy):
    assert "3.000 s after the first" in cperf_command("report", "--time", "50,60").stderr
    message = cperf_command("report", "--comm", "wroker").stderr
    assert all(name in message for name in ("app", "worker", "child"))


def test_a_plain_report_imports_no_groupings():
    code = "import sys; from cperf.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    loaded = run(sys.executable, "-c", code, "report", *DEMO).split()
    assert "cperf.cli.report" in loaded
    assert not {"cperf.model.groups", "cperf.code", "json", "csv"} & {*loaded}
