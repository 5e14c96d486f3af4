"""An encoder that tags each word, to find aspects and their polarity in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from transformers import AutoModelForTokenClassification
from transformers.utils import ModelOutput

from absahub.modeling.aspect.base import EncoderClassifier
from absahub.modeling.base import AbsaModel, Count
from absahub.modeling.encoder import EncoderConfig, PretrainedEncoder, build_encoder, encoder_states
from absahub.modeling.external.pretrained import BERT_BASE, MINILM
from absahub.modeling.registry import register
from absahub.modeling.tagging.pipeline import ExtractionPipeline
from absahub.modeling.tagging.processor import TAGS, TaggingProcessor
from absahub.records import Sentence
from absahub.text.sentences import MAX_SENTENCE_WORDS

_MAX_WINDOWS = 256  # encoded at once, since one text may have thousands of sentences


@dataclass
class TaggerOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # (texts, words, labels), 0 on padding
    tag_logits: Tensor | None = None  # (texts, words, 3): outside, begin, inside


class TaggerConfig(EncoderConfig):
    max_words: Count = MAX_SENTENCE_WORDS  # a longer sentence is read in parts


@register("aspect-tagger", paper="Li et al., 2019", family="tagger")
class AspectTagger(AbsaModel):
    """Finds aspects and their polarity in one pass, by tagging each word of an encoder's output.

    Where Li et al. have a tag for each pair of boundary and polarity, this has a head for each.
    So every aspect teaches the same boundaries, and no span can mix polarities.
    """

    config: TaggerConfig
    task = "tagging"
    auto_class = AutoModelForTokenClassification
    processor_class = TaggingProcessor
    pipeline_class = ExtractionPipeline
    recipe: ClassVar[dict[str, Any]] = {**EncoderClassifier.recipe, "head_learning_rate": 1e-3}
    presets = {"paper": {"encoder": BERT_BASE}, "cpu": {"encoder": MINILM}}

    def __init__(self, config: TaggerConfig) -> None:
        super().__init__(config)
        self.encoder = build_encoder(config)
        self.dropout = nn.Dropout(config.dropout)
        self.tagger = nn.Linear(config.encoder_config.hidden_size, len(TAGS))
        self.classifier = nn.Linear(config.encoder_config.hidden_size, config.num_labels)
        self.post_init()

    def forward(
        self,
        input_ids: Tensor,  # (texts, windows, tokens), -1 on padding
        window: Tensor,  # (texts, words): the window that each word is in, -1 on padding
        token: Tensor,  # (texts, words): its first token there
        tags: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> TaggerOutput:
        is_word = window >= 0
        words = self.dropout(self._word_states(input_ids, window, token))  # (all words, H)
        logits, tag_logits = self.classifier(words).float(), self.tagger(words).float()

        loss = None
        if tags is not None and labels is not None:
            entropy = nn.CrossEntropyLoss(reduction="sum")  # only aspects' words have a label
            total = entropy(tag_logits, tags[is_word]) + entropy(logits, labels[is_word])
            loss = total / max(len(words), 1)
        return TaggerOutput(loss, _by_text(logits, is_word), _by_text(tag_logits, is_word))

    def _word_states(self, input_ids: Tensor, window: Tensor, token: Tensor) -> Tensor:
        is_word, is_window = window >= 0, (input_ids >= 0).any(-1)
        if not is_word.any():
            return self.tagger.weight.new_zeros(0, self.tagger.in_features)
        states = torch.cat([self._encode(ids) for ids in input_ids[is_window].split(_MAX_WINDOWS)])
        counts = is_window.sum(1, keepdim=True)
        row = counts.cumsum(0) - counts + window
        return states[row[is_word], token[is_word]]

    def _encode(self, ids: Tensor) -> Tensor:
        padded = ids.masked_fill(ids < 0, self.encoder.config.pad_token_id or 0)
        return encoder_states(self, padded, ids >= 0)[-1]

    def fits_in_batch(self, size: int, length: int) -> bool:
        return size <= _MAX_WINDOWS  # else each text in the batch is padded to the longest

    @classmethod
    def create(cls, config: TaggerConfig, sentences: Sequence[Sentence]) -> Self:
        source = PretrainedEncoder(config)
        model = cls(config)
        model.processor = TaggingProcessor(source.tokenizer, config.max_words, source.max_tokens)
        source.copy_into(model.encoder)
        return model


def _by_text(words: Tensor, is_word: Tensor) -> Tensor:
    return words.new_zeros(*is_word.shape, words.shape[1]).index_put((is_word,), words)
