"""export to Parquet and CSV, as DuckDB and the csv module read them."""

import csv
import gzip
import sys

import pyarrow.parquet
import pytest

from cperf.cli import main
from cperf.export import dataset
from support import writer
from support.command import DEMO, cperf_command, error_of
from support.rows import rows_of, samples
from support.sql import duckdb
from support.writer import KERNEL, Event, Recording

pytestmark = pytest.mark.filterwarnings("ignore::cperf.ProfileWarning")
HOSTNAME = 3
ID = "ab" * 20


def export(*arguments):
    assert main(["export", *map(str, arguments)]) == 0


def query(path, columns):
    return duckdb(f"select {columns} from '{path}'")


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    """Two hosts, of which one recorded CPUs and has a build id."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fleet").mkdir()
    web = Recording(Event("cycles", Event.sample_type | writer.CPU))
    web.features[HOSTNAME] = web.string("web-1")
    web.comm("nginx").mmap(0x1000, 0x1000, "/absent/nginx", build_id=ID)
    web.sample(0x1010, time=50, period=7, cpu=3).sample(0x9000, time=40, period=2**63)
    web.write(tmp_path / "fleet" / "a.data")
    Recording().comm('x,"y"').sample(0x20, time=9).write(tmp_path / "fleet" / "b.data", "directory")
    return "fleet"


@pytest.mark.parametrize(
    ("arguments", "files"),
    [
        ("-o all.parquet", "all.parquet"),
        ("-o all.csv", "all.csv"),
        ("-o all.csv.gz", "all.csv.gz"),
        ("-o out/ --format parquet", "out/*.parquet"),
    ],
)
def test_many_recordings_make_one_dataset(fleet, arguments, files):
    export(fleet, *arguments.split())
    columns = 'host, recording, time, event, comm, "binary", build_id, address, cpu, weight'
    assert query(files, columns) == [
        ("web-1", "fleet/a.data", 40, "cycles", "nginx", "[unknown]", None, 0x9000, 0, None),
        ("web-1", "fleet/a.data", 50, "cycles", "nginx", "nginx", ID, 0x10, 3, None),
        (None, "fleet/b.data", 9, "cpu-clock", 'x,"y"', "[unknown]", None, 0x20, None, None),
    ]
    assert query(files, "period") == [(2**63,), (7,), (1,)]


@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
def test_batches_hold_the_rows_of_samples(tmp_path, monkeypatch, name):
    for size in "_ROW_GROUP_SIZE", "_CSV_BATCH_SIZE":
        monkeypatch.setattr(dataset, size, 50)
    export(*DEMO, "--stacks", "-o", tmp_path / name)
    found = samples(DEMO[0], root=DEMO[2], stacks=True)
    assert query(tmp_path / name, ", ".join(f'"{c}"' for c in found)) == rows_of(found, *found)
    if name.endswith(".parquet"):
        assert pyarrow.parquet.read_metadata(tmp_path / name).num_row_groups == -(-len(found) // 50)


@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
def test_a_filter_that_leaves_nothing_gives_an_empty_table(tmp_path, name, capsys):
    export(*DEMO, "--binary", "libc*", "-o", tmp_path / name)
    assert "the sampled binaries are called puzzles" in capsys.readouterr().err
    assert query(tmp_path / name, "time, function") == []


@pytest.mark.parametrize(("arch", "text"), [("x86_64", 0xFFFFFFFF81000000), ("armv7l", 0xC0000000)])
@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
def test_files_do_not_tell_where_the_kernel_was(tmp_path, monkeypatch, arch, text, name):
    monkeypatch.chdir(tmp_path)
    written = set()
    for start in text, text + 0x2600000:
        made = Recording(Event(sample_type=Event.sample_type | writer.ADDR), arch=arch)
        made.mmap(start, 1 << 20, "[kernel.kallsyms]_text", offset=start, pid=-1, mode=KERNEL)
        made.mmap(0x1000, 0x1000, "/absent/app").sample(0x1010, data_address=0x7000)
        made.sample(start + 0x110, mode=KERNEL, data_address=start + 0x5000)
        made.sample(start + (2 << 20), mode=KERNEL).sample(start + 8)  # with no map; by skid
        export(made.write(tmp_path / "perf.data").name, "-o", name)
        written.add((tmp_path / name).read_bytes())
    assert len(written) == 1
    assert query(name, "ip, data_address") == [(0x1010, 0x7000), *[(0, 0)] * 3]
    assert start + 0x110 in samples("perf.data")["ip"]


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    made = Recording().comm("=1+1").sample(1).comm("two\nlines").sample(1)
    export(made.write(tmp_path / "perf.data"), "-o", tmp_path / "out.csv.gz")
    with gzip.open(tmp_path / "out.csv.gz", "rt") as stream:
        assert [row["comm"] for row in csv.DictReader(stream)] == ["'=1+1", r"two\x0alines"]


def test_a_pipe_goes_through():
    arguments = "export", "-", *DEMO[1:], "--format", "csv"
    lines = cperf_command(*arguments, input=DEMO[0].read_bytes(), text=False).stdout.splitlines()
    assert len(lines) == 1 + len(samples(DEMO[0], root=DEMO[2]))


def test_one_bad_input_leaves_the_old_file(tmp_path):
    saved, output = tmp_path / "saved.json", tmp_path / "out.parquet"
    export(*DEMO, "-o", saved)
    output.write_text("old")
    assert f"{saved} is a saved profile" in error_of("export", *DEMO, saved, "-o", output)
    assert output.read_text() == "old"
    assert sorted(tmp_path.iterdir()) == [output, saved]


def test_a_missing_library_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert main(["export", *map(str, DEMO), "-o", str(tmp_path / "out.parquet")]) == 2
    assert "this needs pyarrow: pip install pyarrow" in capsys.readouterr().err
    export(*DEMO, "-o", tmp_path / "out.csv")
