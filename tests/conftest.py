import os

import pytest

from support.perf import BUSY_WARNINGS
from support.tools import build


def pytest_configure(config):
    """Other warnings are errors. `pytest.warns` still sees these."""
    config.addinivalue_line("filterwarnings", f"ignore:{BUSY_WARNINGS}:cperf.ProfileWarning")


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    """Keeps the developer's settings and build-id cache out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PERF_BUILDID_DIR", str(tmp_path_factory.mktemp("build-id-cache")))
        patch.setenv("PERF_CONFIG", os.devnull)
        for name in "LNT_BINARY_CACHE_ROOT", "CMAKE_NM", "CMAKE_OBJDUMP", "DEBUGINFOD_URLS":
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    """What one file's tests put in the build-id cache must not give names to another's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PERF_BUILDID_DIR", str(tmp_path_factory.mktemp("build-id-cache")))
        yield


@pytest.fixture(scope="session")
def three_to_one(tmp_path_factory):
    """A program that tests share, and so must leave as it is."""
    return build(tmp_path_factory.mktemp("shared") / "three_to_one", "three_to_one.c")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """.ci/run installs all that the tests need, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CPERF_TEST_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CPERF_TEST_NO_SKIPS forbids: {report.longrepr}"
    return report
