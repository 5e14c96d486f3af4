"""`opinion-slots`: an encoder and a BiLSTM, under one of two layouts of slots."""

import copy
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from absahub.errors import AbsahubError
from absahub.modeling.base import Count, Share
from absahub.modeling.registry import register
from absahub.modeling.structured.base import StackedLstm, StructuredConfig, StructuredOutput
from absahub.modeling.structured.pairs.head import PairHead
from absahub.modeling.structured.pairs.labels import categories_of, needs_pairs, pairings_of
from absahub.modeling.structured.pairs.loss import pair_loss
from absahub.modeling.structured.ranked_slots import RankedLayers
from absahub.modeling.structured.reader import Size
from absahub.modeling.structured.slot_processor import SlotProcessor
from absahub.records import Sentence

XLM_ROBERTA = "FacebookAI/xlm-roberta-base"
_MEASURED = 32  # sentences
_USUAL_THRESHOLD = 0.4
_THRESHOLDS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8)
# For a ready model, which should learn a user's few labels and keep what it knows.
_GENTLE = {"lora_rank": 16, "learning_rate": 2e-4, "head_learning_rate": 3e-4, "epochs": 4}


class SlotConfig(StructuredConfig):
    derived: ClassVar[tuple[str, ...]] = ("categories", "pairings")

    encoder: str = XLM_ROBERTA
    tuned_layers: Size | None = None
    lstm_size: Count = 200
    lstm_layers: Size = 2
    layout: Literal["ranked", "paired"] | None = None  # None leaves it to the training data
    slots: Count = 16
    slot_size: Count = 192
    key_size: Count = 64
    threshold: Annotated[float, Field(gt=0, lt=1)] = _USUAL_THRESHOLD
    choose_threshold: bool | None = None  # for this and the next, None is yes if paired
    as_prose: bool | None = None
    dropout: Share = 0.3
    word_dropout: Share = 0.1
    categories: list[str] | None = None
    pairings: list[list[bool]] | None = None  # of `pairings_of`; None in the ranked layout


@register("opinion-slots", paper="absahub", family="slots")
class OpinionSlots(RankedLayers):
    """A fine-tuned encoder fills slots with whole opinions: nested, implicit or with a category.

    In the paired layout, `logits` and `span_logits` are those of `PairScores.packed`.
    """

    config: SlotConfig
    processor_class = SlotProcessor
    recipe: ClassVar[dict[str, Any]] = {
        "optimizer": "adamw",
        "learning_rate": 3e-5,
        "head_learning_rate": 2e-3,
        "beta2": 0.98,
        "weight_decay": 0.01,
        "schedule": "linear",
        "warmup": 0.1,
        "batch_size": 16,
        "epochs": 20,
        "patience": 20,
        "max_grad_norm": 1.0,
    }
    presets = {"cpu": {"tuned_layers": 3, "mixed_layers": 4, "learning_rate": 1e-4, "epochs": 8}}

    def __init__(self, config: SlotConfig) -> None:
        super().__init__(config)
        self.centre = nn.Buffer(torch.zeros(self.width))
        self.spread = nn.Buffer(torch.ones(self.width))
        self.dropout = nn.Sequential(nn.Dropout1d(config.word_dropout), nn.Dropout(config.dropout))
        self.lstm = StackedLstm(self.width, config.lstm_size, config.lstm_layers, config.dropout)
        width = self.lstm.output_size
        if config.pairings is None:
            self.add_ranked_layers(config, width)
        else:
            sizes = width, self.width, config.slot_size, config.key_size, config.num_labels
            self.pairs = PairHead(*sizes, config.categories or (), config.pairings)
        self.post_init()

    @property
    def kinds(self) -> tuple[str, ...]:
        return (self.task,) if self.config.pairings is None else (self.task, "aspect")

    @property
    def reads_sentences(self) -> bool:
        return bool(self.processor.pairs and self.processor.pairs.get("ready"))

    @property
    def adapting_recipe(self) -> Mapping[str, Any]:
        return _GENTLE if self.reads_sentences else {}

    @property
    def thresholds(self) -> Sequence[float]:
        return _THRESHOLDS if self.config.choose_threshold else ()

    def extended_for(self, sentences: Sequence[Sentence]) -> Self:
        if self.config.pairings is None:
            return self
        config: Any = copy.deepcopy(self.config)
        config.categories = sorted({*config.categories, *categories_of(sentences)})
        config.pairings = np.logical_or(config.pairings, pairings_of(sentences)).tolist()
        if (config.categories, config.pairings) == (self.config.categories, self.config.pairings):
            return self
        model, weights = type(self)(config), self.state_dict()
        if config.categories != self.config.categories:
            weights = {name: w for name, w in weights.items() if not name.startswith("pairs.of_")}
        model.load_state_dict(weights, strict=False)
        model.processor, model.training_texts = self.processor, self.training_texts
        model.processor.pairs["categories"] = config.categories
        return model

    @classmethod
    def check_data(cls, config: Any, sentences: Sequence[Sentence]) -> None:
        if not _is_paired(config, sentences):
            super().check_data(config, sentences)
        elif not any(map(any, pairings_of(sentences))):
            raise AbsahubError("No training sentence has an opinion. Add some.")

    @classmethod
    def build(cls, config: SlotConfig, sentences: Sequence[Sentence], tokenizer: Any) -> Self:
        pairs = None
        if _is_paired(config, sentences):
            config.categories, config.pairings = categories_of(sentences), pairings_of(sentences)
            marked = (s for s in sentences if "holder" not in (s.get("unlabelled") or ()))
            holders = any(o["holder"] for s in marked for o in s.get("opinions") or ())
            pairs = {"categories": config.categories, "holders": holders}
            config.as_prose = config.as_prose is not False
            if config.choose_threshold is None:
                config.choose_threshold = config.threshold == _USUAL_THRESHOLD
        model = cls(config)
        model.processor = SlotProcessor(
            tokenizer, (), config.slots, config.threshold, pairs, config.as_prose
        )
        return model

    @classmethod
    def create(cls, config: SlotConfig, sentences: Sequence[Sentence]) -> Self:
        model = super().create(config, sentences)
        model._measure_features(sentences[:: max(len(sentences) // _MEASURED, 1)])
        return model

    @torch.no_grad()
    def _measure_features(self, sentences: Sequence[Sentence]) -> None:
        """A few of an encoder's features dwarf the rest, and under dropout would drown them."""
        self.eval()
        batches = (self.processor({"text": sentence["text"]}) for sentence in sentences)
        words = torch.cat(
            [self.read_words(**batch)[batch["piece_counts"] > 0] for batch in batches]
        )
        if len(words) > 1:
            self.centre.copy_(words.mean(0))
            self.spread.copy_(words.std(0) + 1e-3)
        self.train()

    def forward(
        self,
        input_ids: Tensor,
        piece_counts: Tensor,
        labels: Tensor | None = None,
        aspects: Any = None,
        known: Any = None,
        **unused: Any,
    ) -> StructuredOutput:
        mask = piece_counts > 0
        words = (self.read_words(input_ids, piece_counts) - self.centre) / self.spread
        words = self.dropout(words)
        states = self.lstm(words, mask)
        if self.config.pairings is None:
            return self.fill_ranked(states, mask, labels)
        scores, tags = self.pairs(states, words, mask)
        loss = None if labels is None else pair_loss(scores, tags, mask, labels, aspects, known)
        logits, span_logits = scores.packed()
        return StructuredOutput(loss=loss, logits=logits, span_logits=span_logits)


def _is_paired(config: SlotConfig, sentences: Sequence[Sentence]) -> bool:
    return config.layout == "paired" if config.layout else needs_pairs(sentences)
