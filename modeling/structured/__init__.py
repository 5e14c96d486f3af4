"""Structured sentiment: every opinion as holder, target, expression and polarity."""
