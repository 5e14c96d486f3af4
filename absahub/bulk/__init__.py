"""Whole files through a checkpoint, resumably."""
