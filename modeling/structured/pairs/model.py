"""The paired model of `opinion-slots`, and its processor."""

import copy
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from torch import Tensor

from absahub.errors import AbsahubError
from absahub.modeling.structured.base import StructuredOutput
from absahub.modeling.structured.pairs.decoding import find_pairs
from absahub.modeling.structured.pairs.head import PairHead, PairScores
from absahub.modeling.structured.pairs.labels import REQUEST, label_arrays, pairings_of, places
from absahub.modeling.structured.pairs.loss import pair_loss
from absahub.modeling.structured.processor import StructuredExample, reading_order
from absahub.modeling.structured.slots import OpinionSlots, SlotConfig, SlotProcessor
from absahub.records import Sentence, Span

MAX_PROBABILITY = 0.9999
_AS_REQUEST = {"polarity": "neutral", "request": True}


class PairedProcessor(SlotProcessor):
    """`calibration` is a slope and a shift of the opinions' log-odds, and a slope for aspects."""

    layout = "paired"

    def __init__(
        self,
        tokenizer: Any,
        polarities: Sequence[str] = (),
        threshold: float = 0.5,
        as_prose: bool = False,
        categories: Sequence[str] = (),
        finds_holders: bool = False,
        calibration: Sequence[float] = (1, 0, 1),
        normalizes: bool = False,
    ) -> None:
        super().__init__(tokenizer, polarities)
        self.threshold, self.as_prose, self.calibration = threshold, as_prose, list(calibration)
        self.categories, self.finds_holders = list(categories), finds_holders
        self.normalizes = normalizes

    @property
    def kinds(self) -> list[str]:
        """Of opinion, in the order of the model's scores."""
        return [*self.polarities, *[REQUEST] * self.finds_requests]

    def add_labels(self, sentence: Sentence, example: StructuredExample) -> None:
        aspects = sentence.get("aspects")
        if sentence.get("opinions") is not None or (aspects and "label" in aspects[0]):
            example.arrays |= label_arrays(sentence, example.words, self.kinds, self.categories)
        if sentence.get("opinions") is None:
            example.asked = aspects

    def decode_one(self, example: StructuredExample, scores: Mapping[str, Any]) -> list[dict]:
        words = example.words
        table = PairScores.of_sentence(
            scores["logits"], scores["span_logits"], len(words), len(self.polarities)
        )
        if example.asked is not None:
            return [self._label(table, example, aspect) for aspect in example.asked]
        if not words:
            return []
        found = find_pairs(table, self.kinds, self.threshold, self.finds_holders)
        return [
            {
                **opinion.in_characters(words),
                **(_AS_REQUEST if self.finds_requests and opinion.polarity == REQUEST else {}),
                **({} if category is None else {"category": self.categories[category]}),
                "score": self._calibrated(probability),
            }
            for opinion, category, probability in sorted(found, key=lambda f: reading_order(f[0]))
        ]

    def _calibrated(self, probability: float) -> float:
        slope, shift, _ = self.calibration
        probability = min(probability, MAX_PROBABILITY)
        return 1 / (1 + (1 / probability - 1) ** slope * math.exp(-shift))

    def _label(self, table: PairScores, example: StructuredExample, aspect: Span) -> dict[str, Any]:
        first, last = places(example.words, [aspect])
        logits = table.aspect[first : last + 1].double().mean(0)
        scores = (self.calibration[2] * logits).softmax(0).tolist()
        return {"label": scores.index(max(scores)), "scores": scores}


class PairedSlots(OpinionSlots):
    """Its `logits` and `span_logits` are those of `PairScores.packed`."""

    layout = "paired"

    def __init__(self, config: SlotConfig) -> None:
        super().__init__(config)
        sizes = self.lstm.output_size, self.width, config.slot_size, config.key_size
        kinds = config.num_labels, config.finds_requests
        self.pairs = PairHead(*sizes, *kinds, config.categories, config.pairings)
        self.post_init()

    @classmethod
    def check_data(cls, config: Any, sentences: Sequence[Sentence]) -> None:
        if not any(map(any, pairings_of(sentences))):
            raise AbsahubError("No training sentence has an opinion. Add some.")

    @classmethod
    def build(cls, config: SlotConfig, sentences: Sequence[Sentence], tokenizer: Any) -> Self:
        config.labels_aspects, config.finds_requests = True, _has_requests(sentences)
        config.categories, config.pairings = _categories(sentences), pairings_of(sentences)
        model = cls(config)
        abilities = config.categories, config.finds_holders
        model.processor = PairedProcessor(
            tokenizer, (), config.threshold, config.as_prose, *abilities
        )
        return model

    def extended_for(self, sentences: Sequence[Sentence]) -> Self:
        super().extended_for(sentences)
        self.processor.finds_holders, config = self.config.finds_holders, copy.deepcopy(self.config)
        config.categories = sorted({*config.categories, *_categories(sentences)})
        config.pairings = np.logical_or(config.pairings, pairings_of(sentences)).tolist()
        config.finds_requests |= _has_requests(sentences)
        if config == self.config:
            return self
        model = type(self)(config)
        model.pairs.load_from(self.pairs)
        body = {name: w for name, w in self.state_dict().items() if not name.startswith("pairs.")}
        model.load_state_dict(body, strict=False)
        model.processor, model.training_texts = self.processor, self.training_texts
        model.processor.categories = config.categories
        return model

    def forward(
        self,
        input_ids: Tensor,
        token_counts: Tensor,
        labels: Tensor | None = None,
        aspects: Any = None,
        known: Any = None,
        **unused: Any,
    ) -> StructuredOutput:
        mask = token_counts > 0
        words, states = self.word_states(input_ids, token_counts)
        scores, tags = self.pairs(states, words, mask)
        loss = None if labels is None else pair_loss(scores, tags, mask, labels, aspects, known)
        logits, span_logits = scores.packed()
        return StructuredOutput(loss=loss, logits=logits, span_logits=span_logits)


def _has_requests(sentences: Sequence[Sentence]) -> bool:
    return any(o.get("request") for s in sentences for o in s.get("opinions") or ())


def _categories(sentences: Sequence[Sentence]) -> list[str]:
    named = (o.get("category") for s in sentences for o in s.get("opinions") or ())
    return sorted({name for name in named if name})
