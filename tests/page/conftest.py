"""A browser, and a program whose samples the tests place one by one."""

import warnings

import pytest

from cperf import ProfileWarning
from cperf.cli import main
from support import binutils
from support.tools import build, need, run
from support.writer import CALLCHAIN, Event, Recording

PROGRAM = r"""
#define FUNCTION __attribute__((noipa)) long
FUNCTION leaf(long n) { return n * 3; }
FUNCTION markup(long n) { return n + 7; /* </script><i>y</i> */ }
FUNCTION looper(long n)
{
    long sum = 0;
    for (long i = 0; i < n; i++)
        sum += leaf(i) EXTRA;
    return sum;
}
FUNCTION rare(long n) { return n - 1; }
int main(int argc, char **argv) { return looper(argc) + markup(argc) + rare(argc); }
"""


class Program:
    MARKUP = "</script><b>x</b>"

    def __init__(self, folder, source=PROGRAM, extra=""):
        (folder / "program.c").write_text(source)
        self.path = build(folder / "program", folder / "program.c", "-O1", f"-DEXTRA={extra}")
        run("objcopy", f"--redefine-sym=markup={self.MARKUP}", self.path)
        self.symbols = binutils.symbols(self.path)

    def code(self, name):
        """{address: text}"""
        return binutils.disassembly(self.path, "objdump", f"--disassemble={name}")

    def recording(self, *events):
        kind = Event().sample_type | CALLCHAIN
        chosen = [Event(name, kind, config=n) for n, name in enumerate(events or ["cpu-clock"])]
        return Recording(*chosen).map_binary(self.path)

    def sample(self, recording, *stack, at=None, **how):
        """`stack` has the outermost first."""
        ip = at or self.symbols[stack[-1]]
        callers = [self.symbols[name] + 1 for name in reversed(stack[:-1])]
        recording.sample(ip, chain=[ip, *callers], **how)


@pytest.fixture(scope="session")
def make_program(tmp_path_factory):
    return lambda **how: Program(tmp_path_factory.mktemp("program"), **how)


@pytest.fixture(scope="session")
def program(make_program):
    return make_program()


@pytest.fixture(scope="session")
def recording(program, tmp_path_factory):
    """Of cpu-clock, looper has 60%, leaf 25%, the markup 10%, and a missing library 5%."""
    made = program.recording("cpu-clock", "page-faults")
    addresses = list(program.code("looper"))
    for position, count in (5, 30), (1, 20), (8, 10):
        program.sample(made, "main", "looper", at=addresses[position], count=count)
    program.sample(made, "main", "looper", "leaf", count=25)
    program.sample(made, "main", program.MARKUP, count=10)
    made.mmap(0x7000_0000, 0x1000, "/absent/libgone.so").sample(0x7000_0010, count=5)
    program.sample(made, "main", "rare", event=1, count=3)
    program.sample(made, "main", "looper", "leaf", event=1)
    return made.write(tmp_path_factory.mktemp("recording") / "perf.data")


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Runs a cperf command, and gives the file that it wrote."""

    def write(*arguments, name="page.html"):
        output = tmp_path_factory.mktemp("page") / name
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ProfileWarning)
            assert main([*map(str, arguments), "-o", str(output)]) == 0
        return output

    return write


@pytest.fixture(scope="session")
def report(write, recording, program):
    """pytest's folders are private, so the sources' has to be named."""
    return write("export", recording, "--source-dirs", program.path.parent)


@pytest.fixture(scope="module")
def tab():
    """A module's tests share it, because a new one takes longer than most of them."""
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"))
        yield browser.new_page(viewport={"width": 1400, "height": 800}, offline=True)
        browser.close()


@pytest.fixture
def expect():
    return pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def visit(tab):
    """Opens a page. The test fails if that logs anything, or asks for anything but itself."""
    faults, visited = [], set()
    listeners = {
        "console": lambda message: faults.append(message.text),
        "pageerror": lambda error: faults.append(error.stack),
        "request": lambda request: request.url in visited or faults.append(request.url),
    }

    def visit(path, fragment=""):
        visited.add(path.as_uri())
        if tab.url.startswith(path.as_uri()):  # A change of fragment alone would load nothing.
            tab.goto("about:blank")
        tab.goto(path.as_uri() + fragment)
        tab.wait_for_selector("#tabs [aria-current]")
        return tab

    for name, listener in listeners.items():
        tab.on(name, listener)
    yield visit
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert faults == []
