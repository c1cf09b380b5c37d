"""The benchmarks, which `make bench` runs. They print the table in docs/performance.md."""
