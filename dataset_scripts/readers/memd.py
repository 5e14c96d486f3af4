"""MEMD-ABSA's JSON: `{raw_words, quadruples: [{aspect, opinion, category, sentiment}]}`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.entries import Entry
from absahub.dataset_scripts.readers.acos import quad_span
from absahub.dataset_scripts.readers.json_rows import json_entries
from absahub.dataset_scripts.readers.opinion_lines import polarity, spaced_words
from absahub.errors import AbsahubError
from absahub.records import Opinion, Span


def read_memd(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    return json_entries(path, _fill)


def _fill(entry: Entry, item: dict[str, Any]) -> None:
    match item:
        case {"raw_words": str(text), "quadruples": list(quads)}:
            entry.text, words = text, spaced_words(text)
            entry.opinions = [_opinion(words, quad) for quad in quads]
            entry.unlabelled = ["holder"]
        case _:
            raise AbsahubError("a MEMD sentence needs raw_words, its text, and a list, quadruples.")


def _opinion(words: list[Span], quad: Any) -> Opinion:
    match quad:
        case {
            "aspect": {"from": int(), "to": int()} as target,
            "opinion": {"from": int(), "to": int()} as expression,
            "category": str(category),
            "sentiment": label,
        }:
            return Opinion(
                holder=[],
                target=quad_span(words, target["from"], target["to"]),
                expression=quad_span(words, expression["from"], expression["to"]),
                polarity=polarity(label),
                category=category,
            )
    raise AbsahubError(
        f"{quad!r:.80} is not a quad. It needs a category, a sentiment, and an aspect and an "
        "opinion that each have the word numbers from and to."
    )
