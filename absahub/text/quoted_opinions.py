"""Finding in a text the opinions that are given as strings."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import product

from absahub.records import Opinion, QuotedOpinion, Span
from absahub.text.words import find_mentions

_MIN_SIMILARITY = 0.85
_LONGEST_MISQUOTED = 1_000  # characters of text: the search for a near match is slow
_MOST_PLACES = 20


def spaced_words(text: str) -> list[Span]:
    return [{"start": word.start(), "end": word.end()} for word in re.finditer(r"\S+", text)]


def placed(text: str, quoted: Iterable[QuotedOpinion]) -> list[Opinion]:
    """One that cannot be placed is left out, lest it pass for an implicit opinion."""
    opinions: list[Opinion] = []
    for given in quoted:
        if readings := _readings(text, given):
            unused = (opinion for opinion in readings if opinion not in opinions)
            opinions.append(next(unused, readings[0]))
    return opinions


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
    return [runs[run] for run in get_close_matches(string, runs, 1, _MIN_SIMILARITY)]
