"""Containers, byte orders, layouts and records that the perf at hand can't be made to write."""

import itertools
import random

import pytest

import cperf
from support import writer as w
from support.reading import CONTAINERS, load, places
from support.seeds import busy_recording

EXPECTED = {("cpu-clock", "/a", 0x10): 2, ("cpu-clock", "/a", 0x20): 1}
orders = pytest.mark.parametrize("order", "<>")


def plain(*events, between=lambda recording: None, **how):
    recording = w.Recording(*events, **how).mmap(0x1000, 0x1000, "/a").sample(0x1010, count=2)
    between(recording)
    return recording.sample(0x1020)


def each_way(recording, folder):
    """The profile from each container, both mapped and streamed."""
    for container, zstd in CONTAINERS:
        path = recording.write(folder / f"{container}-{zstd}", container, zstd)
        yield load(path)
        if container != "directory":
            yield load(path.read_bytes())


@orders
@pytest.mark.parametrize("attr_size", [64, 72, 136, 1000])
def test_attrs_of_any_size(tmp_path, order, attr_size):
    for profile in each_way(plain(order=order, attr_size=attr_size, arch="ppc64"), tmp_path):
        assert places(profile) == EXPECTED
        assert profile.machine.arch == "ppc64"


@orders
def test_every_layout(order):
    optional = w.TIME, w.ADDR, w.ID, w.STREAM_ID, w.CPU, w.PERIOD, w.CALLCHAIN, w.IDENTIFIER
    for bits in itertools.product(*((0, bit) for bit in optional)):
        layout = w.IP | w.TID | sum(bits)
        count = 2 if layout & (w.ID | w.IDENTIFIER) else 1
        events = [w.Event(f"e{n}", layout, period=7) for n in range(count)]
        recording = w.Recording(*events, order=order).mmap(0x1000, 0x1000, "/a")
        profile = load(recording.sample(0x1010, period=5, event=count - 1, tid=101).as_file())
        weight = 5 if layout & w.PERIOD else 7
        assert places(profile, "period") == {(f"e{count - 1}", "/a", 0x10): weight}, hex(layout)
        assert [(thread.pid, thread.tid) for thread in profile.threads] == [(w.PID, 101)]


def test_each_event_has_its_own_layout(tmp_path):
    basic = w.IDENTIFIER | w.IP | w.TID
    recording = w.Recording(
        w.Event("empty"),
        w.Event("cpu_core/cycles/", basic | w.TIME | w.ADDR | w.CPU | w.PERIOD | w.CALLCHAIN),
        w.Event("cpu_atom/cycles/", basic, period=9),
        w.Event("future", basic | w.TIME | w.PERIOD | 1 << 60),
    ).mmap(0x1000, 0x1000, "/a")
    recording.sample(0x1003, event=3, period=4, tail=bytes(20)).sample(0x1002, event=2)
    for profile in each_way(recording.sample(0x1001, event=1, period=3, chain=[1, 2]), tmp_path):
        assert profile.events == ["cpu_core/cycles/", "cpu_atom/cycles/", "future"]
        assert places(profile, "period") == {
            ("cpu_core/cycles/", "/a", 1): 3,
            ("cpu_atom/cycles/", "/a", 2): 9,
            ("future", "/a", 3): 4,
        }


SKIPPED = {
    "kernel type": lambda r, decoy: r.add(60, decoy),
    "recorder type": lambda r, decoy: r.add(200, decoy),
    "unaligned": lambda r, decoy: r.add(200, b"odd"),
    "largest": lambda r, decoy: r.add(200, bytes(65527)),
    "feature": lambda r, decoy: r.features.update({77: decoy, 255: b""}),
    "AUX": lambda r, decoy: r.add_with_payload(71, r.pack("Q32x", len(decoy)), decoy),
    "AUX over many windows": lambda r, decoy: r.add_with_payload(
        71, r.pack("Q32x", len(decoy) * 100001), decoy * 100001
    ),
    "simpleperf's long": lambda r, decoy: r.records.append(
        r.pack("IHH", 32769, *divmod(8 + len(decoy) * 3000, 65536)) + decoy * 3000
    ),
    "simpleperf's of 128 KiB": lambda r, decoy: r.records.append(
        r.pack("IHH", 32769, 2, 0) + bytes(2 * 65536 - 8)
    ),
}


@orders
@pytest.mark.parametrize("kind", SKIPPED)
def test_what_is_skipped(tmp_path, order, kind):
    decoy = w.Recording(order=order).sample(0x1030).records[0]
    recording = plain(order=order, between=lambda r: SKIPPED[kind](r, decoy))
    for profile in each_way(recording, tmp_path):
        assert places(profile) == EXPECTED


@orders
def test_tracing_data_follows_its_record_only_in_a_pipe(tmp_path, order):
    decoy = w.Recording(order=order).sample(0x1030).records[0]
    piped = plain(order=order, between=lambda r: r.add_with_payload(66, r.pack("I4x", 48), decoy))
    assert places(load(piped.as_pipe())) == EXPECTED
    assert places(load(piped.write(tmp_path / "pipe", "pipe"))) == EXPECTED
    inside = plain(order=order, between=lambda r: r.add(66, r.pack("I4x", 48) + decoy))
    assert places(load(inside.as_file())) == EXPECTED


@pytest.mark.parametrize("later_features", [(), (33, 34)])
@pytest.mark.parametrize("word", ["I", "Q"])
def test_big_endian_feature_bitmap_of_either_width(word, later_features):
    recording = plain(w.Event("named"), order=">", arch="ppc", release="6.1")
    recording.features.update(dict.fromkeys(later_features, b"x"))
    bitmap = sum(1 << feature for feature in (12, *recording.features))
    width = 32 if word == "I" else 64
    words = [bitmap >> shift & 2**width - 1 for shift in range(0, 256, width)]
    data = recording.as_file()
    profile = load(data[:72] + recording.pack(word * len(words), *words) + data[104:])
    assert (profile.events, profile.machine.arch) == (["named"], "ppc")


@pytest.mark.parametrize(
    ("kind", "config", "name"),
    [
        (0, 0, "cycles"),
        (0, 8 << 32 | 1, "instructions"),
        (1, 2, "page-faults"),
        (2, 316, "tracepoint-316"),
        (3, 0x10000, "L1-dcache-load-misses"),
        (3, 0x102, "LLC-stores"),
        (4, 0x1A8, "r1a8"),
        (11, 0x3C, "pmu-11/config=0x3c/"),
    ],
)
def test_derived_names(kind, config, name):
    assert load(plain(w.Event(None, type=kind, config=config)).as_file()).events == [name]


def test_names_from_records_and_from_simpleperf():
    tracepoint = w.Event(None, type=2, config=316)
    updated = plain(tracepoint, between=lambda r: r.add(78, r.pack("QQ", 2, 1) + w.padded("a:b")))
    assert load(updated.as_pipe()).events == ["a:b"]
    typed = plain(tracepoint, between=lambda r: r.add(65, r.pack("Q", 316) + w.padded("c:d")))
    assert load(typed.as_pipe()).events == ["c:d"]
    android = plain(tracepoint)
    android.features[129] = b"other\0x\0event_type_info\0e:f,2,316\0"
    assert load(android.as_file()).events == ["e:f"]


def test_repeated_names_stay_apart():
    recording = w.Recording(w.Event("a"), w.Event("a#2"), w.Event("a"), w.Event("a"))
    for event in range(4):
        recording.sample(1, event=event, count=event + 1)
    samples = load(recording.as_file()).samples
    assert list(samples.values()) == [1, 2, 3, 4]
    assert list(samples)[:2] == ["a", "a#2"]


def test_ids_that_simpleperf_announces_late(tmp_path):
    recording = w.Recording(w.Event("a"), w.Event("b"))
    recording.add(32774, recording.pack("3Q", 1, 1, 77)).sample(1, event=1)
    sample = recording.records[-1]
    recording.records.append(sample[:8] + recording.pack("Q", 77) + sample[16:])
    assert load(recording.write(tmp_path / "perf.data")).samples == {"b": 2}


def test_a_late_attr_changes_no_earlier_sample(tmp_path):
    carries_untimed_maps = w.Event(flags=1 << 8)
    recording = plain(
        w.Event(),
        w.Event("other"),
        between=lambda r: r.add(64, r.attr(carries_untimed_maps) + r.pack("QQ", 1, 3)),
    )
    assert places(load(recording.write(tmp_path / "pipe", "pipe"))) == EXPECTED


@pytest.mark.parametrize("spare_entries", [0, 2])
def test_no_records_at_all(spare_entries):
    recording = w.Recording()
    data = recording.as_file()
    table = 104 + 8 + 144
    entry = recording.pack("QQ", table + 16 + 16 * spare_entries, len(data) - table - 16)
    profile = load(data[:table] + entry + bytes(16 * spare_entries) + data[table + 16 :])
    assert (profile.events, profile.functions, profile.partial) == ([], [], False)


@pytest.mark.parametrize("zstd", [81, 83])
@pytest.mark.parametrize("ends_inside_a_record", [False, True])
def test_perf_left_its_compressor_unflushed(tmp_path, zstd, ends_inside_a_record):
    """Noise doesn't compress, so the last block overflows a record, and perf drops the rest."""
    recording = plain()
    noise = [recording.record(200, random.Random(seed).randbytes(60000)) for seed in range(4)]
    room = 65527 if zstd == 81 else 65512
    if ends_inside_a_record:
        recording.records += noise
        pieces = recording._data(recording.records, zstd, room)
        written = pieces[: 3 * (room + (8 if zstd == 81 else 16))]
    else:
        recording.add(200, bytes(65000)).add(200, bytes(65000))
        recording.add(200, bytes(2**17 - len(b"".join(recording.records)) - 8))
        pieces = recording._data([*recording.records, *noise], zstd, room)
        written = pieces[: room + (8 if zstd == 81 else 16)]
    recording.records = [written, recording.record(68)]
    for data in recording.as_file(), recording.as_pipe():
        with pytest.warns(cperf.ProfileWarning, match="perf stopped before .* without -z"):
            assert places(load(data)) == EXPECTED
    with pytest.raises(cperf.FormatError, match="compressed data is cut short"):
        load(recording.as_pipe()[:-8])


@orders
def test_all_record_types_together(tmp_path, order):
    for container, zstd in CONTAINERS[:6]:
        path = busy_recording(order).write(tmp_path / f"{container}-{zstd}", container, zstd)
        profile = load(path, stacks=True)
        assert profile.samples == {"cpu-clock": 5, "leader": 2, "back": 2, "untimed": 1}
        assert profile.period == {"cpu-clock": 3 + 18, "leader": 9, "back": 15, "untimed": 7}
