"""MEMD-ABSA's JSON: `{raw_words, quadruples: [{aspect, opinion, category, sentiment}]}`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.entries import Entry
from absahub.dataset_scripts.readers.acos import quad_span
from absahub.dataset_scripts.readers.opinion_lines import polarity, spaced_words
from absahub.errors import AbsahubError
from absahub.records import Opinion, Span
from absahub.tables.json_objects import open_json


def read_memd(path: Path) -> Iterator[Entry]:
    for row in open_json(path):
        where, id = f"{path}, row {row.number}", f"{path.stem}-{row.number}"
        entry = Entry(where, id, "", opinions=[], problem=row.problem, unlabelled=["holder"])
        try:
            if not row.problem:
                _fill(entry, row.values)
        except AbsahubError as error:
            entry.problem = str(error)
        yield entry


def _fill(entry: Entry, item: dict[str, Any]) -> None:
    match item:
        case {"raw_words": str(text), "quadruples": list(quads)}:
            entry.text, words = text, spaced_words(text)
            entry.opinions = [_opinion(words, quad) for quad in quads]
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
