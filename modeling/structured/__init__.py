"""Structured sentiment: every opinion as holder, target, expression and polarity."""

from absahub.modeling.structured import parsers, racl, slots  # noqa: F401
