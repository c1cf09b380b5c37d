"""An attribute that is worked out on first use."""

from __future__ import annotations

__all__ = ["lazy"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from functools import cached_property as lazy
    from typing import Any
else:

    class lazy:
        """As functools.cached_property, which is slow to import, and before Python 3.12 makes all
        objects of a class wait for each other. Threads that race agree.
        """

        def __init__(self, make: Callable[[Any], Any]) -> None:
            self.make = make
            self.__doc__ = make.__doc__

        def __get__(self, owner: Any, _: type) -> Any:
            if owner is None:
                return self
            return owner.__dict__.setdefault(self.make.__name__, self.make(owner))
