"""An annotated text as its annotated sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

from absahub.records import Sentence, Span
from absahub.text.opinion_graphs import ROLES
from absahub.text.sentences import split_sentences


def by_sentence(record: Sentence) -> Iterator[Sentence]:
    """An opinion goes with its expression, and a target in another sentence becomes implicit.

    A text stays whole if it has an opinion with no words, which could be in any of its sentences.
    """
    text, opinions = record["text"], record.get("opinions")
    placed = all(o["target"] or o["expression"] for o in opinions or ())
    whole: list[Span] = [{"start": 0, "end": len(text)}]
    for part in split_sentences(text) if placed else whole:
        sentence: Any = {"text": text[part["start"] : part["end"]]}
        sentence["aspects"] = _within(part, record.get("aspects") or ())
        if opinions is not None:
            sentence["unlabelled"] = record.get("unlabelled") or []
            sentence["opinions"] = [
                opinion | {role: _within(part, opinion[role]) for role in ROLES}
                for opinion in opinions
                if not placed or _within(part, opinion["expression"] or opinion["target"])
            ]
        if opinions is not None or sentence["aspects"]:
            yield sentence


def _within(part: Span, spans: Sequence[Any]) -> list[Any]:
    first, last = part["start"], part["end"]
    return [
        {**span, "start": span["start"] - first, "end": min(span["end"], last) - first}
        for span in spans
        if first <= span["start"] < last
    ]
