"""Measurements for docs/benchmarks.md. Run `python -m benchmarks --help`."""
