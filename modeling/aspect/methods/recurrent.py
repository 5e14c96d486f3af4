"""Twelve recurrent methods: LSTM or GRU, one direction or two, and three ways to read the states.

The attention of Wang et al. 2016, w . tanh([W h; U a]), adds a term in the aspect `a` to every
word's score alike, which the softmax cancels. So it is left out, and the at-* methods are blind.
The setting `aspect_query` gives the additive attention that those authors intended.
"""

from typing import ClassVar

from torch import Tensor, cat, nn

from absahub.modeling.aspect.base import Scores, WordVectorClassifier, WordVectorConfig
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.layers import (
    AdditiveAttention,
    Cell,
    Direction,
    Recurrent,
    SelfAttention,
    masked_mean,
)
from absahub.modeling.registry import register

TANG = "Tang, Qin, Feng and Liu 2016, COLING"
WANG = "Wang, Huang, Zhu and Zhao 2016, EMNLP"
ZHOU = "Zhou et al. 2019, IEEE Access"


class AttentionConfig(WordVectorConfig):
    aspect_query: bool = False


class _Recurrent(WordVectorClassifier):
    cell: ClassVar[Cell]
    direction: ClassVar[Direction]
    recipe = {"dropout": 0.3}

    def __init__(self, config: WordVectorConfig, input_size: int) -> None:
        super().__init__(config)
        self.rnn = Recurrent(input_size, config.hidden_size, self.cell, self.direction)
        self.classifier = nn.Linear(self.rnn.output_size, config.num_labels)


class _LastState(_Recurrent):
    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config, config.embed_size)
        self.post_init()

    def score(self, batch: AspectBatch) -> Tensor:
        last = self.rnn.last(self.read(self.rnn, batch), batch.mask)
        return self.classifier(self.dropout(last))


class _Attending(_Recurrent):
    config: AttentionConfig

    def __init__(self, config: AttentionConfig, input_size: int) -> None:
        super().__init__(config, input_size)
        size = self.rnn.output_size
        self.attention = (
            AdditiveAttention(size, config.embed_size)
            if config.aspect_query
            else SelfAttention(size)
        )

    def attend(self, states: Tensor, batch: AspectBatch) -> tuple[Tensor, Tensor]:
        if not self.config.aspect_query:
            return self.attention(states, batch.mask)
        aspect = masked_mean(self.embed_aspect(batch), batch.aspect_mask)
        return self.attention(states, batch.mask, aspect)


class _At(_Attending):
    def __init__(self, config: AttentionConfig) -> None:
        super().__init__(config, config.embed_size)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        context, weights = self.attend(self.read(self.rnn, batch), batch)
        return Scores(self.classifier(self.dropout(context)), weights)


class _Atae(_Attending):
    def __init__(self, config: AttentionConfig) -> None:
        super().__init__(config, 2 * config.embed_size)
        self.mix = nn.Linear(2 * self.rnn.output_size, self.rnn.output_size, bias=False)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        words = self.embed(batch)
        aspect = batch.aspect_mean(words)[:, None].expand_as(words)
        states = self.rnn(cat([words, aspect], -1), batch.mask)
        context, weights = self.attend(states, batch)
        mixed = self.mix(cat([context, self.rnn.last(states, batch.mask)], -1)).tanh()
        return Scores(self.classifier(self.dropout(mixed)), weights)


@register("lstm", paper=TANG, family="recurrent", sees="blind")
class Lstm(_LastState):
    """The last state of an LSTM."""

    cell, direction = "lstm", "forward"


@register("gru", paper=ZHOU, family="recurrent", sees="blind")
class Gru(_LastState):
    """The last state of a GRU."""

    cell, direction = "gru", "forward"


@register("bilstm", paper=ZHOU, family="recurrent", sees="blind")
class BiLstm(_LastState):
    """The last state of a bidirectional LSTM."""

    cell, direction = "lstm", "both"


@register("bigru", paper=ZHOU, family="recurrent", sees="blind")
class BiGru(_LastState):
    """The last state of a bidirectional GRU."""

    cell, direction = "gru", "both"


@register("at-lstm", paper=WANG, family="recurrent", sees="blind")
class AtLstm(_At):
    """Attention over the states of an LSTM."""

    cell, direction = "lstm", "forward"


@register("at-gru", paper=ZHOU, family="recurrent", sees="blind")
class AtGru(_At):
    """Attention over the states of a GRU."""

    cell, direction = "gru", "forward"


@register("at-bilstm", paper=ZHOU, family="recurrent", sees="blind")
class AtBiLstm(_At):
    """Attention over the states of a bidirectional LSTM."""

    cell, direction = "lstm", "both"


@register("at-bigru", paper=ZHOU, family="recurrent", sees="blind")
class AtBiGru(_At):
    """Attention over the states of a bidirectional GRU."""

    cell, direction = "gru", "both"


@register("atae-lstm", paper=WANG, family="recurrent", sees="words")
class AtaeLstm(_Atae):
    """Attention over an LSTM that reads the aspect's vector beside every word."""

    cell, direction = "lstm", "forward"


@register("atae-gru", paper=ZHOU, family="recurrent", sees="words")
class AtaeGru(_Atae):
    """Attention over a GRU that reads the aspect's vector beside every word."""

    cell, direction = "gru", "forward"


@register("atae-bilstm", paper=ZHOU, family="recurrent", sees="words")
class AtaeBiLstm(_Atae):
    """Attention over a bidirectional LSTM that reads the aspect's vector beside every word."""

    cell, direction = "lstm", "both"


@register("atae-bigru", paper=ZHOU, family="recurrent", sees="words")
class AtaeBiGru(_Atae):
    """Attention over a bidirectional GRU that reads the aspect's vector beside every word."""

    cell, direction = "gru", "both"
