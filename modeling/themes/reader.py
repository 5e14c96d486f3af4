"""One encoder for reviews and themes, so that a review is encoded once for any list of themes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForSequenceClassification
from transformers.utils import ModelOutput

from absahub.modeling.aspect.base import EncoderClassifier
from absahub.modeling.base import AbsaModel, Count, Probability
from absahub.modeling.batching import prediction_batches
from absahub.modeling.encoder import EncoderConfig, PretrainedEncoder, build_encoder, encoder_states
from absahub.modeling.external.pretrained import BERT_BASE, MINILM
from absahub.modeling.registry import register
from absahub.modeling.themes.pipeline import ThemePipeline
from absahub.modeling.themes.processor import ThemeProcessor
from absahub.records import Sentence, Span

_MAX_WINDOWS = 256  # encoded at once, since one review may be very long
# Before any training, a clause speaks of a theme where their cosine is over a half.
_COSINE_SCALE, _COSINE_OFFSET = 12.0, -6.0
_HEAD_SCALE = 5.0  # its inputs are unit vectors, on which a plain linear layer learns slowly


@dataclass
class ThemeOutput(ModelOutput):
    loss: Tensor | None = None
    scores: Tensor | None = None  # (reviews, themes, 2): the probability of complaint and of praise
    best_clause: Tensor | None = None  # (reviews, themes, 2): the clause that gave each


class ThemeReaderConfig(EncoderConfig):
    derived: ClassVar[tuple[str, ...]] = ("threshold",)

    max_tokens: Count = 128  # a longer review is read in parts
    threshold: Probability = 0.5


@register("theme-reader", paper="absahub", family="themes")
class ThemeReader(AbsaModel):
    """Gives each of any list of themes a probability that a review complains of it or praises it.

    Each clause of the review becomes a vector. A theme's words become three linear classifiers of
    such vectors: whether the clause speaks of the theme and, if so, whether it complains and
    whether it praises. A review has the score of its best clause.
    """

    config: ThemeReaderConfig
    task = "themes"
    auto_class = AutoModelForSequenceClassification
    processor_class = ThemeProcessor
    pipeline_class = ThemePipeline
    recipe: ClassVar[dict[str, Any]] = {**EncoderClassifier.recipe, "head_learning_rate": 1e-3}
    presets = {"paper": {"encoder": BERT_BASE}, "cpu": {"encoder": MINILM}}

    def __init__(self, config: ThemeReaderConfig) -> None:
        super().__init__(config)
        self.encoder = build_encoder(config)
        for module in self.encoder.modules():
            if isinstance(module, nn.Dropout):
                module.p = config.dropout
        width = config.encoder_config.hidden_size
        self.head = nn.Linear(width, 3 * (width + 1))
        self.post_init()

    def forward(
        self, input_ids: Tensor, clause: Tensor, theme_ids: Tensor, labels: Tensor | None = None
    ) -> ThemeOutput:
        clauses = self.clause_vectors(input_ids, clause)
        weights = self.theme_weights(theme_ids)
        with torch.autocast(clauses.device.type, enabled=False):
            logits = torch.einsum("rch,tkh->rctk", clauses, weights[..., :-1]) + weights[..., -1]
            logs = functional.logsigmoid(logits)
            # (reviews, clauses, themes, 3): it is spoken of, complained of, and praised
            logs = torch.cat([logs[..., :1], logs[..., :1] + logs[..., 1:]], -1)
            is_padding = (clauses == 0).all(-1)[..., None, None]
            logs, best_clause = logs.masked_fill(is_padding, -30.0).max(1)
            loss = None
            if labels is not None:
                absent = torch.log(-torch.expm1(logs.clamp(max=-1e-6)))
                likelihood = torch.where(labels > 0, logs, absent) * (labels >= 0)
                loss = -(likelihood * labels.new_tensor([0.5, 1, 1])).sum() / len(labels)
        return ThemeOutput(loss, logs[..., 1:].exp(), best_clause[..., 1:])

    def clause_vectors(self, input_ids: Tensor, clause: Tensor) -> Tensor:
        """(reviews, clauses, width): unit vectors, and zeros on padding."""
        is_window, count = (input_ids >= 0).any(-1), max(int(clause.max()) + 1, 1)
        sums = torch.zeros(len(clause) * count, self.head.in_features, device=clause.device)
        if is_window.any():
            states = torch.cat([self._encode(i) for i in input_ids[is_window].split(_MAX_WINDOWS)])
            first = torch.arange(len(clause), device=clause.device)[:, None, None] * count
            in_clause = clause[is_window] >= 0
            sums = sums.index_add(0, (first + clause)[is_window][in_clause], states[in_clause])
        return functional.normalize(sums, dim=-1).view(len(clause), count, -1)

    def theme_weights(self, theme_ids: Tensor) -> Tensor:
        """(themes, 3, width + 1): each classifier's weights, then its bias."""
        sums = (self._encode(theme_ids) * (theme_ids >= 0)[..., None]).sum(1)
        themes = functional.normalize(sums, dim=-1)
        learnt = _HEAD_SCALE * self.head(themes.to(self.head.weight.dtype)).float()
        nearness = functional.pad(_COSINE_SCALE * themes, (0, 1), value=_COSINE_OFFSET)
        return learnt.view(len(themes), 3, -1) + functional.pad(nearness[:, None], (0, 0, 0, 2))

    @torch.no_grad()
    def encode_clauses(self, texts: Sequence[str]) -> list[tuple[list[Span], np.ndarray]]:
        """Each text's clauses and their vectors, which serve for any themes."""
        examples = self.processor.encode([{"text": text, "asked": []} for text in texts])
        found: list[Any] = [None] * len(texts)
        size = 16 if self.device.type == "cpu" else 128
        for batch in prediction_batches(examples, size, self.fits_in_batch):
            tensors = self.processor.review_tensors([examples[index] for index in batch])
            vectors = self.clause_vectors(*(tensor.to(self.device) for tensor in tensors.values()))
            for index, own in zip(batch, vectors.cpu().numpy(), strict=True):
                found[index] = examples[index].clauses, own[: len(examples[index].clauses)]
        return found

    @torch.no_grad()
    def encode_themes(self, wordings: Sequence[str]) -> np.ndarray:
        """Each on its own, so that rounding does not depend on what the other themes are."""
        ids = (self.processor.theme_ids([wording]).to(self.device) for wording in wordings)
        return torch.cat(list(map(self.theme_weights, ids))).cpu().numpy()

    def _encode(self, ids: Tensor) -> Tensor:
        padded = ids.masked_fill(ids < 0, self.encoder.config.pad_token_id or 0)
        return encoder_states(self, padded, ids >= 0)[-1].float()

    @property
    def thresholds(self) -> Sequence[float]:
        return 0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2

    def fits_in_batch(self, size: int, length: int) -> bool:
        return size * length <= _MAX_WINDOWS * self.config.max_tokens

    @classmethod
    def create(cls, config: ThemeReaderConfig, sentences: Sequence[Sentence]) -> Self:
        source = PretrainedEncoder(config)
        config.categories = sorted({name for one in sentences for name in one.get("asked", ())})
        model = cls(config)
        themes: dict[str, list[str]] = {name: [] for name in config.categories}
        max_tokens = min(config.max_tokens, source.max_tokens)
        model.processor = ThemeProcessor(source.tokenizer, themes, max_tokens)
        source.copy_into(model.encoder)
        return model

    def extended_for(self, sentences: Sequence[Sentence]) -> Self:
        """It is then asked, by default, about the themes that it last learnt."""
        self.config.categories = sorted({name for one in sentences for name in one["asked"]})
        self.processor.themes = {name: [] for name in self.config.categories}
        return self
