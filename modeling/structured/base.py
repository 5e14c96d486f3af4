"""What the methods of structured sentiment share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from torch import Tensor, nn
from transformers import AutoModel
from transformers.utils import ModelOutput

from absahub.errors import AbsahubError
from absahub.modeling.encoder import PretrainedEncoder
from absahub.modeling.layers import Recurrent
from absahub.modeling.structured.encoder import LayeredEncoderConfig, LayeredEncoderModel
from absahub.modeling.structured.pipeline import StructuredPipeline
from absahub.modeling.structured.processor import IGNORED, StructuredProcessor
from absahub.records import Sentence

_MAX_POSITIONS = 4096  # in a batch, padding included
_MAX_PAIRS = 250_000


@dataclass
class StructuredOutput(ModelOutput):
    """Each method says what its logits mean. Only their second axis grows with the sentences."""

    loss: Tensor | None = None
    logits: Tensor | None = None
    span_logits: Tensor | None = None


class StructuredConfig(LayeredEncoderConfig):
    finds_holders: bool = True

    @property
    def features(self) -> list[str]:
        """What the model knows of a word."""
        return ["encoder"]


class StructuredModel(LayeredEncoderModel):
    config: StructuredConfig
    task = "structured"
    auto_class = AutoModel
    pipeline_class = StructuredPipeline
    can_find_holders = True
    _processor: Any = None

    @property
    def processor(self) -> Any:
        return self._processor

    @processor.setter
    def processor(self, processor: StructuredProcessor) -> None:
        # A model with a new head inherits a processor that was made for other polarities.
        processor.polarities = self.config.label_names
        processor.finds_requests = self.config.finds_requests
        self._processor = processor

    @classmethod
    def build(cls, config: Any, sentences: Sequence[Sentence], tokenizer: Any) -> Self:
        """The model with its processor, and with all its starting weights but the encoder's."""
        model = cls(config)
        model.processor = cls.processor_class(tokenizer)
        return model

    @classmethod
    def check_data(cls, config: Any, sentences: Sequence[Sentence]) -> None:
        opinions = (opinion for sentence in sentences for opinion in sentence["opinions"])
        if not any(o["expression"] and o["polarity"] in config.label_names for o in opinions):
            raise AbsahubError(
                "No training sentence has an opinion with an expression and a polarity. Add some."
            )

    @classmethod
    def create(cls, config: Any, sentences: Sequence[Sentence]) -> Self:
        cls.check_data(config, sentences)
        config.finds_holders = cls.can_find_holders and _has_holders(sentences)
        if config.encoder is None:
            return cls.build(config, sentences, None)
        source = PretrainedEncoder(config)
        if len(specials := source.tokenizer("")["input_ids"]) != 2:
            raise AbsahubError(
                f"{config.encoder} does not mark the start and end of a text, as encoders do. "
                "Choose one such as FacebookAI/xlm-roberta-base."
            )
        config.max_tokens, (config.first_id, config.last_id) = source.max_tokens, specials
        model = cls.build(config, sentences, source.tokenizer)
        source.copy_into(model.encoder)
        return model

    def extended_for(self, sentences: Sequence[Sentence]) -> Self:
        self.config.finds_holders |= self.can_find_holders and _has_holders(sentences)
        return self

    def fits_in_batch(self, size: int, length: int) -> bool:
        return size * length <= _MAX_POSITIONS and size * length**2 <= _MAX_PAIRS


def _has_holders(sentences: Sequence[Sentence]) -> bool:
    marked = (s for s in sentences if "holder" not in (s.get("unlabelled") or ()))
    return any(opinion["holder"] for s in marked for opinion in s.get("opinions") or ())


class StackedLstm(nn.Module):
    """BiLSTM layers, each followed by dropout with one mask for all of a sentence's positions."""

    def __init__(self, input_size: int, hidden_size: int, layers: int, dropout: float) -> None:
        super().__init__()
        sizes = [input_size] + [2 * hidden_size] * layers
        self.layers = nn.ModuleList(Recurrent(size, hidden_size) for size in sizes[:-1])
        self.dropout = nn.Dropout1d(dropout)
        self.output_size = sizes[-1]

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        for layer in self.layers:
            states = self.dropout(layer(states, mask).mT).mT
        return states


def unpad_labels(labels: Tensor) -> tuple[Tensor, ...]:
    """Padded labels (B, rows, columns) as the sentence of each real row, then its columns."""
    real = labels[..., 0] != IGNORED
    return real.nonzero()[:, 0], *labels[real].unbind(1)


def mean(losses: Tensor) -> Tensor:
    """Of no losses it is 0, with a gradient."""
    return losses.sum() / max(losses.numel(), 1)


def binary_loss(logits: Tensor, truth: Tensor) -> Tensor:
    return nn.functional.binary_cross_entropy_with_logits(
        logits.float(), truth.float(), reduction="none"
    )


def class_loss(logits: Tensor, classes: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits.float(), classes, reduction="none")
