"""Methods that end in a convolution and a maximum over the words."""

from typing import Literal

from torch import Tensor, cat, nn, where

from absahub.modeling.aspect.base import WordVectorClassifier, WordVectorConfig
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.base import Count
from absahub.modeling.layers import Convolution, Recurrent, masked_max, masked_softmax
from absahub.modeling.registry import register

WIDTHS = (3, 4, 5)


class ConvolutionConfig(WordVectorConfig):
    filters: Count = 100


class _Convolutions(nn.ModuleList):
    """Filters of each width, side by side: (B, T, embed_size) -> (B, T, 3 * filters)"""

    def __init__(self, config: ConvolutionConfig) -> None:
        super().__init__(Convolution(config.embed_size, config.filters, width) for width in WIDTHS)

    def forward(self, words: Tensor, mask: Tensor) -> Tensor:
        return cat([convolution(words, mask) for convolution in self], -1)


@register("cnn", paper="Zhou et al. 2019, IEEE Access", family="convolution", sees="blind")
class Cnn(WordVectorClassifier):
    """The strongest response of filters three, four and five words wide."""

    config: ConvolutionConfig

    def __init__(self, config: ConvolutionConfig) -> None:
        super().__init__(config)
        self.convolutions = _Convolutions(config)
        self.classifier = nn.Linear(len(WIDTHS) * config.filters, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Tensor:
        responses = batch.per_sentence(lambda s: self.convolutions(self.embed(s), s.mask))
        return self.classifier(self.dropout(masked_max(responses.relu(), batch.mask)))


@register("gcae", paper="Xue and Li 2018, ACL", family="convolution", sees="words")
class Gcae(WordVectorClassifier):
    """Convolutions whose output passes a gate that the aspect opens.

    One table of word vectors serves the sentence and the aspect, where the authors keep two.
    """

    config: ConvolutionConfig
    recipe = {"dropout": 0.2}

    def __init__(self, config: ConvolutionConfig) -> None:
        super().__init__(config)
        self.aspect_convolution = Convolution(config.embed_size, config.filters, 3)
        self.aspect_gate = nn.Linear(config.filters, config.filters)
        self.sentiment = _Convolutions(config)
        self.gate = _Convolutions(config)
        self.classifier = nn.Linear(len(WIDTHS) * config.filters, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Tensor:
        aspect_words = batch.aspect(self.vectors(batch["word_ids"]))
        aspect = self.aspect_convolution(aspect_words, batch.aspect_mask).relu()
        opening = self.aspect_gate(masked_max(aspect, batch.aspect_mask)).repeat(1, len(WIDTHS))
        sentiment = batch.per_sentence(
            lambda s: self.sentiment(self.vectors(s["word_ids"]), s.mask)
        )
        gate = batch.per_sentence(lambda s: self.gate(self.vectors(s["word_ids"]), s.mask))
        gated = sentiment.tanh() * (gate + opening[:, None]).relu()
        return self.classifier(self.dropout(masked_max(gated, batch.mask)))


class TNetConfig(ConvolutionConfig):
    variant: Literal["lf", "as"] = "lf"  # lossless forwarding, or adaptive scaling
    layers: Count = 2
    reach: Count = 40


@register("tnet", paper="Li, Bing, Lam and Shi 2018, ACL", family="convolution", sees="position")
class TNet(WordVectorClassifier):
    """Each word's state is transformed by its own view of the aspect, then convolved."""

    config: TNetConfig
    recipe = {"hidden_size": 50, "filters": 50, "learning_rate": 2e-3, "dropout": 0.3}

    def __init__(self, config: TNetConfig) -> None:
        super().__init__(config)
        size = 2 * config.hidden_size
        self.text_lstm = Recurrent(config.embed_size, config.hidden_size)
        self.aspect_lstm = Recurrent(config.embed_size, config.hidden_size)
        self.transform = nn.Linear(2 * size, size)
        self.gate = nn.Linear(size, size) if config.variant == "as" else None
        self.convolution = Convolution(size, config.filters, 3)
        self.classifier = nn.Linear(config.filters, config.num_labels)
        self.post_init()

    def proximity(self, batch: AspectBatch) -> Tensor:
        """(B, T, 1). TNet measures each word's distance to the aspect's far end."""
        position = batch.mask.cumsum(1) - 1
        start, end = batch.start[:, None], batch.end[:, None]
        distance = where(position < start, end - 1 - position, position - start)
        return (1 - distance / self.config.reach).clamp(min=0)[..., None]

    def score(self, batch: AspectBatch) -> Tensor:
        states, proximity = self.read(self.text_lstm, batch), self.proximity(batch)
        aspect = self.aspect_lstm(self.embed_aspect(batch), batch.aspect_mask)
        for _ in range(self.config.layers):
            views = masked_softmax(states @ aspect.mT, batch.aspect_mask[:, None]) @ aspect
            transformed = self.transform(cat([states, views], -1))
            if self.gate is None:
                states = proximity * (states + transformed.relu())
            else:
                gate = self.gate(states).sigmoid()
                states = proximity * (gate * transformed.tanh() + (1 - gate) * states)
        responses = self.convolution(states, batch.mask).relu()
        return self.classifier(self.dropout(masked_max(responses, batch.mask)))
