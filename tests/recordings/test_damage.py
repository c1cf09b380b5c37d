"""Files that are damaged, past a limit, or no recording: what is wrong, where, and what to do."""

import bz2
import gzip
import io
import lzma
import tarfile

import pytest
import zstandard

import cperf
from support import writer as w
from support.reading import load

SAMPLE_SIZE = 48
SAMPLES = 10


def ten_samples(*events):
    return w.Recording(*events or [w.Event("named")]).sample(1, count=SAMPLES)


@pytest.fixture(params=["mapped", "streamed"])
def source(request, tmp_path):
    def source(data):
        (tmp_path / "perf.data").write_bytes(data)
        return tmp_path / "perf.data" if request.param == "mapped" else data

    return source


def assert_damaged(source, complaint, offset, whole):
    with pytest.raises(
        cperf.FormatError, match=f"offset {offset}: .*{complaint}.*partial=True"
    ) as e:
        load(source)
    assert e.value.offset == offset
    with pytest.warns(cperf.ProfileWarning, match=f"{complaint}.* only the {whole} samples"):
        profile = load(source, partial=True)
    assert profile.partial
    assert sum(profile.samples.values()) == whole


@pytest.mark.parametrize("container", ["as_file", "as_pipe"])
def test_cut_at_every_offset(source, container):
    recording = ten_samples()
    data = getattr(recording, container)()
    start = data.index(recording.records[0])
    end = start + SAMPLES * SAMPLE_SIZE
    for size in range(len(data) + 1):
        whole, ragged = divmod(size - start, SAMPLE_SIZE)
        cut = source(data[:size])
        if size < start:
            try:  # A pipe that ends between its descriptions is only empty.
                assert (container, load(cut).samples) == ("as_pipe", {})
            except cperf.FormatError:
                continue
        elif size >= end or (container == "as_pipe" and not ragged):
            profile = load(cut)
            assert sum(profile.samples.values()) == min(whole, SAMPLES)
            assert not profile.partial
        else:
            assert_damaged(cut, "cut short", size - ragged, whole)


def test_damaged_features_cost_only_the_names(source):
    recording = ten_samples()
    data = recording.as_file()
    end = data.index(recording.records[-1]) + SAMPLE_SIZE
    assert load(source(data)).samples == {"named": SAMPLES}
    for kept in 0, 8, 16, 20, 100:
        for filler in b"", b"\0", b"\xff":
            tail = filler * (len(data) - end - kept)
            assert load(source(data[: end + kept] + tail)).samples == {"cpu-clock": SAMPLES}


def test_a_damaged_build_id_table_keeps_its_first_entries():
    recording = w.Recording().mmap(0, 0x1000, "/a").sample(1).list_build_id("/a", "ab" * 20)
    recording.build_ids.append(recording.pack("IHH", 0, 0, 3) + bytes(50))
    assert load(recording.as_file()).binaries[0].build_id == "ab" * 20


def test_unfinished(source):
    recording = ten_samples()
    data = recording.as_file()
    start = data.index(recording.records[0])
    killed = data[:48] + bytes(8) + data[56 : start + 4 * SAMPLE_SIZE + 5]
    assert_damaged(source(killed), "perf was killed", start, 4)


def compressed(recording, data):
    return recording._data([data], 81)


BAD_RECORDS = {
    "zeroed block": (lambda r: bytes(4096), "no record starts here"),
    "size under 8": (lambda r: r.pack("IHH", 68, 0, 4), "no record starts here"),
    "text": (lambda r: b"[ perf record: Woken up 1 times ]\n", "no record starts here"),
    "short sample": (lambda r: r.record(9, r.pack("Q", 1)), "doesn't fit"),
    "long sample": (lambda r: r.record(9, r.pack("Q", 1) + bytes(80)), "doesn't fit"),
    "long chain": (lambda r: r.record(9, r.pack("6Q", 2, 0, 0, 0, 0, 2**61)), "doesn't fit"),
    "unknown id": (lambda r: r.record(9, r.pack("5Q", 9, 0, 0, 0, 0)), "none of the 2 events"),
    "short map": (lambda r: r.record(10, bytes(40)), "too short"),
    "endless name": (lambda r: r.record(3, bytes(8) + b"x" * 8 + bytes(24)), "too short"),
    "id of no event": (lambda r: r.record(32774, r.pack("3Q", 1, 2, 9)), "isn't described"),
    "no zstd": (lambda r: r.record(81, b"not zstd"), "can't decompress"),
    "overflowed 83": (lambda r: r.record(83, r.pack("Q", 65530)), "shorter than the data"),
    "zeros in zstd": (lambda r: compressed(r, bytes(64)), "no record starts here"),
    "zstd in zstd": (lambda r: compressed(r, compressed(r, r.record(68))), "holds another"),
}


@pytest.mark.parametrize("container", ["as_file", "as_pipe"])
@pytest.mark.parametrize("kind", BAD_RECORDS)
def test_bad_record(source, container, kind):
    make, complaint = BAD_RECORDS[kind]
    recording = ten_samples(w.Event(), w.Event("b", w.Event().sample_type | w.CALLCHAIN))
    recording.records.insert(6, make(recording))
    data = getattr(recording, container)()
    offset = data.index(recording.records[0]) + 6 * SAMPLE_SIZE
    assert_damaged(source(data), complaint, offset, 6)


@pytest.mark.parametrize("kind", ["payload", "zstd"])
def test_data_that_ends_inside_something(source, kind):
    recording = ten_samples()
    if kind == "payload":
        recording.add_with_payload(71, recording.pack("Q32x", 2**64 - 1), b"some")
    else:
        recording.records.append(compressed(recording, recording.records[0][:20]))
    data = recording.as_pipe()
    assert_damaged(source(data), "cut short, inside a record", len(data), SAMPLES)


def test_a_second_event_after_samples_that_had_no_need_of_ids(source):
    recording = ten_samples(w.Event(sample_type=w.IP | w.TIME))
    offset = len(recording.as_pipe())
    recording.add(64, recording.attr(w.Event()))
    assert_damaged(source(recording.as_pipe()), "second event", offset, SAMPLES)


@pytest.mark.parametrize(
    ("at", "value"), [(8, 8), (16, 0), (16, 100), (24, 2**63), (32, 0), (32, 2**40), (40, 0)]
)
def test_a_damaged_header_has_no_partial_cure(source, at, value):
    recording = ten_samples()
    data = recording.as_file()
    with pytest.raises(cperf.FormatError, match=r"offset \d+.*copy the file again"):
        load(source(data[:at] + recording.pack("Q", value) + data[at + 8 :]), partial=True)


def tar(data):
    member = tarfile.TarInfo("perf.data")
    member.size = len(data)
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


LOOK_ALIKES = {
    "is empty": lambda data: b"",
    "header is cut short at offset 5": lambda data: data[:5],
    "header is cut short at offset 60": lambda data: data[:60],
    "ends before it describes an event": lambda data: ten_samples().as_pipe()[:16],
    "text; give the file": lambda data: b"# Samples: 1K of event 'cycles'\n",
    "gzip file": gzip.compress,
    "bzip2 file": bz2.compress,
    "xz file": lzma.compress,
    "zstd file": zstandard.compress,
    "tar archive": tar,
    "before 2012": lambda data: b"PERFFILE" + data[8:],
    "ELF binary": lambda data: b"\x7fELF" + bytes(60),
    "Git LFS pointer": lambda data: b"version https://git-lfs.github.com/spec/v1\n",
    "binary data of another kind": lambda data: data[1:],
}


@pytest.mark.parametrize("description", LOOK_ALIKES)
def test_no_recording(tmp_path, description):
    path = tmp_path / "mystery"
    path.write_bytes(LOOK_ALIKES[description](ten_samples().as_file()))
    for read in cperf.importPerf, load, lambda path: load(path, partial=True):
        with pytest.raises(cperf.FormatError, match=f"mystery: .*{description}"):
            read(path)
    with pytest.raises(cperf.FormatError, match=description):
        load(path.read_bytes())


@pytest.mark.parametrize("container", ["as_file", "as_pipe"])
def test_limit_on_events(container):
    def with_events(count):
        recording = w.Recording(*[w.Event(None)] * count, attr_size=64)
        return getattr(recording.sample(1, event=count - 1), container)()

    assert load(with_events(16384)).samples == {"cpu-clock#16384": 1}
    with pytest.raises(cperf.FormatError, match="limit of 16384 events"):
        load(with_events(16385))


def test_limit_on_event_ids():
    """All events share one long list of zeros."""
    recording = w.Recording(*[w.Event(None)] * 257)
    data = bytearray(recording.sample(1).as_file())
    for event in range(1, 258):
        end = 104 + 8 * 257 + 144 * event
        data[end - 16 : end] = recording.pack("QQ", len(data), 8 << 16)
    with pytest.raises(cperf.FormatError, match="limit of 16777216 event ids"):
        load(bytes(data) + bytes(8 << 16))


def test_limit_on_one_compressed_record():
    def with_mebibytes(count):
        recording = ten_samples()
        packer = zstandard.ZstdCompressor().compressobj()
        data = packer.compress(recording.record(71, recording.pack("Q32x", count << 20)))
        data += b"".join(packer.compress(bytes(1 << 20)) for _ in range(count)) + packer.flush()
        return recording.add(81, data).as_file()

    assert load(with_mebibytes(255)).samples == {"named": SAMPLES}
    with pytest.raises(cperf.FormatError, match="limit of 256 MiB"):
        load(with_mebibytes(256))


def test_limit_on_the_zstd_window():
    def with_window(bits):
        recording = ten_samples()
        how = zstandard.ZstdCompressionParameters(window_log=bits)
        packer = zstandard.ZstdCompressor(compression_params=how).compressobj()
        data = packer.compress(recording.records[0]) + packer.flush(
            zstandard.COMPRESSOBJ_FLUSH_BLOCK
        )
        return recording.add(81, data).as_file()

    assert load(with_window(27)).samples == {"named": SAMPLES + 1}
    with pytest.raises(cperf.FormatError, match="too much memory"):
        load(with_window(28))


def test_a_directory_that_lacks_its_last_file(tmp_path):
    recording = w.Recording()
    recording.add(69, recording.pack("9Q", 2, 1, 0, 0, w.PID, 1, 1, 1, w.PID)).sample(1, count=2)
    path = recording.write(tmp_path / "perf.data", "directory")
    assert load(path).samples == {"cpu-clock": 2}
    (path / "data.1").unlink()
    with pytest.raises(cperf.FormatError, match=r"data\.1.*missing"):
        load(path)
