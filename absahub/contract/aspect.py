"""The checks for aspect classifiers."""

import math
from collections.abc import Sequence
from typing import Any

import torch

from absahub.contract import stand_ins
from absahub.contract.subject import Subject, require, require_close
from absahub.modeling import Method
from absahub.modeling.base import AbsaModel
from absahub.modeling.external.vectors import read_vector_file
from absahub.records import Sentence

LABELS = ["negative", "neutral", "positive"]


def _sentence(text: str, *aspects: tuple[str, int]) -> Sentence:
    return {
        "text": text,
        "aspects": [
            {"start": text.index(name), "end": text.index(name) + len(name), "label": label}
            for name, label in aspects
        ],
    }


SENTENCES = [
    _sentence("Cold soup.", ("soup", 0)),
    _sentence("The wine list was lovely", ("wine list", 2)),
    _sentence("We sat at a table.", ("table", 1)),
    _sentence("Staff were rude, and the bread was stale.", ("Staff", 0), ("bread", 0)),
    _sentence("A good view of the plain room", ("view", 2)),
    _sentence(
        "The soup was great and I ate all of it, but the dessert trolley was very slow to come.",
        ("soup", 2),
        ("dessert trolley", 0),
    ),
]


def outputs(model: AbsaModel, sentences: Sequence[Sentence]) -> list[torch.Tensor]:
    logits = model(**model.processor(sentences)).logits
    return [row[: len(s["aspects"])] for row, s in zip(logits, sentences, strict=True)]


def learnable(method: Method) -> list[Sentence]:
    """The last sentence's aspects disagree, which a blind method cannot learn."""
    return SENTENCES if method.sees in ("words", "position") else SENTENCES[:-1]


def _classify(subject: Subject, text: str, *spans: tuple[int, int], **options: Any) -> list[dict]:
    aspects = [{"start": start, "end": end} for start, end in spans]
    pipeline = subject.model.pipeline_class(subject.model, device="cpu")
    findings = pipeline({"text": text, "aspects": aspects}, **options)
    for finding in findings:
        require(finding["status"] == "ok", f"{text[-40:]!r} got the status {finding['status']}")
        require(math.isclose(sum(finding["scores"].values()), 1), f"{text[-40:]!r} got {finding}")
    return findings


def sees_what_it_says(subject: Subject) -> None:
    text = "The soup was great but the soup is not very cold, and the bread was stale."
    spans = [{"start": start, "end": end} for start, end in ((4, 8), (27, 31), (58, 63))]
    sentence: Any = {"text": text, "aspects": spans}
    [(first, second, other)] = subject.outputs(subject.model, [sentence])
    by_position, by_words = ((first - row).abs().max() > 1e-5 for row in (second, other))
    sees = "position" if by_position else "words" if by_words else "blind"
    declared = subject.method.sees
    require(declared in (sees, None), f"It is registered with sees={declared!r}, but is {sees!r}")


def keeps_the_word_vectors(subject: Subject) -> None:
    if "vectors" in subject.method.needs:
        words, table = read_vector_file(stand_ins.make_vectors(subject.folder / "again.txt"))
        model = subject.new_model()
        ids = model.processor({"text": " ".join(words), "aspects": words[:1]})["word_ids"]
        require_close(model.vectors(ids[0])[0], torch.tensor(table), "Vectors were overwritten", 0)


def takes_awkward_aspects(subject: Subject) -> None:
    _classify(subject, "Soup before bread", (0, 4), (12, 17))  # at either end
    _classify(subject, "soup", (0, 4))  # the whole sentence
    _classify(subject, "The wine list was thin", (4, 13), (9, 13), (4, 8))  # overlapping
    _classify(subject, "The soupbowl was cold", (4, 8))  # part of a word
    _classify(subject, "\u200b🍜 was\u200d great \ufffd 👍🏽 [SEP]", (1, 2), (14, 15))
    for sentence in (_sentence("soup", ("soup", 0)), _sentence("Soup, fine", ("Soup", 1))):
        model = subject.new_model()
        next(subject.steps(model, [sentence]))
        finite = all(parameter.isfinite().all() for parameter in model.parameters())
        require(finite, f"Training on {sentence['text']!r} spoils the weights")


def reads_a_long_text_in_a_window(subject: Subject) -> None:
    text = "we sat at the table " * 1000 + "with great soup"
    [far] = _classify(subject, text, (len(text) - 4, len(text)))
    window = far.get("window")
    require(window and window["end"] == len(text), f"The window is {window}")
    part = text[far["window"]["start"] :]
    [near] = _classify(subject, part, (len(part) - 4, len(part)))
    scores = (torch.tensor(list(finding["scores"].values())) for finding in (far, near))
    require_close(next(scores), next(scores), "The text and its reported window score differently")


def attends_to_words(subject: Subject) -> None:
    for finding in _classify(subject, "Soup, not bread!", (0, 4), (10, 15), return_attention=True):
        if (attention := finding["attention"]) is not None:
            weights = [word["weight"] for word in attention]
            shares = len(weights) == 5 and min(weights) >= 0 and abs(sum(weights) - 1) < 1e-4
            require(shares, f"The attention {weights} is no distribution over the five words")


def takes_two_classes_and_five(subject: Subject) -> None:
    for count in (2, 5):
        sentences = [_sentence("Cold soup", ("soup", label)) for label in range(count)]
        model = subject.new_model([f"{stars} stars" for stars in range(count)], sentences)
        next(subject.steps(model, sentences))
        shape = subject.outputs(model, sentences)[0].shape
        require(shape == (1, count), f"With {count} classes the logits have the shape {shape}")


CHECKS = [
    sees_what_it_says,
    keeps_the_word_vectors,
    takes_awkward_aspects,
    reads_a_long_text_in_a_window,
    attends_to_words,
    takes_two_classes_and_five,
]
