"""DuckDB, as a program: its Python module can't run without the GIL."""

import json
import os
import sys

from support.tools import run


def duckdb(query):
    """The rows, as tuples."""
    copy = f"copy ({query.rstrip().removesuffix(';')}) to '/dev/stdout' (format json);"
    output = run(sys.executable, "-m", "duckdb_cli", "-init", os.devnull, "-bail", input=copy)
    return [tuple(json.loads(line).values()) for line in output.splitlines()]
