"""cperf.samples on written recordings, whose every sample is known."""

import io
import os
import random
import warnings
from contextlib import suppress

import numpy
import pytest

import cperf
from cperf.model.rows import RowReader
from cperf.reading.loading import Loader
from support import writer
from support.reading import CONTAINERS, load
from support.rows import rows_of, samples
from support.writer import Event, Recording

DETAILED = Event.sample_type | writer.CPU | writer.ADDR


def two_programs(*events, order="<"):
    recording = Recording(*events, order=order)
    recording.comm("server").mmap(0x1000, 0x1000, "/opt/server").mmap(
        0x5000, 0x1000, "/opt/libz.so"
    )
    return recording.fork(100, 100, tid=101).comm("worker-1", tid=101)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("container", "zstd"), CONTAINERS)
def test_rows_come_in_time_order_with_every_field(tmp_path, container, zstd, order):
    recording = two_programs(Event(sample_type=DETAILED | writer.WEIGHT), order=order)
    weight = lambda n: recording.pack("Q", n)  # noqa: E731
    recording.sample(
        0x5010, tid=101, time=300, period=7, cpu=3, data_address=64, tail=weight(2**40)
    )
    recording.sample(0x1020, time=100, period=5, cpu=1, data_address=2**63, tail=weight(9))
    recording.comm("renamed", time=150).sample(0x9999, time=200, tail=weight(0))
    found = samples(recording.write(tmp_path / "perf.data", container, zstd))
    assert found.columns[10:] == ("cpu", "data_address", "weight")
    assert rows_of(found, *found) == [
        (100, "cpu-clock", 5, 100, 100, "server", 0x1020, "server", "[unknown]", 0x20, 1, 2**63, 9),
        (
            200,
            "cpu-clock",
            1,
            100,
            100,
            "renamed",
            0x9999,
            "[unknown]",
            "[unknown]",
            0x9999,
            0,
            0,
            0,
        ),
        (
            300,
            "cpu-clock",
            7,
            100,
            101,
            "worker-1",
            0x5010,
            "libz.so",
            "[unknown]",
            0x10,
            3,
            64,
            2**40,
        ),
    ]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("stacks", [False, True])
def test_a_weight_is_found_after_all_fields_of_no_fixed_size(order, stacks):
    fields = writer.RAW | writer.BRANCH_STACK | writer.WEIGHT_STRUCT
    recording = Recording(writer.with_dumps(3, 16, fields), order=order)
    start = recording.pack("I4x", 4) + recording.pack("4Q", 1, 1, 2, 3)
    states = recording.user_state([1, 2, 3], b"stack"), recording.pack("QQ", 0, 0)
    for number, state in enumerate(states, 1):
        recording.sample(
            1, chain=[1, 2], tail=start + state + recording.pack("Q", 5 << 32 | number)
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cperf.ProfileWarning)  # These stacks can't be unwound.
        assert list(samples(recording.as_file(), stacks=stacks)["weight"]) == [1, 2]


def test_parts_whose_times_overlap_are_merged_and_keep_their_stacks(tmp_path):
    """As the buffers of four CPUs are written, each for a few megabytes."""
    recording = two_programs(Event(sample_type=DETAILED | writer.CALLCHAIN))
    chance, expected = random.Random(1), []
    for cpu in range(4):
        for time in sorted(chance.choices(range(100, 90_000), k=20_000)):
            depth = chance.randrange(1, 9)
            chain = [writer.CHAIN_USER, *[0x1010] * depth]
            recording.sample(0x1010, time=time, cpu=cpu, period=len(expected) + 1, chain=chain)
            expected.append((time, cpu, len(expected) + 1, ";".join(["[unknown]"] * depth)))
    path = recording.write(tmp_path / "perf.data")
    assert path.stat().st_size > 8_000_000
    columns = "time", "cpu", "period", "stack"
    assert rows_of(samples(path, stacks=True), *columns) == sorted(expected)
    chosen = samples(path, stacks=True, cpu=[0, 3])
    assert rows_of(chosen, *columns) == sorted(row for row in expected if row[1] in (0, 3))


def test_what_an_event_does_not_record_is_marked():
    recording = Recording(Event("a", DETAILED), Event("idle"), Event("b"))
    recording.sample(1, cpu=2, data_address=8).sample(1, event=2, pid=0)
    found = samples(recording.as_file())
    assert rows_of(found, "event", "comm", "cpu", "data_address") == [
        ("a", "[unknown]", 2, 8),
        ("b", "swapper", -1, 0),
    ]
    assert [(row["event"], row["cpu"], row["comm"]) for row in found.table("cpu", "comm")] == [
        ("a", 2, None),
        ("b", None, "swapper"),
    ]
    with pytest.raises(KeyError, match="record with -W"):
        found["weight"]
    with pytest.raises(cperf.UsageError, match=r"those of b don't name theirs; .* --sample-cpu"):
        load(recording.as_file(), cpu=2)


def test_samples_without_times_stay_in_the_order_of_the_file():
    recording = Recording(Event(sample_type=writer.IP | writer.TID))
    found = samples(recording.sample(3).sample(1).sample(2).as_file())
    assert rows_of(found, "time", "ip") == [(0, 3), (0, 1), (0, 2)]
    with pytest.raises(cperf.UsageError, match="record with -T"):
        found.table("time")


@pytest.mark.parametrize("options", [{}, {"stacks": True}])
def test_no_samples_make_empty_tables(options):
    found = samples(two_programs().as_file(), **options)
    assert len(found) == len(found.to_pandas()) == len(found.to_arrow()) == 0
    assert found.table("time", "function") == []


def test_columns_are_shared_and_cannot_be_changed_through_a_frame():
    found = samples(two_programs().sample(0x1010, period=5).sample(0x5010, period=6).as_file())
    frame, arrow = found.to_pandas(), found.to_arrow()
    assert numpy.shares_memory(frame["period"].to_numpy(), numpy.asarray(found["period"]))
    assert numpy.shares_memory(frame["binary"].array.codes, numpy.asarray(found["binary"]))
    assert frame.to_dict("list") == arrow.to_pydict()
    assert list(frame["binary"]) == ["server", "libz.so"]
    with suppress(ValueError):  # Before version 3, pandas finds the memory read-only.
        frame.loc[0, "period"] = 1
    assert list(found["period"]) == list(found.to_pandas()["period"]) == [5, 6]


def test_names_that_are_not_text_are_escaped():
    found = samples(Recording().comm(b"caf\xe9\n").sample(1).as_file())
    assert (
        found.to_arrow()["comm"].to_pylist() == list(found.to_pandas()["comm"]) == [r"caf\xe9\x0a"]
    )


def test_a_saved_profile_has_no_rows():
    saved = load(two_programs().sample(0x1010).as_file()).to_bytes()
    with pytest.raises(cperf.UsageError, match="no single samples"):
        cperf.samples(io.BytesIO(saved))


@pytest.mark.parametrize("size", [0, 3_000_000])
def test_a_file_that_is_cut_between_batches_is_an_error(tmp_path, size):
    path = Recording().sample(1, count=80_000).write(tmp_path / "perf.data")
    loader = Loader({}, rows=True)
    batches = RowReader(loader.load(path)).batches(["time"], 1000, "reading")
    next(batches)
    os.truncate(path, size)
    with pytest.raises(cperf.FormatError, match="changed while"):
        list(batches)


def test_a_table_takes_any_keys_together():
    recording = two_programs(Event(sample_type=DETAILED))
    for time, tid, ip, period in [
        (10, 100, 1, 1),
        (10.2, 101, 5, 2),
        (10.4, 101, 5, 3),
        (12, 101, 1, 4),
    ]:
        recording.sample(ip << 12, tid=tid, time=round(time * 1e9), period=period, cpu=tid % 2)
    found = samples(recording.as_file())
    assert [
        list(row.values())[1:] for row in found.table("time", "comm", "binary", interval=1)
    ] == [
        [2, 5, 0.5, 0.0, "worker-1", "libz.so"],
        [1, 1, 0.1, 0.0, "server", "server"],
        [1, 4, 0.4, 2.0, "worker-1", "server"],
    ]
    assert [row["time"] for row in found.table("time")] == [0, 0.2, 0.4, 2]
    assert {row["cpu"]: row["period"] for row in found.table("cpu")} == {0: 1, 1: 9}
    for keys in ["binary"], ["function", "line"], ["thread", "comm"], []:
        assert found.table(*keys) == found.profile.table(*keys)


@pytest.mark.parametrize(
    ("options", "periods"),
    [
        ({"cpu": 1}, [2, 4]),
        ({"cpu": [0, 2]}, [1, 8]),
        ({"binary": "libz.so"}, [2]),
        ({"binary": "/opt/*"}, [1, 2, 4]),
        ({"binary": ["lib?.so", "[unknown]"]}, [2, 8]),
        ({"binary": "server", "cpu": 1}, [4]),
        ({"comm": "worker-*"}, [2, 4]),
        ({"comm": "*r"}, [1]),
        ({"comm": "worker-[1]"}, []),
        ({"comm": "a-very-long-name-for-*"}, [8]),
        ({"comm": "*name"}, []),
    ],
)
def test_filters_choose_the_same_for_rows_and_sums(options, periods):
    recording = two_programs(Event(sample_type=DETAILED)).comm("a-very-long-nam", tid=102)
    recording.sample(0x1000, period=1).sample(0x5000, tid=101, period=2, cpu=1)
    recording.sample(0x1000, tid=101, period=4, cpu=1).sample(9, tid=102, period=8, cpu=2)
    assert list(samples(recording.as_file(), **options)["period"]) == periods
    assert sum(load(recording.as_file(), **options).period.values()) == sum(periods)


def test_a_binary_that_has_no_samples_gets_a_hint():
    profile = load(two_programs().sample(0x1000).sample(0x5000).as_file(), binary="libz")
    assert profile.filter_hint == "the sampled binaries are called server, libz.so"
