"""Markdown tables for the docs."""

from collections.abc import Iterable, Sequence

# The columns that are not of numbers.
_WORDS = ("method", "methods", "encoder", "sees", "corpus", "with", "words")


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---" if name in _WORDS else "--:" for name in header], *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
