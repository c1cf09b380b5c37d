"""Runs the benchmarks that are named, or all. A benchmark is a module here that has a `main`."""

import importlib
import os
import pkgutil
import sys

import bench
from bench import table
from bench.workloads import FOLDER

names = [each.name for each in pkgutil.iter_modules(bench.__path__) if each.name != "__main__"]
modules = {name: importlib.import_module(f"bench.{name}") for name in names}
benchmarks = {name: module.main for name, module in modules.items() if hasattr(module, "main")}

if unknown := set(sys.argv[1:]) - benchmarks.keys():
    sys.exit(f"no benchmark is called {unknown.pop()}; choose from {', '.join(benchmarks)}")
os.environ["PERF_BUILDID_DIR"] = str(FOLDER / "empty-build-id-cache")
os.environ.pop("DEBUGINFOD_URLS", None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
table.header()
for chosen in sys.argv[1:] or benchmarks:
    benchmarks[chosen]()
