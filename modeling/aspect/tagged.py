"""The input layers that gat-glove and dualgcn share."""

from torch import Tensor, cat, nn

from absahub.modeling.aspect.base import WordVectorClassifier, WordVectorConfig
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.base import Count, Fraction
from absahub.modeling.layers import Recurrent

_MAX_OFFSET = 80


class TaggedConfig(WordVectorConfig):
    feature_size: Count = 30  # of the vectors for tags, offsets and relations
    inner_dropout: Fraction = 0.1


class TaggedClassifier(WordVectorClassifier):
    """A BiLSTM over each word's vector, part of speech and offset from the aspect."""

    config: TaggedConfig
    inputs = ("words", "parse")
    recipe = {"hidden_size": 50, "learning_rate": 2e-3}

    def __init__(self, config: TaggedConfig) -> None:
        super().__init__(config)
        self.tags = nn.Embedding(config.num_tags, config.feature_size)
        self.offsets = nn.Embedding(2 * _MAX_OFFSET + 1, config.feature_size)
        self.lstm = Recurrent(config.embed_size + 2 * config.feature_size, config.hidden_size)
        self.inner_dropout = nn.Dropout(config.inner_dropout)

    def states(self, batch: AspectBatch) -> Tensor:
        """(B, T, 2 * hidden_size)"""
        offsets = self.offsets(batch.offsets.clamp(-_MAX_OFFSET, _MAX_OFFSET) + _MAX_OFFSET)
        words = cat([self.vectors(batch["word_ids"]), self.tags(batch["tags"]), offsets], -1)
        return self.inner_dropout(self.lstm(self.dropout(words), batch.mask))
