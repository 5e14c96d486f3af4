"""The package's `ready` as a teacher: of the smaller models, and of its own next version."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

import absahub
from absahub.modeling.structured.base import StructuredOutput
from absahub.ready import DEFAULT, READY_MODELS
from absahub.records import Sentence
from absahub.store.cache import Cache
from absahub.store.checkpoints import model_identity
from absahub.store.files import fingerprint
from absahub.text.sentences import split_sentences

_FAINT = 0.05  # the threshold for guesses
_SURE = 0.7
_WHOLE = 1000  # a processor's arrays hold integers, so probabilities are in thousandths
_WEIGHT = 0.3  # of each word's loss, where a labelled aspect's is 1
_SIGNS = ("negative", "positive")


class Reading(NamedTuple):
    opinions: list[Any]
    guesses: list[Any]  # those and fainter ones
    aspects: list[list[int]]  # each word's probabilities, were it named as an aspect


def read(texts: Iterable[str]) -> dict[str, Reading]:
    """Each sentence's reading, which is kept on disk."""
    identity = model_identity(DEFAULT, READY_MODELS[DEFAULT].folder.joinpath)
    disk = Cache(f"teacher/{fingerprint(identity)}")
    keys = {text: fingerprint(text) for text in texts}
    stored = disk.get(keys.values())
    if missing := [text for text, key in keys.items() if key not in stored]:
        readings = zip(missing, _read_afresh(missing), strict=True)
        disk.put(fresh := {keys[text]: json.dumps(r).encode() for text, r in readings})
        stored |= fresh
    return {text: Reading(*json.loads(stored[key])) for text, key in keys.items()}


@cache
def _teacher() -> Any:
    return absahub.pipeline(DEFAULT).model


def _read_afresh(texts: Sequence[str]) -> list[Reading]:
    model = _teacher()
    processor, threshold = model.processor, model.processor.threshold

    def decode(output: Any, examples: Sequence[Any]) -> list[Reading]:
        processor.threshold = _FAINT
        guesses = processor.decode(output, examples)
        processor.threshold = threshold
        shares = (_WHOLE * _aspect_logits(output).softmax(-1)).round().long()
        aspects = (row[: len(e.words)].tolist() for row, e in zip(shares, examples, strict=True))
        return list(map(Reading, processor.decode(output, examples), guesses, aspects))

    return model.predict(processor.encode([{"text": text} for text in texts]), decode=decode)


def _aspect_logits(output: Any) -> Tensor:
    return output.logits[:, 1:]  # a ready model has no categories to follow them


def sentences_of(text: str) -> list[str]:
    return [text[part["start"] : part["end"]] for part in split_sentences(text)]


def labelled(text: str, opinions: list[Any]) -> Sentence:
    return {"text": text, "opinions": opinions, "unlabelled": ["holder"]}


def corrected(reviews: Sequence[Any], *, complete: bool) -> Iterator[Sentence]:
    """The sentences of reviews with themes, whose opinions are made to agree with the themes.

    People said only whether a review praises and complains. The teacher says where. Unless the
    themes are `complete`, an opinion that they lack may well be about something else.
    """
    texts = [sentences_of(review["text"]) for review in reviews]
    readings = read(text for own in texts for text in own)
    for review, own in zip(reviews, texts, strict=True):
        signs = {theme["polarity"] for theme in review["themes"]}
        mended = agreeing([readings[text] for text in own], signs, _SURE * complete)
        yield from (labelled(own[number], opinions) for number, opinions in mended.items())


def agreeing(readings: Sequence[Reading], signs: set[str], sure: float) -> dict[int, list[Any]]:
    """The opinions of each sentence, by its number, such that the review has just these signs.

    A sentence is left out if that would take an opinion from it whose score is over `sure`.
    """
    absent = set(_SIGNS) - signs
    kept = [[o for o in r.opinions if o["polarity"] not in absent] for r in readings]
    wrong = [(n, o) for n, r in enumerate(readings) for o in r.opinions if o["polarity"] in absent]
    doubted = {number for number, opinion in wrong if opinion["score"] > sure}
    for sign in sorted(signs - {opinion["polarity"] for own in kept for opinion in own}):
        faint = [(n, o) for n, r in enumerate(readings) for o in r.guesses if o["polarity"] == sign]
        if not faint and (len(readings) > 1 or kept[0]):
            return {}
        implicit: tuple[int, Any] = 0, {"holder": [], "target": [], "expression": []}
        number, opinion = max(faint or wrong, key=lambda pair: pair[1]["score"], default=implicit)
        kept[number].append(opinion | {"polarity": sign})
        doubted.discard(number)
    return {number: own for number, own in enumerate(kept) if signs and number not in doubted}


def add_soft_labels(examples: Sequence[Any], readings: Sequence[Reading | None]) -> None:
    """So that every word teaches the polarity of named aspects, through `with_soft_loss`."""
    for example, reading in zip(examples, readings, strict=True):
        shares = reading.aspects if reading else [[0, 0, 0]] * len(example.words)
        example.arrays["soft"] = np.array(shares, np.int64).reshape(len(example.words), 3)


def with_soft_loss(model: Any, args: Any, inputs: dict[str, Any], output: Any) -> StructuredOutput:
    """A forward hook, for distillation (Hinton et al. 2015)."""
    shares = inputs["soft"].clamp(min=0) / _WHOLE
    loss = -(shares * _aspect_logits(output).log_softmax(-1)).sum() / len(shares)
    return StructuredOutput(loss=output.loss + _WEIGHT * loss)
