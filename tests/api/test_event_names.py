"""Counts by an event's short name."""

import pickle

import pytest

import cperf
from support.scenes import Scene
from support.writer import Event


def test_every_part_takes_a_short_name(three_to_one, tmp_path):
    scene = Scene(three_to_one, Event("cpu-clock:ppp")).hit("heavy", 3)
    profile = cperf.load(scene.write(tmp_path / "perf.data"), stacks=True)
    function = profile.function("heavy")
    (instruction,) = [each for each in function.instructions if each.samples]
    for part in (
        profile,
        function,
        instruction,
        *profile.binaries,
        *profile.threads,
        *profile.stacks,
    ):
        assert part.samples["cpu-clock"] == part.samples.get("cpu-clock") == 3
        assert "cpu-clock" in part.period
        assert "cpu-clock:u" not in part.period
        assert pickle.loads(pickle.dumps(part.samples)) == {"cpu-clock:ppp": 3}


@pytest.mark.parametrize("other", ["cycles:k", "cycles"])
def test_a_short_name_means_the_same_in_all_parts(three_to_one, tmp_path, other):
    scene = Scene(three_to_one, Event("cycles:uP"), Event(other, config=1))
    scene.hit("heavy", 3).hit("main", 2, event=1)
    samples = cperf.load(scene.write(tmp_path / "perf.data")).function("heavy").samples
    assert samples["cycles:u"] == 3
    assert samples.get("cycles") is None
    with pytest.raises(KeyError):
        samples["cycles"]
