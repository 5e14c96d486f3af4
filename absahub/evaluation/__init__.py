"""Scoring a checkpoint, or the predictions of another system, on a test split."""
