"""CapsNet: words are routed to one capsule for each class, whose length is that class's score.

The logits are the logarithms of those lengths, so that their softmax is each length's share.
"""

import math
from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from absahub.modeling.aspect.base import (
    EncoderClassifier,
    EncoderClassifierConfig,
    Scores,
    WordVectorClassifier,
    WordVectorConfig,
)
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.base import Count
from absahub.modeling.external.vectors import tokenize_words
from absahub.modeling.layers import BilinearAttention, Recurrent, masked_mean
from absahub.modeling.registry import register
from absahub.records import Sentence
from absahub.text.words import covering_words, split_words

JIANG = "Jiang, Chen, Xu, Ao and Yang 2019, EMNLP-IJCNLP"
_EPSILON = 1e-12


def _length(vectors: Tensor) -> Tensor:
    return (vectors.float().square().sum(-1, keepdim=True) + _EPSILON).sqrt()


def squash(vectors: Tensor) -> Tensor:
    length = _length(vectors)
    return vectors * length / (1 + length.square())


def margin_loss(logits: Tensor, labels: Tensor) -> Tensor:
    lengths, gold = logits.exp(), nn.functional.one_hot(labels, logits.shape[1]).bool()
    short, long = (0.9 - lengths).relu().square(), 0.6 * (lengths - 0.1).relu().square()
    return torch.where(gold, short, long).sum(1).mean()


class Capsules(nn.Module):
    def __init__(
        self,
        word_size: int,
        aspect_size: int,
        size: int,
        classes: int,
        scale: float,
        dropout: float,
    ) -> None:
        super().__init__()
        self.primary = nn.Linear(word_size, size)
        self.aspect = nn.Linear(aspect_size, size)
        self.attention = BilinearAttention(size)
        self.guides = nn.Parameter(nn.init.xavier_uniform_(torch.empty(classes, size)))
        self.route = nn.Linear(size, size, bias=False)
        self.scale = nn.Parameter(torch.tensor(scale))
        self.dropout = nn.Dropout(dropout)

    def forward(self, words: Tensor, mask: Tensor, aspect: Tensor) -> tuple[Tensor, Tensor]:
        primary = squash(self.dropout(self.primary(words)))  # (B, T, size)
        weights = self.attention(primary, mask, squash(self.dropout(self.aspect(aspect)))).weights
        routes = (primary @ self.route(squash(self.guides)).T).softmax(-1)  # (B, T, classes)
        capsules = squash(self.dropout(self.scale * (weights[..., None] * routes).mT @ primary))
        return _length(capsules)[..., 0].log(), weights


def guide_words(sentences: Sequence[Sentence], classes: int) -> list[list[str]]:
    """For each class, the words seen thrice within five of its aspects, the most telling first."""
    near: list[Counter[str]] = [Counter() for _ in range(classes)]
    for sentence in sentences:
        words = split_words(sentence["text"])
        for aspect in sentence["aspects"]:
            span = covering_words(words, aspect)
            beside = words[max(span.start - 5, 0) : span.start] + words[span.stop : span.stop + 5]
            near[aspect["label"]].update(word.form.lower() for word in beside)
    overall = sum(near, Counter[str]())
    # Within a class, the log-odds of a word, smoothed by one, rise with this ratio.
    return [
        sorted(
            (word for word, count in own.items() if count >= 3),
            key=lambda word: (-(own[word] + 1) / (overall[word] - own[word] + 1), word),
        )
        for own in near
    ]


@register("capsnet", paper=JIANG, family="capsule", sees="position")
class CapsNet(WordVectorClassifier):
    """A BiGRU's states are routed to a capsule for each class, and trained by a margin loss.

    The guide capsules start from words of the training split, where the authors use a lexicon.
    The residual joins two copies of a word's vector, where theirs repeats each coordinate.
    """

    recipe = {"dropout": 0.3}

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        size = config.embed_size
        self.placeholder = nn.Parameter(torch.zeros(size))
        self.gru = Recurrent(2 * size, size, "gru", layers=2)
        self.capsules = Capsules(2 * size, size, size, config.num_labels, 4.0, config.dropout)
        self.post_init()

    def start_from(self, sentences: Sequence[Sentence]) -> None:
        tokenizer, guides = self.processor.tokenizer, []
        for words in guide_words(sentences, self.config.num_labels):
            tokens = tokenize_words(tokenizer, words)
            known = [tokens[word] for word in words if tokenizer.unk_token_id not in tokens[word]]
            if not known:
                return
            guides.append(torch.stack([self.vectors.weight[i].mean(0) for i in known[:100]]).sum(0))
        start = torch.stack(guides)
        std = math.sqrt(2 / sum(start.shape))
        self.capsules.guides.copy_((start - start.mean()) / start.std() * std)

    def score(self, batch: AspectBatch) -> Scores:
        words = self.embed(batch)
        aspect = batch.aspect_mean(words)[:, None].expand_as(words)
        # One placeholder stands for the whole aspect: its other words are masked out.
        words = torch.where(batch.in_aspect[..., None], self.placeholder, words)
        mask = batch.mask & (batch.in_aspect * batch.in_aspect.cumsum(1) <= 1)
        states = self.gru(torch.cat([words, aspect], -1), mask) + words.repeat(1, 1, 2)
        return Scores(*self.capsules(self.dropout(states), mask, aspect[:, 0]))

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return margin_loss(logits, labels)


class CapsNetBertConfig(EncoderClassifierConfig):
    capsule_size: Count = 300


@register("capsnet-bert", paper=JIANG, family="capsule", sees="words")
class CapsNetBert(EncoderClassifier):
    """CapsNet over an encoder that reads the sentence and the aspect as a pair.

    The guide capsules start at random, where the authors use a lexicon.
    """

    config: CapsNetBertConfig

    def __init__(self, config: CapsNetBertConfig) -> None:
        super().__init__(config)
        self.capsules = Capsules(
            self.width, self.width, config.capsule_size, config.num_labels, 5.0, config.dropout
        )
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        pair = batch.pieces("pair")
        states, in_sentence = self.encode(pair), batch.sentence_segment()
        aspect = masked_mean(states, pair.mask & ~in_sentence)
        logits, weights = self.capsules(states, in_sentence, aspect)
        return Scores(logits, batch.word_weights(weights))

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return margin_loss(logits, labels)
