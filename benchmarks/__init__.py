"""Measurements of speed, load and accuracy. Each runs as `python -m benchmarks.NAME`."""
