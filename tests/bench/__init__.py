"""The benchmarks, which `make bench` runs. They print the tables in docs/performance.md."""
