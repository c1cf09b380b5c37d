"""report with keys that need single samples, and the filters' flags."""

import json

import pytest

from cperf.cli import main
from cperf.model import splits
from support import binutils, writer
from support.command import DEMO
from support.rows import samples
from support.writer import Event, Recording

SECOND = 10**9


@pytest.fixture(scope="module")
def recording(three_to_one, tmp_path_factory):
    """main runs light on CPU 0 all along; in the third second a worker runs heavy on CPU 5."""
    at = binutils.symbols(three_to_one)
    made = Recording(Event(sample_type=Event.sample_type | writer.CPU)).map_binary(three_to_one)
    made.comm("main").fork(100, 100, tid=101).comm("worker-1", tid=101)
    for second in 10, 11, 12, 13:
        made.sample(at["light"], time=second * SECOND, period=10**6)
    made.sample(at["heavy"], tid=101, cpu=5, time=12 * SECOND + 5, period=10**6, count=6)
    return made.write(tmp_path_factory.mktemp("split") / "perf.data")


@pytest.fixture
def report(recording, capsys):
    def report(words, status=0, files=(recording,)):
        assert main(["report", *map(str, files), *words.split()]) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    return report


def rows(text):
    """Without the title, the headings, and the share and time of each row."""
    return [" ".join(line.split()[1:2] + line.split()[4:]) for line in text.splitlines()[2:]]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--by comm,function", ["6 worker-1 three_to_one heavy", "4 main three_to_one light"]),
        ("--by binary,thread", ["6 101 worker-1 three_to_one", "4 100 main three_to_one"]),
        ("--by cpu", ["6 5", "4 0"]),
        ("--by cpu,process -n 1", ["6 5 100 worker-1", "4 (1 other row)"]),
        ("--by time --interval 2", ["2 0 s " + "#" * 10, "8 2 s " + "#" * 40]),
        (
            "--by time,function --interval 1500ms -n 1",
            [
                "2 0.0 s three_to_one light",
                "6 1.5 s three_to_one heavy",
                "1 3.0 s three_to_one light",
                "1 (1 other row)",
            ],
        ),
        ("--cpu 1,3-5", ["6 three_to_one heavy"]),
        ("--comm work*", ["6 three_to_one heavy"]),
        ("--binary three_* --cpu 0", ["4 three_to_one light"]),
    ],
)
def test_text(report, words, expected):
    assert rows(report(words)) == expected


def test_lines_are_split_by_thread(report):
    first, second = rows(report("--by comm,line"))
    assert first.startswith("6 worker-1 three_to_one.c:")
    assert second.startswith("4 main three_to_one.c:")


@pytest.mark.parametrize("keys", ["comm,function", "time,inlined", "cpu,thread,line", "loop,comm"])
def test_data_is_what_the_table_of_samples_has(report, monkeypatch, keys):
    monkeypatch.setattr(splits, "_BATCH_SIZE", 3)
    keys, files = (keys, {}) if "cpu" in keys else (keys, {"files": DEMO})
    found = json.loads(report(f"--by {keys} --format json", **files))
    if files:
        assert found == samples(DEMO[0], root=DEMO[2]).table(*keys.split(","))
    else:
        assert [(r["cpu"], r["thread"], r["function"], r["samples"]) for r in found] == [
            (5, 101, "heavy", 6),
            (0, 100, "light", 4),
        ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--by cpu", "record with --sample-cpu"),
        ("--cpu 0", "record with --sample-cpu"),
        ("--cpu 3-1", "expected CPUs"),
        ("--interval 1", "goes with --by time"),
        ("--by time --interval 0", "expected a length of time"),
    ],
)
def test_mistakes(report, words, message):
    assert message in report(words, status=2, files=DEMO)


def test_only_one_recording_has_single_samples(report, recording, tmp_path):
    assert "takes one recording" in report("--by time", 2, [recording, DEMO[0]])
    samples(recording).profile.save(tmp_path / "saved.json")
    assert "saved.json is a saved profile" in report("--by time", 2, [tmp_path / "saved.json"])
