"""Averages of word vectors: the baselines without word order."""

from torch import Tensor, cat, nn

from absahub.modeling.aspect.base import WordVectorClassifier, WordVectorConfig
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.layers import masked_mean
from absahub.modeling.registry import register

_RECIPE = {"learning_rate": 3e-3, "dropout": 0.1}


@register("context-avg", paper="Tang, Qin and Liu 2016, EMNLP", family="bag", sees="blind")
class ContextAvg(WordVectorClassifier):
    """The mean of the sentence's word vectors."""

    recipe = _RECIPE

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        self.classifier = nn.Linear(config.embed_size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Tensor:
        return self.classifier(self.dropout(masked_mean(self.embed(batch), batch.mask)))


@register("ae-context-avg", paper="Zhou et al. 2019, IEEE Access", family="bag", sees="words")
class AeContextAvg(WordVectorClassifier):
    """The mean of the sentence's word vectors, joined with that of the aspect's."""

    recipe = _RECIPE

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        self.classifier = nn.Linear(2 * config.embed_size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Tensor:
        words = self.embed(batch)
        means = cat([masked_mean(words, batch.mask), batch.aspect_mean(words)], -1)
        return self.classifier(self.dropout(means))
