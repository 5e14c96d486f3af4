"""The checks for taggers, which find aspects and their polarity."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from absahub.contract import aspect
from absahub.contract.subject import Subject, require
from absahub.modeling import Method
from absahub.modeling.base import AbsaModel
from absahub.records import Sentence
from absahub.text.words import split_words

LABELS = aspect.LABELS
_NO_ASPECT: Sentence = {"text": "We came. It was late.", "aspects": []}
SENTENCES = [_NO_ASPECT, *aspect.SENTENCES]


def outputs(model: AbsaModel, sentences: Sequence[Sentence]) -> list[torch.Tensor]:
    output = model(**model.processor([{"text": sentence["text"]} for sentence in sentences]))
    scores = torch.cat(list(output.values()), dim=-1)  # (texts, words, all its scores)
    return [row[: len(split_words(s["text"]))] for row, s in zip(scores, sentences, strict=True)]


def learnable(method: Method) -> list[Sentence]:
    return SENTENCES


def trains_on_the_least(subject: Subject) -> None:
    """No aspect, and an aspect that is the whole text, each as a whole batch."""
    model = subject.new_model()
    whole: Sentence = {"text": "soup", "aspects": [{"start": 0, "end": 4, "label": 0}]}
    for sentence in (_NO_ASPECT, whole):
        next(subject.steps(model, [sentence]))
        finite = all(parameter.isfinite().all() for parameter in model.parameters())
        require(finite, f"Training on {sentence['text']!r} spoils the weights")


def points_into_the_text(subject: Subject) -> None:
    model, soup = subject.new_model(), SENTENCES[1]
    next(step for step in subject.steps(model, [soup]) if step == 15)
    long = "cold unpronounceable soup " * 60  # more tokens than the encoder has positions
    texts = ["", "\u200b", "soup", "  🍜 [SEP] e\u0301!\r\n\r\nCold soup. Cold\tsoup.", long]
    found = model.pipeline_class(model, device="cpu")([*texts, soup["text"]])
    require(found.pop(), "It finds no aspect, even in the sentence that it has learnt")
    for text, findings in zip(texts, found, strict=True):
        previous_end = 0
        for finding in findings:
            require(_is_sound(text, finding, previous_end), f"{text[:40]!r} got {finding}")
            previous_end = finding["end"]


def _is_sound(text: str, finding: dict[str, Any], previous_end: int) -> bool:
    start, end, scores = finding["start"], finding["end"], finding["scores"]
    return (
        previous_end <= start < end <= len(text)
        and finding["aspect"] == text[start:end].strip()
        and finding["score"] == scores[finding["label"]] == max(scores.values())
        and math.isclose(sum(scores.values()), 1)
    )


CHECKS = [trains_on_the_least, points_into_the_text]
