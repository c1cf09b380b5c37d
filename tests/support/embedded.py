"""Stripping a binary as Fedora and Android do."""

import lzma

from support.tools import run


def debug_data(binary, *names):
    """An ELF file with just these of a binary's symbols."""
    path = binary.with_name("mini")
    run("objcopy", "--only-keep-debug", binary, path)
    run("objcopy", "-S", *(f"--keep-symbol={name}" for name in names), path)
    return path.read_bytes()


def strip_leaving(output, binary, section):
    """`section` is what its .gnu_debugdata holds."""
    output.with_name("section").write_bytes(section)
    added = f"--add-section=.gnu_debugdata={output.with_name('section')}"
    run("objcopy", "--strip-all", added, binary, output)
    return output


def xz(data):
    return lzma.compress(data, preset=0)
