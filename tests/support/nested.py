"""A recording of programs/nested.c, with known counts in known loops and lines."""

import re

from support.scenes import BASE, Scene
from support.tools import PROGRAMS, run

SOURCE = PROGRAMS / "nested.c"
LINES = {
    found[1]: number
    for number, line in enumerate(SOURCE.read_text().splitlines(), 1)
    if (found := re.search(r"/\* ([\w ]+) \*/", line))
}
#: An instruction of the inner loop, of the outer, of neither, and of the vector loop.
SAMPLES = {"0x1111": 60, "call.*<note": 15, "0x3333": 5, "(pxor|xorps)": 20}


def nested_recording(folder, compiler, debug="-g", samples=SAMPLES):
    """The compiler's remarks are in the same folder."""
    flags = debug, "-O3", "-fno-unroll-loops", "-fPIE", "-fsave-optimization-record"
    run(compiler, *flags, "-c", SOURCE, cwd=folder)
    run(compiler, "-pie", "nested.o", "-o", "nested", cwd=folder)
    listing = run("objdump", "-d", "--no-show-raw-insn", folder / "nested")
    scene = Scene(folder / "nested")
    for pattern, count in samples.items():
        address = re.search(rf"^ *(\w+):\t.*{pattern}", listing, re.M)[1]
        scene.sample(BASE + int(address, 16), count=count)
    return scene.write(folder / "perf.data")
