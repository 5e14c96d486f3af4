"""The two kinds of aspect classifier. A method subclasses one, with `__init__` and `score`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification
from transformers.modeling_outputs import SequenceClassifierOutput
from transformers.utils import ModelOutput

from absahub.errors import AbsahubError
from absahub.modeling.aspect.batch import AspectBatch, Pieces
from absahub.modeling.aspect.pipeline import AspectPipeline
from absahub.modeling.aspect.processor import TOKEN_INPUTS, AspectProcessor, categories_in
from absahub.modeling.base import AbsaConfig, AbsaModel, Count, Fraction
from absahub.modeling.encoder import EncoderConfig, PretrainedEncoder, build_encoder, encoder_states
from absahub.modeling.external.pretrained import BERT_BASE, MINILM, portable_name
from absahub.modeling.external.vectors import WordEmbedding, load_vectors
from absahub.modeling.layers import Recurrent
from absahub.records import Sentence
from absahub.text.words import split_words

_MAX_ROWS = 128  # scored at once outside training, since one text may have 1,000 aspects


class Scores(NamedTuple):
    """What `score` returns when it has more to give than logits."""

    logits: Tensor  # (B, classes)
    attention: Tensor | None = None  # (B, T), over the sentence's words
    penalty: Tensor | None = None  # added to the loss in training


@dataclass
class AspectOutput(ModelOutput):
    loss: Tensor | None = None
    logits: Tensor | None = None  # (sentences, aspects, classes), 0 on padding
    attentions: Tensor | None = None  # (sentences, aspects, words)
    hidden_states: tuple[Tensor, ...] | None = None  # each (sentences, aspects, positions, width)


class AspectConfig(AbsaConfig):
    derived: ClassVar[tuple[str, ...]] = ("num_relations", "num_tags")

    max_words: Count = 200  # a longer text is read in a window round each aspect
    parser: str = "stanza"
    labels_aspects: bool = True
    num_relations: int = 2
    num_tags: int = 1


class AspectClassifier(AbsaModel):
    config: AspectConfig
    task = "aspect"
    auto_class = AutoModelForSequenceClassification
    processor_class: ClassVar[type[AspectProcessor]] = AspectProcessor
    pipeline_class = AspectPipeline
    main_input_name = "present"
    inputs: ClassVar[tuple[str, ...]]  # some of the processor's `INPUTS`

    def __init__(self, config: AspectConfig) -> None:
        super().__init__(config)
        self.dropout = nn.Dropout(config.dropout)

    def score(self, batch: AspectBatch) -> Tensor | Scores:
        """The logits (B, classes), alone or with more."""
        raise NotImplementedError

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The mean loss of the logits (B, classes) for the labels (B,): cross-entropy."""
        return nn.functional.cross_entropy(logits, labels)

    def start_from(self, sentences: Sequence[Sentence]) -> None:
        """Set any starting weights that depend on the training data or on pretrained parts."""

    def forward(
        self,
        present: Tensor | None = None,
        labels: Tensor | None = None,
        output_attentions: bool = False,
        output_hidden_states: bool | None = None,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        **inputs: Any,
    ) -> AspectOutput | SequenceClassifierOutput:
        """Takes what the processor gives or, for a method with `score_pair`, a tokenizer."""
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        if present is None:
            if input_ids is None or not hasattr(self, "score_pair"):
                raise AbsahubError(
                    f"{self.method.id} needs more than a tokenizer gives. Call it on "
                    'model.processor({"text": ..., "aspects": [...]}), or use the pipeline '
                    '"aspect-sentiment".'
                )
            mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
            pair = Pieces(input_ids, mask.bool(), token_type_ids)
            return self._forward_pair(pair, labels, output_hidden_states)
        if not present.any():
            empty = torch.zeros(*present.shape, self.config.num_labels, device=present.device)
            return AspectOutput(logits=empty)
        rows = {
            name: tensor[present]
            for name, tensor in (inputs | {"labels": labels}).items()
            if isinstance(tensor, Tensor)
        }
        rows["sentence"] = present.nonzero()[:, 0] * present.shape[1] + rows.pop("window")
        batch = AspectBatch(rows)
        scores = self._scores(batch)
        logits = scores.logits.float()

        loss = None
        if batch.labels is not None:
            loss = self.loss(logits, batch.labels)
            if self.training and scores.penalty is not None:
                loss = loss + scores.penalty
        attention = scores.attention if output_attentions else None
        layers = self._hidden_states(batch) if output_hidden_states else ()
        return AspectOutput(
            loss=loss,
            logits=_by_sentence(logits, present),
            attentions=None if attention is None else _by_sentence(attention, present),
            hidden_states=tuple(_by_sentence(states, present) for states in layers) or None,
        )

    def _hidden_states(self, batch: AspectBatch) -> Sequence[Tensor]:
        """Those of the pretrained part, each (B, positions, width)."""
        raise NotImplementedError

    def _scores(self, batch: AspectBatch) -> Scores:
        if self.training or len(batch) <= _MAX_ROWS:
            scores = self.score(batch)
            return scores if isinstance(scores, Scores) else Scores(scores)
        firsts = range(0, len(batch), _MAX_ROWS)
        parts = [self._scores(batch.select(slice(first, first + _MAX_ROWS))) for first in firsts]
        weights = [part.attention for part in parts if part.attention is not None]
        return Scores(torch.cat([p.logits for p in parts]), torch.cat(weights) if weights else None)

    @classmethod
    def setting_types(cls) -> dict[str, Any]:
        types = super().setting_types()
        return types if "parse" in cls.inputs else {k: t for k, t in types.items() if k != "parser"}

    @classmethod
    def can_learn(cls, sentences: Sequence[Sentence]) -> bool:
        """A category has no place in the text, and only an encoder can read one by its name."""
        reads_names = issubclass(cls, EncoderClassifier) and cls.method.sees == "words"
        return reads_names or not categories_in(sentences)

    @classmethod
    def _check_can_learn(cls, sentences: Sequence[Sentence]) -> None:
        if not cls.can_learn(sentences):
            raise AbsahubError(
                f"{cls.method.id} cannot learn categories, which this data has. That takes an "
                "encoder method that sees an aspect's words and not its position: "
                "bert-spc, aen-bert or capsnet-bert."
            )

    @classmethod
    def _with_processor(
        cls, config: AspectConfig, sentences: Sequence[Sentence], tokenizer: Any, **options: Any
    ) -> Self:
        processor = cls.processor_class(tokenizer, cls.inputs, config.max_words, **options)
        processor.fit(config, sentences)
        if "parse" in cls.inputs:
            processor.fit_parser(config.parser, sentences)
            config.parser = str(processor.parser)
            config.num_relations, config.num_tags = len(processor.relations), len(processor.tags)
        model = cls(config)
        model.processor = processor
        return model


def _by_sentence(rows: Tensor, present: Tensor) -> Tensor:
    return rows.new_zeros(*present.shape, *rows.shape[1:]).index_put((present,), rows)


class WordVectorConfig(AspectConfig):
    """The settings of a method over word vectors. Subclass it to add your own."""

    derived: ClassVar[tuple[str, ...]] = ("vocab_size", "embed_size")

    vectors: str = MINILM
    train_vectors: bool = False
    hidden_size: Count = 150
    dropout: Fraction = 0.5
    vocab_size: int = 1
    embed_size: int = 300


class WordVectorClassifier(AspectClassifier):
    """A method over word vectors, which `embed` gives."""

    config: WordVectorConfig
    inputs: ClassVar[tuple[str, ...]] = ("words",)
    # An early epoch can lead on accuracy by neglecting the rare classes.
    recipe: ClassVar[dict[str, Any]] = {"average_decay": 0.99, "min_epochs": 4}
    presets = {
        "paper": {
            "vectors": "glove",
            "hidden_size": 300,
            "optimizer": "adam",
            "learning_rate": 1e-3,
            "batch_size": 64,
            "dropout": 0.1,
            "initializer": "uniform",
            "average_decay": 0.0,
        }
    }

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        self.vectors = WordEmbedding(config.vocab_size, config.embed_size)

    def embed(self, batch: AspectBatch) -> Tensor:
        """The word vectors after dropout: (B, T, embed_size)"""
        return self.dropout(self.vectors(batch["word_ids"]))

    def embed_aspect(self, batch: AspectBatch) -> Tensor:
        """The same for the aspect's words alone: (B, M, embed_size)"""
        return self.dropout(self.vectors(batch.aspect(batch["word_ids"] + 1) - 1))  # pads with -1

    def read(self, rnn: Recurrent, batch: AspectBatch) -> Tensor:
        """The states of `rnn` over the word vectors, computed once for each sentence: (B, T, D)"""
        return batch.per_sentence(lambda sentences: rnn(self.embed(sentences), sentences.mask))

    def _hidden_states(self, batch: AspectBatch) -> Sequence[Tensor]:
        return [self.vectors(batch["word_ids"])]

    def frozen_parameters(self) -> list[nn.Parameter]:
        return [] if self.config.train_vectors else [self.vectors.weight]

    @classmethod
    def create(cls, config: WordVectorConfig, sentences: Sequence[Sentence]) -> Self:
        cls._check_can_learn(sentences)
        words = (word.form for sentence in sentences for word in split_words(sentence["text"]))
        tokenizer, table = load_vectors(config.vectors, words)
        config.vectors = portable_name(config.vectors)
        config.vocab_size, config.embed_size = table.shape
        model = cls._with_processor(config, sentences, tokenizer)
        with torch.no_grad():
            model.vectors.weight.copy_(table)
            model.start_from(sentences)
        return model


class EncoderClassifierConfig(EncoderConfig, AspectConfig):
    """The settings of a method over an encoder. Subclass it to add your own."""


class EncoderClassifier(AspectClassifier):
    """A method over a pretrained encoder of any family, whose states `encode` gives.

    One that needs only the pair's tokens may define `score_pair(pair)`, from `Pieces` to logits.
    It then also takes `tokenizer(text, aspect)`, and the "text-classification" pipeline.
    """

    config: EncoderClassifierConfig
    inputs: ClassVar[tuple[str, ...]] = ("pair",)
    recipe: ClassVar[dict[str, Any]] = {
        "optimizer": "adamw",
        "learning_rate": None,
        "weight_decay": 0.01,
        "schedule": "linear",
        "warmup": 0.1,
        "batch_size": 16,
        "epochs": 5,
        "min_updates": 1000,
        "max_grad_norm": 1.0,
    }
    presets = {
        "paper": {"encoder": BERT_BASE, "batch_size": 64, "dropout": 0.1, "initializer": "uniform"},
        "cpu": {"encoder": MINILM, "batch_size": 32, "epochs": 4},
    }

    def __init__(self, config: EncoderClassifierConfig) -> None:
        super().__init__(config)
        self.encoder = build_encoder(config)
        self.width: int = config.encoder_config.hidden_size

    def encode(self, pieces: Pieces) -> Tensor:
        """The last layer's states: (B, P, width)"""
        return self._states(pieces, kept=1)[-1]

    def _states(self, tokens: Pieces, kept: int) -> list[Tensor]:
        ids = tokens.ids.masked_fill(~tokens.mask, self.encoder.config.pad_token_id or 0)
        return encoder_states(self, ids, tokens.mask, tokens.types, kept)

    def _layers(self, tokens: Pieces) -> tuple[Tensor, ...]:
        """In a pass of their own, since a method may encode several inputs, or only some rows."""
        layers = self._states(tokens, kept=self.encoder.config.num_hidden_layers + 1)
        return tuple(states * tokens.mask[..., None] for states in layers)

    def _hidden_states(self, batch: AspectBatch) -> Sequence[Tensor]:
        name = next(name for name in TOKEN_INPUTS if name in self.inputs)
        return self._layers(batch.pieces(name))

    def _forward_pair(
        self, pair: Pieces, labels: Tensor | None, with_layers: bool
    ) -> SequenceClassifierOutput:
        logits = self.score_pair(pair).float()
        return SequenceClassifierOutput(
            loss=None if labels is None else self.loss(logits, labels),
            logits=logits,
            hidden_states=self._layers(pair) if with_layers else None,
        )

    @classmethod
    def create(cls, config: EncoderClassifierConfig, sentences: Sequence[Sentence]) -> Self:
        cls._check_can_learn(sentences)
        source, config.categories = PretrainedEncoder(config), categories_in(sentences)
        model = cls._with_processor(
            config,
            sentences,
            source.tokenizer,
            max_tokens=source.max_tokens,
            spaced_aspect=True,
            categories=config.categories,
        )
        source.copy_into(model.encoder, getattr(model, "pooler", None))
        with torch.no_grad():
            model.start_from(sentences)
        return model
