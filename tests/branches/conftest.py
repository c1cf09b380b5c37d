import functools

import pytest

from support.branches import Trace
from support.command import cperf_command


@pytest.fixture(scope="session")
def traced(tmp_path_factory):
    """Gives the trace of trips.c with these options and arguments."""

    @functools.cache
    def traced(option="-O2", *arguments):
        return Trace(tmp_path_factory.mktemp("trace"), option, arguments=arguments)

    return traced


@pytest.fixture(scope="session")
def recording(traced, tmp_path_factory):
    path = tmp_path_factory.mktemp("commands") / "perf.data"
    return traced().windows(cost=lambda _: 1).write(path)


@pytest.fixture(scope="session", params=["recording", "saved"])
def source(request, recording):
    if request.param == "recording":
        return recording
    cperf_command("export", recording, "-o", recording.with_name("saved.json"))
    return recording.with_name("saved.json")
