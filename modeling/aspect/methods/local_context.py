"""Encoder methods that favour the tokens near an aspect."""

from typing import Literal

import torch
from torch import Tensor, cat, nn

from absahub.modeling.aspect.base import EncoderClassifier, EncoderClassifierConfig, Scores
from absahub.modeling.aspect.batch import AspectBatch, offsets
from absahub.modeling.base import Count
from absahub.modeling.layers import Pooler, masked_softmax, take
from absahub.modeling.registry import register


class LocalContextConfig(EncoderClassifierConfig):
    focus: Literal["cdw", "cdm"] = "cdw"  # beyond the radius, weights fade or are 0
    radius: Count = 3


class _SelfAttention(nn.Module):
    """tanh of multi-head attention, with no output map and no residual."""

    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.value = nn.Linear(size, size), nn.Linear(size, size)
        self.key = nn.Linear(size, size, bias=False)

    def forward(
        self, states: Tensor, mask: Tensor, rows: int | None = None
    ) -> tuple[Tensor, Tensor]:
        """The first `rows` rows, and the heads' mean weights."""
        q, k, v = (
            projected.unflatten(-1, (self.heads, -1)).transpose(1, 2)  # (B, heads, P, size)
            for projected in (self.query(states[:, :rows]), self.key(states), self.value(states))
        )
        weights = masked_softmax(q @ k.mT / q.shape[-1] ** 0.5, mask[:, None, None])
        return (weights @ v).transpose(1, 2).flatten(2).tanh(), weights.mean(1)


class _LocalContext(EncoderClassifier):
    config: LocalContextConfig

    def __init__(self, config: LocalContextConfig) -> None:
        super().__init__(config)
        self.fuse = nn.Linear(2 * self.width, self.width)
        self.attention = self.new_attention()
        self.head = Pooler(self.width)
        self.classifier = nn.Linear(self.width, config.num_labels)

    def new_attention(self) -> _SelfAttention:
        return _SelfAttention(self.width, self.config.encoder_config.num_attention_heads)

    def focus(self, batch: AspectBatch, word_span: Tensor) -> Tensor:
        """The weight (B, P, 1) of each of the pair's tokens, by its distance from a span (B, 2)."""
        in_sentence = batch.sentence_segment()
        length = in_sentence.sum(1)
        start, after = take(batch["first_token"], word_span).unbind(1)
        end = torch.where(word_span[:, 1] < batch.length, after, length - 1).maximum(start + 1)
        beyond = (offsets(in_sentence.shape[1], start, end).abs() - self.config.radius).clamp(min=0)
        weights = 1 - beyond / length[:, None] if self.config.focus == "cdw" else beyond == 0
        return (weights * in_sentence)[..., None]

    def classify(self, states: Tensor, batch: AspectBatch) -> Scores:
        first, weights = self.attention(states, batch.pieces("pair").mask, rows=1)
        return Scores(self.classifier(self.head(first)), batch.word_weights(weights[:, 0]))


@register(
    "lcf-bert",
    paper="Zeng, Yang et al. 2019, Applied Sciences",
    family="local context",
    sees="position",
)
class LcfBert(_LocalContext):
    """The sentence's tokens, weighted by nearness to the aspect, joined with the whole pair's.

    One encoder serves both passes; the authors' best figures use two.
    """

    inputs = ("pair", "sentence")

    def __init__(self, config: LocalContextConfig) -> None:
        super().__init__(config)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        whole = self.dropout(self.encode(batch.pieces("pair")))
        local = self.dropout(batch.per_sentence(lambda s: self.encode(s.pieces("sentence"))))
        local = nn.functional.pad(local, (0, 0, 0, whole.shape[1] - local.shape[1]))
        local = local * self.focus(batch, batch["word_span"])
        return self.classify(self.fuse(cat([local, whole], -1)), batch)


@register(
    "lsa", paper="Yang and Li 2021, arXiv 2110.08604", family="local context", sees="position"
)
class Lsa(_LocalContext):
    """The local contexts of the aspect and of its nearest neighbours, since sentiments cluster.

    Its prediction therefore depends on which other aspects of the text are given. Both neighbours
    have the weight 1, as in the authors' first version.
    """

    inputs = ("pair", "neighbours")
    recipe = {"dropout": 0.0}

    def __init__(self, config: LocalContextConfig) -> None:
        super().__init__(config)
        self.contexts = nn.ModuleList(self.new_attention() for _ in ("own", "left", "right"))
        self.aggregate = nn.Linear(3 * self.width, self.width)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        pair = batch.pieces("pair")
        whole = self.encode(pair)
        spans = batch["word_span"], *batch["neighbours"].unbind(1)
        contexts = [
            attention(whole * self.focus(batch, span), pair.mask)[0]
            for attention, span in zip(self.contexts, spans, strict=True)
        ]
        fused = self.fuse(cat([whole, self.aggregate(cat(contexts, -1))], -1))
        return self.classify(self.dropout(fused), batch)
