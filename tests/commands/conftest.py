import pytest

from support.scenes import busy_scene


@pytest.fixture
def busy(three_to_one, tmp_path, monkeypatch):
    """perf.data in the current folder."""
    monkeypatch.chdir(tmp_path)
    return busy_scene(three_to_one).write(tmp_path / "perf.data")
