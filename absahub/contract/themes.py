"""The checks for theme readers, which score any list of themes."""

from collections.abc import Sequence

import torch

from absahub.contract.subject import Subject, require, require_close
from absahub.modeling import Method
from absahub.modeling.base import AbsaModel
from absahub.records import THEME_POLARITIES, Sentence

LABELS = THEME_POLARITIES
_THEMES = ["soup", "service"]


def _review(text: str, *labels: tuple[str, str]) -> Sentence:
    return {
        "text": text,
        "asked": _THEMES,
        "themes": [{"theme": t, "polarity": p} for t, p in labels],
    }


SENTENCES = [
    _review("We came."),
    _review("Cold soup.", ("soup", "negative")),
    _review(
        "The soup was great, but the service was slow.",
        ("soup", "positive"),
        ("service", "negative"),
    ),
]


def outputs(model: AbsaModel, sentences: Sequence[Sentence]) -> list[torch.Tensor]:
    asked = [{"text": sentence["text"], "asked": _THEMES} for sentence in sentences]
    return list(model(**model.processor(asked)).scores)


def learnable(method: Method) -> list[Sentence]:
    return SENTENCES


def scores_each_theme_alone(subject: Subject) -> None:
    """So that adding a theme to a list changes no figure of the others."""
    model, text = subject.model, SENTENCES[-1]["text"]
    alone, among = (
        model(**model.processor({"text": text, "asked": themes})).scores[0, -1].detach()
        for themes in (["soup"], ["the service was very slow", "soup"])
    )
    require_close(alone, among, "A theme's scores depend on the other themes")


def points_into_the_text(subject: Subject) -> None:
    long = "cold unpronounceable soup " * 60  # more tokens than the encoder has positions
    texts = ["", "\u200b", "soup", "  🍜 [SEP] e\u0301!\r\n\r\nCold soup. Cold\tsoup.", long]
    found = subject.model.pipeline_class(subject.model, device="cpu")(texts, threshold=0)
    require([len(own) for own in found] == [0, 0, 4, 4, 4], "A text lacks a theme's score")
    for text, findings in zip(texts, found, strict=True):
        for finding in findings:
            words = text[finding["start"] : finding["end"]]
            require(words and words == words.strip(), f"{text[:40]!r} got {finding}")


CHECKS = [scores_each_theme_alone, points_into_the_text]
