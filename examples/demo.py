"""Print a recording's hot functions, and the hottest one's instructions."""

from pathlib import Path

import cperf

HERE = Path(__file__).parent

result = cperf.importPerf(HERE / "demo.data", binaryCacheRoot=HERE / "root")
((event, total),) = result["counters"].items()

print(f"Hot functions, by {event}:")
for name, function in result["functions"].items():
    print(f"{function['counters'][event] / total:8.2%}  {name}")

name, hottest = next(iter(result["functions"].items()))
print(f"\nInstructions of {name}:")
for counts, address, text in hottest["data"]:
    share = f"{counts[event] / hottest['counters'][event]:.2%}" if counts else ""
    print(f"{share:>8}  {address:x}  {text.strip()}")
