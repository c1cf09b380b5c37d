"""Maps belong to a process and to a span of time, whatever their order in the file."""

import pytest

import cperf
from support import binutils
from support.checks import assert_sums, counts
from support.sampled import BASE, build_impostor
from support.writer import PID, Event, Recording


@pytest.fixture(scope="module")
def other(tmp_path_factory, three_to_one):
    """Its `wrong` is where three_to_one's `heavy` is."""
    program = build_impostor(tmp_path_factory.mktemp("other") / "other")
    assert binutils.symbols(program)["wrong"] == binutils.symbols(three_to_one)["heavy"]
    return program


@pytest.fixture(scope="module")
def spot(three_to_one):
    return BASE + binutils.symbols(three_to_one)["heavy"]


@pytest.fixture
def load(tmp_path):
    def load(recording):
        profile = cperf.load(recording.write(tmp_path / "perf.data"))
        assert_sums(profile)
        return profile

    return load


@pytest.mark.parametrize("rounds", [False, True])
def test_samples_come_before_their_map(load, three_to_one, spot, rounds):
    recording = Recording().sample(spot, time=20, count=3)
    if rounds:
        recording.end_round().end_round().end_round()
    recording.map_binary(three_to_one, base=BASE, time=10)
    assert counts(load(recording)) == {"heavy": 3}


def test_one_address_by_time(load, three_to_one, other, spot):
    recording = Recording()
    for binary, time in (three_to_one, 30), (other, 20), (three_to_one, 10):
        recording.map_binary(binary, base=BASE, time=time)
    for time, count in (35, 1), (5, 2), (25, 4), (15, 8):
        recording.sample(spot, time=time, count=count)
    assert counts(load(recording)) == {"heavy": 9, "wrong": 4, "[unknown]": 2}


def test_fork_copies_the_maps_of_its_moment(load, three_to_one, other, spot):
    recording = Recording().map_binary(three_to_one, base=BASE).fork(200, PID)
    recording.map_binary(other, base=BASE).sample(spot, pid=200, count=3).sample(spot)
    assert counts(load(recording)) == {"heavy": 3, "wrong": 1}


def test_exec_drops_only_its_own_maps(load, three_to_one, spot):
    recording = Recording().map_binary(three_to_one, base=BASE).fork(200, PID)
    recording.comm("next", pid=200, is_exec=True).sample(spot, pid=200).sample(spot, count=3)
    assert counts(load(recording)) == {"heavy": 3, "[unknown]": 1}


def test_synthesized_fork_keeps_the_childs_maps(load, three_to_one, other, spot):
    recording = Recording().map_binary(other, base=BASE, time=0)
    recording.map_binary(three_to_one, base=BASE, pid=200, time=0)
    recording.fork(200, PID, time=0, synthesized=True).sample(spot, pid=200, count=3).sample(spot)
    assert counts(load(recording)) == {"heavy": 3, "wrong": 1}


def test_map_over_the_middle_leaves_both_ends(load, three_to_one, other, spot):
    symbols = binutils.symbols(three_to_one)
    first, middle, last = sorted(["heavy", "light", "main"], key=symbols.get)
    ((offset, address, _),) = binutils.code_segments(other)
    recording = Recording().map_binary(three_to_one, base=BASE)
    recording.mmap(BASE + symbols[middle], 4, other, offset=symbols["heavy"] - address + offset)
    for name, count in (first, 1), (middle, 2), (last, 4):
        recording.sample(BASE + symbols[name], count=count)
    recording.sample(BASE + symbols[middle] + 4, count=8)
    assert counts(load(recording)) == {first: 1, "wrong": 2, last: 4, middle: 8}


def test_500_processes_at_500_addresses_are_one_binary(load, three_to_one, spot):
    ((offset, address, size),) = binutils.code_segments(three_to_one)
    recording = Recording()
    for pid in range(1, 501):
        recording.mmap(BASE + address + (pid << 20), size, three_to_one, offset=offset, pid=pid)
        recording.sample(spot + (pid << 20), pid=pid)
    profile = load(recording)
    assert counts(profile) == {"heavy": 500}
    assert len(profile.binaries) == 1


def test_nameless_and_unmapped_samples_are_counted(load, three_to_one):
    ((offset, _, size),) = binutils.code_segments(three_to_one)
    recording = Recording().mmap(BASE, 1 << 20, three_to_one)
    recording.sample(BASE + offset + size + 8, count=3).sample(0x5000).sample(0x6000)
    profile = load(recording)
    assert [
        (f.binary.name, f.name, [(each.text, each.samples["cpu-clock"]) for each in f.instructions])
        for f in profile.functions
    ] == [
        ("three_to_one", "[unknown]", [(None, 3)]),
        ("[unknown]", "[unknown]", [(None, 1), (None, 1)]),
    ]


def test_samples_and_period_are_kept_apart(load, three_to_one, spot):
    events = Event("idle"), Event("faults", config=2), Event(None, type=0, config=0)
    recording = Recording(*events).map_binary(three_to_one, base=BASE)
    recording.sample(spot, event=1, period=2**40, count=3).sample(spot, event=2, period=7)
    profile = load(recording)
    assert profile.events == ["page-faults", "cycles"]
    for part in profile, profile.binaries[0], profile.function("heavy").instructions[0]:
        assert part.samples == {"page-faults": 3, "cycles": 1}
        assert part.period == {"page-faults": 3 * 2**40, "cycles": 7}


def test_import_lists_what_is_over_half_a_percent_of_any_event(tmp_path, three_to_one):
    symbols = binutils.symbols(three_to_one)
    recording = Recording(Event("a"), Event("b", config=2)).map_binary(three_to_one)
    recording.sample(symbols["heavy"], period=9899).sample(symbols["light"], period=51)
    recording.sample(symbols["main"], period=50).sample(symbols["_start"], event=1)
    functions = cperf.importPerf(recording.write(tmp_path / "perf.data"))["functions"]
    assert {name: function["counters"] for name, function in functions.items()} == {
        "heavy": {"a": 9899},
        "light": {"a": 51},
        "_start": {"b": 1},
    }
