"""Builds and scores the ready models: `python -m benchmarks.ready NAME`."""
