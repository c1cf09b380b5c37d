"""Writing an output under a temporary name."""

import stat

import pytest

from cperf.base.files import write_file


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444])
def test_a_replacement_is_never_open_to_more_people_than_the_old_file(tmp_path, mode):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    path.chmod(mode)

    def pieces():
        (temporary,) = set(tmp_path.iterdir()) - {path}
        assert not mode_of(temporary) & ~mode & 0o077
        yield b"new"

    write_file(path, pieces())
    assert (path.read_bytes(), mode_of(path)) == (b"new", mode)
