"""Keeping where the kernel was in memory out of the files that are made for sharing.

One run-time address of the kernel's is enough to undo KASLR on the recorded machine.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cperf._types import Tables

_PAGE = 4096
_KERNEL_HALF = 2**63
#: No program has an address above this. In a branch stack, a kernel's may have lost its top bits.
_USER_END = 2**56
#: What an address with no map becomes if it may be the kernel's: on 64-bit machines, and on others.
HIDDEN_ADDRESSES = _KERNEL_HALF, 0


def without_kernel_addresses(tables: Tables) -> Tables:
    """The kernel's and each module's addresses count from the page of their lowest.

    Those from an ELF file were fixed when it was linked, and stay. Addresses that had no map become
    one, where they may be the kernel's.
    """
    binaries, functions, locations = tables["binaries"], tables["functions"], tables["locations"]
    binary_of, kinds = functions["binary"], binaries["kind"]
    listed = {binary_of[row] for row in set(tables.get("instructions", {}).get("function", ()))}
    lowest = {
        binary: 2**64
        for binary, kind in enumerate(kinds)
        if kind in ("kernel", "module") and not binaries["arch"][binary] and binary not in listed
    }
    if not lowest and "unknown" not in kinds:
        return tables
    starts = list(zip(binary_of, functions["address"], functions["size"], strict=True))
    owners = map(binary_of.__getitem__, locations["function"])
    places = list(zip(owners, locations["address"], strict=True))
    for binary, address in places + [start[:2] for start in starts if start[2]]:
        # Version 1 gives `[unknown]` a location at 0, which is no run-time address.
        if binary in lowest and address:
            lowest[binary] = min(lowest[binary], address - address % _PAGE)
    # Elsewhere, the kernel has no half of the addresses to itself.
    limit = _KERNEL_HALF if "64" in (tables["machine"]["arch"] or "64") else 0

    def hidden(binary: int, address: int) -> int:
        if kinds[binary] == "unknown":
            return limit if address >= min(limit, _USER_END) else address
        return max(address - lowest.get(binary, 0), 0)

    return tables | {
        "functions": functions
        | {"address": [hidden(b, at) if size else at for b, at, size in starts]},
        "locations": locations | {"address": [hidden(*place) for place in places]},
    }
