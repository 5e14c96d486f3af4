"""Memory networks: the aspect queries a memory of the sentence."""

from torch import Tensor, cat, nn, where

from absahub.modeling.aspect.base import Scores, WordVectorClassifier, WordVectorConfig
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.base import Count
from absahub.modeling.layers import (
    AdditiveAttention,
    ConcatAttention,
    Recurrent,
    attend,
    masked_mean,
)
from absahub.modeling.registry import register


class MemNetConfig(WordVectorConfig):
    hops: Count = 3
    position_weights: bool = False


@register("memnet", paper="Tang, Qin and Liu 2016, EMNLP", family="memory", sees="words")
class MemNet(WordVectorClassifier):
    """Several hops of attention over the vectors of the words round the aspect.

    As in the benchmark, it attends by content alone, unless `position_weights` is set.
    """

    config: MemNetConfig
    recipe = {"dropout": 0.1}

    def __init__(self, config: MemNetConfig) -> None:
        super().__init__(config)
        self.attention = ConcatAttention(config.embed_size)
        self.carry = nn.Linear(config.embed_size, config.embed_size)
        self.classifier = nn.Linear(config.embed_size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        memory = self.embed(batch)
        query = batch.aspect_mean(memory)
        if self.config.position_weights:
            memory = memory * batch.proximity(batch.length, inside=0)
        for _ in range(self.config.hops):
            recalled, weights = self.attention(memory, batch.mask & ~batch.in_aspect, query)
            query = recalled + self.carry(query)
        return Scores(self.classifier(self.dropout(query)), weights)


class RamConfig(WordVectorConfig):
    hops: Count = 3
    aspect_query: bool = False


@register("ram", paper="Chen, Sun, Bing and Yang 2017, EMNLP", family="memory", sees="position")
class Ram(WordVectorClassifier):
    """A GRU gathers several attentions over BiLSTM states weighted by distance from the aspect.

    The paper's score is affine in [memory; episode; aspect], so the softmax cancels the last two,
    and they are left out. The setting `aspect_query` gives an additive score in which they count.
    """

    config: RamConfig

    def __init__(self, config: RamConfig) -> None:
        super().__init__(config)
        self.lstm = Recurrent(config.embed_size, config.hidden_size)
        size = self.lstm.output_size + 1
        self.hops = nn.ModuleList(
            AdditiveAttention(size, config.hidden_size + config.embed_size)
            if config.aspect_query
            else nn.Linear(size, 1, bias=False)
            for _ in range(config.hops)
        )
        self.update = nn.GRUCell(size, config.hidden_size)
        self.classifier = nn.Linear(config.hidden_size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        states = self.read(self.lstm, batch) * batch.proximity(batch.length, inside=1)
        memory = cat([states, (batch.offsets / batch.length[:, None])[..., None]], -1)
        episode = memory.new_zeros(len(batch), self.config.hidden_size)
        for hop in self.hops:
            if self.config.aspect_query:
                aspect = masked_mean(self.embed_aspect(batch), batch.aspect_mask)
                recalled, weights = hop(memory, batch.mask, cat([episode, aspect], -1))
            else:
                recalled, weights = attend(hop(memory)[..., 0], memory, batch.mask)
            episode = self.update(recalled, episode)
        return Scores(self.classifier(self.dropout(episode)), weights)


@register("cabasc", paper="Liu, Zhang, Zeng et al. 2018, WWW", family="memory", sees="position")
class Cabasc(WordVectorClassifier):
    """Two GRUs read outwards from the aspect to weight the words, which it then attends to.

    The paper leaves its base weight open. Ours is 0.5.
    """

    recipe = {"dropout": 0.3}

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        size = config.embed_size
        self.left_gru = Recurrent(size, config.hidden_size, "gru", "backward")
        self.right_gru = Recurrent(size, config.hidden_size, "gru", "forward")
        self.left_weight = nn.Linear(config.hidden_size, 1)
        self.right_weight = nn.Linear(config.hidden_size, 1)
        self.attention = AdditiveAttention(size, 2 * size)
        self.mix = nn.Linear(size, size)
        self.classifier = nn.Linear(size, config.num_labels)
        self.post_init()

    def context_weights(self, words: Tensor, batch: AspectBatch) -> Tensor:
        """(B, T, 1)"""
        offsets = batch.offsets
        left = self.left_weight(self.left_gru(words, offsets <= 0)).sigmoid()
        right = self.right_weight(self.right_gru(words, (offsets >= 0) & batch.mask)).sigmoid()
        side = offsets[..., None]
        return 0.5 + where(side < 0, left, where(side > 0, right, (left + right) / 2))

    def score(self, batch: AspectBatch) -> Scores:
        words = self.embed(batch)
        memory = self.context_weights(words, batch) * words
        gist = masked_mean(memory, batch.mask)
        query = cat([batch.aspect_mean(words), gist], -1)
        recalled, weights = self.attention(memory, batch.mask, query)
        return Scores(self.classifier(self.dropout(self.mix(recalled + gist).tanh())), weights)
