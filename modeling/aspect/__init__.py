"""Aspect-level sentiment classification: the polarity of a given span."""
