"""ASQP's quads: `text####[[target, category, polarity, expression]]`, strings with no offsets."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.entries import Entry
from absahub.dataset_scripts.readers.opinion_lines import (
    hashed_line,
    line_entries,
    polarity,
    spaced_words,
)
from absahub.errors import AbsahubError
from absahub.records import Opinion, QuotedOpinion, Span
from absahub.text.words import check_limits, find_mentions

_EXAMPLE = "Good soup .####[['soup', 'food quality', 'positive', 'Good']]"
_LEAST_LIKENESS = 0.85
_LONGEST_MISQUOTED = 1_000  # characters of text: the search for a near match is slow
_MOST_PLACES = 20


def read_asqp(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    return line_entries(path, _fill, encoding)


def _fill(entry: Entry, line: str) -> None:
    entry.text, quads, _ = hashed_line(line, _EXAMPLE)
    check_limits(entry.text, len(quads))
    entry.quoted = [_quoted(quad) for quad in quads]
    entry.unlabelled = ["holder", "implicit_expression"]
    entry.opinions = []
    for quoted in entry.quoted:
        # One that cannot be placed is left to `quoted`, lest it pass for an implicit opinion.
        if readings := _readings(entry.text, quoted):
            unused = (opinion for opinion in readings if opinion not in entry.opinions)
            entry.opinions.append(next(unused, readings[0]))


def _quoted(quad: Any) -> QuotedOpinion:
    match quad:
        case [str(target), str(category), label, str(expression)]:
            return QuotedOpinion(
                target=_explicit(target),
                expression=_explicit(expression),
                polarity=polarity(label),
                category=category.strip() or None,
            )
    raise AbsahubError(f"{quad!r:.80} is not a quad. Write it like {_EXAMPLE}")


def _explicit(string: str) -> str | None:
    return None if string.strip() in ("NULL", "") else " ".join(string.split())


def _readings(text: str, quoted: QuotedOpinion) -> list[Opinion]:
    """Each way to place the strings, with the nearest pair first."""
    pairs = product(_places(text, quoted["target"]), _places(text, quoted["expression"]))
    return [
        Opinion(
            holder=[],
            target=target,
            expression=expression,
            polarity=quoted["polarity"],
            category=quoted["category"],
        )
        for target, expression in sorted(pairs, key=lambda pair: _gap([*pair[0], *pair[1]]))
    ]


def _gap(spans: list[Span]) -> int:
    if len(spans) < 2:
        return 0
    return abs(max(span["start"] for span in spans) - min(span["end"] for span in spans))


def _places(text: str, string: str | None) -> list[list[Span]]:
    if string is None:
        return [[]]
    exact = re.finditer(rf"(?<!\S){re.escape(string)}(?!\S)", text)
    spans = [Span(start=match.start(), end=match.end()) for match in exact]
    spans = spans or list(find_mentions(text, string)) or _misquoted(text, string)
    return [[span] for span in spans[:_MOST_PLACES]]


def _misquoted(text: str, string: str) -> list[Span]:
    """The words that are nearly the string, as when an annotator lost its last letter."""
    words, length = spaced_words(text), len(string.split())
    if length == 1 or len(text) > _LONGEST_MISQUOTED:  # one word's near match is another word
        return []
    runs = {
        text[first["start"] : last["end"]]: Span(start=first["start"], end=last["end"])
        for index, first in enumerate(words)
        for last in words[index + length - 2 : index + length + 1]
    }
    return [runs[run] for run in get_close_matches(string, runs, 1, _LEAST_LIKENESS)]
