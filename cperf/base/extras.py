"""The libraries that only some features need."""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def extra(module: str, name: str) -> Any:
    """Import a module that comes with `pip install 'cperf[name]'`."""
    package = module.partition(".")[0]
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        cure = f"pip install {package}, or install cperf with its extra [{name}]"
        raise ModuleNotFoundError(f"this needs {package}: {cure}", name=package) from None
