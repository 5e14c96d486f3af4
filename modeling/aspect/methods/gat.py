"""Transformer layers that attend along the parse, and know each arc's relation."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from absahub.errors import AbsahubError
from absahub.modeling.aspect.base import EncoderClassifier, EncoderClassifierConfig, Scores
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.aspect.tagged import TaggedClassifier, TaggedConfig
from absahub.modeling.base import Count
from absahub.modeling.layers import Gate, Pooler, masked_softmax
from absahub.modeling.registry import register
from absahub.records import Sentence

BAI = "Bai, Liu and Zhang 2021, IEEE/ACM TASLP"


class RelationAwareLayer(nn.Module):
    def __init__(self, size: int, heads: int, label_size: int, feedforward_size: int) -> None:
        super().__init__()
        if size % heads:
            raise AbsahubError(f"heads={heads} does not divide the layers' width, {size}.")
        self.heads = heads
        self.norm = nn.LayerNorm(size)
        self.query, self.value = nn.Linear(size, size), nn.Linear(size, size)
        self.key = nn.Linear(size, size, bias=False)
        self.label_key = nn.Linear(label_size, size // heads, bias=False)
        self.label_value = nn.Linear(label_size, size // heads)
        self.output = nn.Linear(size, size)
        self.feedforward = nn.Sequential(
            nn.LayerNorm(size),
            nn.Linear(size, feedforward_size),
            nn.ReLU(),
            nn.Linear(feedforward_size, size),
        )

    def forward(
        self, x: Tensor, graph: Tensor, labels: Tensor, table: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`graph` and `labels` are (B, T, T). Gives the new `x`, and the heads' mean weights."""
        z = self.norm(x)
        q, k, v = (
            project(z).unflatten(-1, (self.heads, -1)).transpose(1, 2)  # (B, heads, T, size)
            for project in (self.query, self.key, self.value)
        )
        # Working by label, not by arc, avoids a vector for every pair of words.
        index = labels[:, None].expand(-1, self.heads, -1, -1)
        by_label = q @ self.label_key(table).T  # (B, heads, T, labels)
        scores = (q @ k.mT + by_label.gather(-1, index)) / q.shape[-1] ** 0.5
        weights = masked_softmax(scores, graph[:, None])
        label_weights = weights.new_zeros(by_label.shape).scatter_add(-1, index, weights)
        heads = weights @ v + label_weights @ self.label_value(table)
        x = x + self.output(heads.transpose(1, 2).flatten(2))
        return x + self.feedforward(x), weights.mean(1)


class GraphEncoder(nn.Module):
    def __init__(
        self, relations: int, label_size: int, layers: Sequence[RelationAwareLayer]
    ) -> None:
        super().__init__()
        self.labels = nn.Embedding(relations + 1, label_size)  # the last one is "self"
        self.layers = nn.ModuleList(layers)
        self.norm = nn.LayerNorm(layers[-1].output.out_features)

    def forward(self, states: Tensor, batch: AspectBatch) -> tuple[Tensor, Tensor]:
        """The aspect's mean state (B, D), and its mean weights in the last layer (B, T)."""
        graph = batch.graph | (batch.in_aspect[:, :, None] & batch.in_aspect[:, None, :])
        is_arc = batch.arcs | batch.arcs.mT
        labels = torch.where(is_arc, batch.arc_relations(), self.labels.num_embeddings - 1)
        for layer in self.layers:
            states, weights = layer(states, graph, labels, self.labels.weight)
        return batch.aspect_mean(self.norm(states)), batch.aspect_mean(weights)


class GatGloveConfig(TaggedConfig):
    layers: Count = 4
    heads: Count = 5


@register("gat-glove", paper=BAI, family="graph attention", sees="position")
class GatGlove(TaggedClassifier):
    """Relation-aware attention along the parse, gated with a BiLSTM's view of the aspect."""

    config: GatGloveConfig

    def __init__(self, config: GatGloveConfig) -> None:
        super().__init__(config)
        size, label_size = self.lstm.output_size, config.feature_size
        layers = [
            RelationAwareLayer(size, config.heads, label_size, size) for _ in range(config.layers)
        ]
        self.graph = GraphEncoder(config.num_relations, label_size, layers)
        self.from_graph = nn.Linear(size, config.hidden_size)
        self.from_lstm = nn.Linear(size, config.hidden_size)
        self.gate = Gate(config.hidden_size)
        self.classifier = nn.Linear(config.hidden_size, config.num_labels)
        self.post_init()

    def start_from(self, sentences: Sequence[Sentence]) -> None:
        nn.init.eye_(self.from_lstm.weight)
        nn.init.zeros_(self.from_lstm.bias)

    def score(self, batch: AspectBatch) -> Scores:
        states = self.states(batch)
        syntax, weights = self.graph(states, batch)
        gated = self.gate(self.from_graph(syntax), self.from_lstm(batch.aspect_mean(states)))
        return Scores(self.classifier(gated), weights)


class GatBertConfig(EncoderClassifierConfig):
    hidden_size: Count = 100
    layers: Count = 2
    heads: Count = 4
    label_size: Count = 80
    feedforward_size: Count = 768


@register("gat-bert", paper=BAI, family="graph attention", sees="position")
class GatBert(EncoderClassifier):
    """Relation-aware attention along the parse, over an encoder's words.

    Each word is its first token. The authors' code lays the graph of words on the tokens as they
    come, which misplaces it, so their logged figures are of another model.
    """

    config: GatBertConfig
    inputs = ("pair", "parse")

    def __init__(self, config: GatBertConfig) -> None:
        super().__init__(config)
        size = config.hidden_size
        layers = [
            RelationAwareLayer(size, config.heads, config.label_size, config.feedforward_size)
            for _ in range(config.layers)
        ]
        self.pooler = Pooler(self.width)
        self.narrow = nn.Linear(self.width, size)
        self.graph = GraphEncoder(config.num_relations, config.label_size, layers)
        self.gate = Gate(size)
        self.classifier = nn.Linear(size + self.width, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        tokens = self.encode(batch.pieces("pair"))
        states = self.narrow(self.dropout(batch.words(tokens)))
        syntax, weights = self.graph(states, batch)
        joined = torch.cat([self.gate(syntax, batch.aspect_mean(states)), self.pooler(tokens)], -1)
        return Scores(self.classifier(self.dropout(joined)), weights)
