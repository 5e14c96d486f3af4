"""R-GAT: every word hangs from the aspect, and its relation to it decides its weight.

The paper describes stacked layers. We follow the released model, a single step into the aspect.
"""

import torch
from torch import Tensor, cat, nn

from absahub.modeling.aspect.base import (
    EncoderClassifier,
    EncoderClassifierConfig,
    Scores,
    WordVectorClassifier,
    WordVectorConfig,
)
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.aspect.processor import PUNCTUATION
from absahub.modeling.base import Count
from absahub.modeling.layers import (
    Highway,
    Pooler,
    Recurrent,
    dot_attention,
    masked_mean,
    masked_softmax,
)
from absahub.modeling.registry import register

WANG = "Wang, Shen, Yang, Quan and Wang 2020, ACL"
NONE, FAR = 0, 1  # then 2, 3 and 4 for that many hops, and then the parser's relations
FIRST_RELATION = 5


def aspect_rooted_labels(batch: AspectBatch) -> Tensor:
    """Each word's label (B, T), from a breadth-first search of the parse from the aspect."""
    relations = batch.arc_relations()
    reached = frontier = batch.in_aspect
    labels = torch.where(reached, NONE, FAR)
    for hop in range(1, FIRST_RELATION):
        arcs = batch.graph & frontier[:, :, None] & ~reached[:, None, :]  # (B, from, to)
        frontier = arcs.any(1)
        relation = relations.gather(1, arcs.int().argmax(1, keepdim=True))[:, 0]  # the leftmost
        label = FIRST_RELATION + relation if hop == 1 else torch.full_like(relation, hop)
        labels = torch.where(frontier, label.masked_fill(relation == PUNCTUATION, NONE), labels)
        reached = reached | frontier
    return labels


class RelationalAttention(nn.Module):
    """Heads that weight each word by its aspect-rooted label alone. Gives their mean, (B, T)."""

    def __init__(self, relations: int, size: int, heads: int, highways: int) -> None:
        super().__init__()
        self.labels = nn.Embedding(FIRST_RELATION + relations, size)
        self.highways = nn.Sequential(*(Highway(size) for _ in range(highways)))
        self.heads = nn.ModuleList(
            nn.Sequential(nn.Linear(size, 64), nn.ReLU(), nn.Linear(64, 1, bias=False))
            for _ in range(heads)
        )

    def forward(self, batch: AspectBatch) -> Tensor:
        vectors = self.highways(self.labels.weight)
        by_label = cat([head(vectors) for head in self.heads], -1)  # (labels, heads)
        scores = nn.functional.embedding(aspect_rooted_labels(batch), by_label)
        return masked_softmax(scores, batch.mask[..., None], dim=1).mean(-1)


def _classifier(input_size: int, size: int, classes: int) -> nn.Module:
    hidden = nn.Linear(input_size, size), nn.ReLU(), nn.Linear(size, size), nn.ReLU()
    return nn.Sequential(*hidden, nn.Linear(size, classes))


class RgatConfig(WordVectorConfig):
    heads: Count = 7


@register("rgat", paper=WANG, family="graph attention", sees="position")
class Rgat(WordVectorClassifier):
    """Attention by each word's relation to the aspect in the parse, beside attention by content."""

    config: RgatConfig
    inputs = ("words", "parse")

    def __init__(self, config: RgatConfig) -> None:
        super().__init__(config)
        size = config.embed_size
        self.highways = nn.Sequential(Highway(size), Highway(size))
        self.lstm = Recurrent(size, config.hidden_size, layers=2)
        self.relational = RelationalAttention(config.num_relations, size, config.heads, highways=2)
        self.classifier = _classifier(4 * config.hidden_size, config.hidden_size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        states = batch.per_sentence(lambda s: self.lstm(self.highways(self.embed(s)), s.mask))
        aspect = self.lstm(self.highways(self.embed_aspect(batch)), batch.aspect_mask)
        by_content = dot_attention(states, batch.mask, masked_mean(aspect, batch.aspect_mask))
        weights = self.relational(batch)
        joined = cat([(weights[..., None] * states).sum(1), by_content.value], -1)
        return Scores(self.classifier(self.dropout(joined)), (weights + by_content.weights) / 2)


class RgatBertConfig(EncoderClassifierConfig):
    hidden_size: Count = 300
    heads: Count = 6


@register("rgat-bert", paper=WANG, family="graph attention", sees="position")
class RgatBert(EncoderClassifier):
    """R-GAT's relational attention over an encoder's words, beside its pooled state."""

    config: RgatBertConfig
    inputs = ("pair", "parse")
    recipe = {"dropout": 0.3}

    def __init__(self, config: RgatBertConfig) -> None:
        super().__init__(config)
        self.pooler = Pooler(self.width)
        self.relational = RelationalAttention(config.num_relations, self.width, config.heads, 0)
        self.classifier = _classifier(2 * self.width, config.hidden_size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        states, weights = self.encode(batch.pieces("pair")), self.relational(batch)
        joined = cat([(weights[..., None] * batch.words(states)).sum(1), self.pooler(states)], -1)
        return Scores(self.classifier(self.dropout(joined)), weights)
