"""Each folder uses only the folders below it, and no Python modules import each other."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter

from support.tools import REPOSITORY

PACKAGE = REPOSITORY / "cperf"


def in_order(uses):
    """Raises CycleError, with the circle, if there is one."""
    return list(TopologicalSorter({k: v - {k} for k, v in uses.items()}).static_order())


def imports(node):
    """The modules that run with this code, also from inside functions."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield node.module
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imports(child)


def test_python_modules_have_no_import_circle():
    uses = {
        ".".join(path.relative_to(REPOSITORY).with_suffix("").parts): set(
            imports(ast.parse(path.read_text()))
        )
        for path in PACKAGE.rglob("*.py")
    }
    order = in_order(uses)
    assert order.index("cperf.model.profile") < order.index("cperf.reading.loading")


def test_c_folders_have_no_include_circle():
    uses = defaultdict(set)
    for path in PACKAGE.glob("core/*/*.[ch]"):
        uses[path.parent.name].update(re.findall(r'#include "(\w+)/', path.read_text()))
    assert in_order(uses)[0] == "base"
