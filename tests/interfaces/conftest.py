import pytest

from support import binutils
from support import writer as w
from support.native import PATIENCE, state_of, wait_until
from support.tools import script

BASE = 0x5555_0000_0000


@pytest.fixture(scope="session")
def recording_of():
    """Makes a recording with periods of 30 and 10 at the starts of `heavy` and `light`."""

    def recording_of(program, event="cpu-clock", **how):
        symbols = binutils.symbols(program)
        recording = w.Recording(w.Event(event)).map_binary(program, base=BASE, **how)
        recording.sample(BASE + symbols["heavy"], period=10, count=3)
        return recording.sample(BASE + symbols["light"], period=10)

    return recording_of


@pytest.fixture(scope="session")
def recorded(tmp_path_factory, three_to_one, recording_of):
    return recording_of(three_to_one).write(tmp_path_factory.mktemp("recorded") / "perf.data")


class HangingTool:
    """A tool that starts a child, and that waits with it for longer than any test."""

    def __init__(self, folder):
        self._note = folder / "pids"
        body = f"cd {folder}; sleep {PATIENCE * 3} & echo $$ $! >new; mv new pids; wait"
        self.path = script(folder / "hang", body)

    def wait_for_start(self):
        wait_until(self._note.exists)

    def wait_for_end(self):
        wait_until(lambda: set(map(state_of, self._note.read_text().split())) <= {None, "Z"})


@pytest.fixture
def hanging_tool(tmp_path):
    return HangingTool(tmp_path)
