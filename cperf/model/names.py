"""Labels that tell a profile's functions from their namesakes."""

from __future__ import annotations

from cperf._core import label, namesake_numbers, parent_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from cperf.model.parts import Function

__all__ = ["label", "numbers_of", "parent_name", "unique_names"]


def numbers_of(functions: Sequence[Function]) -> list[int]:
    """0 for a function with no namesake, and else its number among those in its binary."""
    return namesake_numbers([(f.name, f.binary.name, f.binary.path, f.address) for f in functions])


def unique_names(
    functions: Sequence[Function], *, beside_binary: bool = False
) -> dict[Function, str]:
    """A name for each function, which tells it from its namesakes as `importPerf` does.

    One that is shown beside its binary's name doesn't repeat that.
    """
    return {
        f: label(f.name, None if beside_binary else f.binary.name, number) if number else f.name
        for f, number in zip(functions, numbers_of(functions), strict=True)
    }
