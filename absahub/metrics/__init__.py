"""Metrics as functions. Each `*_module` wraps them for `evaluate`, which is slow to import."""
