"""The checks for methods of structured sentiment."""

from collections.abc import Sequence
from typing import Any

import torch

from absahub.contract.subject import Subject, require
from absahub.modeling import Method
from absahub.modeling.base import AbsaModel
from absahub.records import Opinion, Sentence, Span
from absahub.text.opinion_graphs import ROLES, strays

LABELS = ["negative", "positive"]
_MOST_STEPS = 300


def _sentence(text: str, *opinions: tuple[str, str, str, str]) -> Sentence:
    """An opinion is its holder, target, expression and polarity. "|" marks a gap."""

    def spans(role: str) -> list[Span]:
        parts = filter(None, role.split("|"))
        return [{"start": text.index(p), "end": text.index(p) + len(p)} for p in parts]

    return {
        "text": text,
        "opinions": [
            Opinion(holder=spans(h), target=spans(t), expression=spans(e), polarity=polarity)
            for h, t, e, polarity in opinions
        ],
    }


_UNLINKED = [  # a tagger can learn these: no holder, no gap, and each target by its expression
    _sentence("Cold soup.", ("", "soup", "Cold", "negative")),
    _sentence("The wine list was lovely", ("", "The wine list", "lovely", "positive")),
    _sentence("We sat at a table."),
    _sentence(
        "Kind staff, and a very stale bread.",
        ("", "staff", "Kind", "positive"),
        ("", "bread", "very stale", "negative"),
    ),
]
SENTENCES = [
    *_UNLINKED,
    _sentence("Great", ("", "", "Great", "positive")),
    _sentence(
        "I love the view and the room, but the soup let us down.",
        ("I", "the view", "love", "positive"),
        ("I", "the room", "love", "positive"),
        ("us", "the soup", "let|down", "negative"),
    ),
]


def outputs(model: AbsaModel, sentences: Sequence[Sentence]) -> list[torch.Tensor]:
    """A sentence's scores come first on their axis, and are as many as it has when alone."""

    def run(batch: Sequence[Sentence]) -> list[torch.Tensor]:
        return list(model(**model.processor([{"text": s["text"]} for s in batch])).values())

    together, flat = run(sentences), []
    for row, sentence in enumerate(sentences):
        pairs = zip(together, run([sentence]) if len(sentences) > 1 else together, strict=True)
        flat.append(torch.cat([both[row, : alone.shape[1]].flatten() for both, alone in pairs]))
    return flat


def learnable(method: Method) -> list[Sentence]:
    return _UNLINKED if method.family == "tagger" else SENTENCES


def trains_on_the_least(subject: Subject) -> None:
    """No opinion, one word and no word, each as a whole batch."""
    model = subject.new_model()
    for sentence in (SENTENCES[2], SENTENCES[4], _sentence(" ")):
        next(subject.steps(model, [sentence]))
        finite = all(parameter.isfinite().all() for parameter in model.parameters())
        require(finite, f"Training on {sentence['text']!r} spoils the weights")
        model.predict(model.processor.encode([sentence]))


def points_into_the_text(subject: Subject) -> None:
    model = subject.new_model()
    pipeline = model.pipeline_class(model, device="cpu")
    learnt = SENTENCES[0]["text"]
    for step in subject.steps(model, SENTENCES[:1]):
        if (step >= 15 and pipeline(learnt)) or step == _MOST_STEPS:
            break
    long = "cold soup at the table " * 30  # more tokens than the encoder has positions
    texts = [
        learnt,
        "",
        "\u200b",
        "soup",
        "  🍜 [SEP] e\u0301!\r\n\r\nCold soup. Cold\tsoup.",
        long,
    ]
    for pretokenized in (False, True):
        found = pipeline(texts, pretokenized=pretokenized)
        require(any(found), "It finds no opinion, even in the sentence that it has learnt")
        for text, opinions in zip(texts, found, strict=True):
            for opinion in opinions:
                _check_opinion(text, opinion)
            cut = pretokenized and any(strays({"text": text, "opinions": opinions}))
            require(not cut, f"A span cuts a token of {text[:40]!r}")


def _check_opinion(text: str, opinion: dict[str, Any]) -> None:
    spans = [span for role in ROLES for span in opinion[role]]
    quoted = all(s["text"] and s["text"] == text[s["start"] : s["end"]].strip() for s in spans)
    sound = spans and quoted and opinion["polarity"] in LABELS and 0 <= opinion["score"] <= 1
    require(sound, f"{text[:40]!r} got {opinion}")


CHECKS = [trains_on_the_least, points_into_the_text]
