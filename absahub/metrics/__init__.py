"""Metrics as plain functions. `absahub.metrics.modules` wraps them for the `evaluate` library."""
