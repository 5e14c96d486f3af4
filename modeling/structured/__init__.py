"""Structured sentiment: every opinion as holder, target, expression and polarity."""

from absahub.modeling.structured import parsers, racl, ranked_slots  # noqa: F401
from absahub.modeling.structured.pairs import model  # noqa: F401
