"""Whole files through a checkpoint: predictions, and reports on reviews."""
