"""Sorting what was said into themes."""
