"""Triplets: `text####[([target words], [expression words], 'POS')]`.

ASTE-V2 lists every word of a span. DMASTE gives the first and last, has `[-1]` for an implicit
target, and adds `####domain`.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.entries import Entry
from absahub.dataset_scripts.readers.opinion_lines import (
    hashed_line,
    line_entries,
    polarity,
    spaced_words,
    word_span,
)
from absahub.errors import AbsahubError
from absahub.records import Opinion, Span

_EXAMPLE = "Good soup .####[([1], [0], 'POS')]"


def read_aste(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    return line_entries(path, _fill, encoding)


def _fill(entry: Entry, line: str) -> None:
    entry.text, triplets, domain = hashed_line(line, _EXAMPLE)
    words = spaced_words(entry.text)
    entry.opinions = [_opinion(words, triplet) for triplet in triplets]
    entry.unlabelled = ["holder", "implicit_target", "implicit_expression"]
    if domain is not None:
        entry.unlabelled.remove("implicit_target")


def _opinion(words: list[Span], triplet: Any) -> Opinion:
    match triplet:
        case [[*target], [*expression], label] if all(type(i) is int for i in target + expression):
            return Opinion(
                holder=[],
                target=_span(words, target),
                expression=_span(words, expression),
                polarity=polarity(label),
            )
    raise AbsahubError(f"{triplet!r:.80} is not a triplet. Write it like {_EXAMPLE}")


def _span(words: list[Span], indices: list[int]) -> list[Span]:
    return [] if set(indices) <= {-1} else word_span(words, min(indices), max(indices))
