"""A method over an encoder: absahub train --plugin mean_of_pair.py --model mean-of-pair ..."""

from torch import Tensor, nn

from absahub.modeling import (
    AspectBatch,
    EncoderClassifier,
    EncoderClassifierConfig,
    Pieces,
    register,
)
from absahub.modeling.layers import masked_mean


class MeanOfPairConfig(EncoderClassifierConfig):
    gamma: float = 2.0  # `--set gamma=0` gives plain cross-entropy


@register("mean-of-pair", paper="An example", sees="words")
class MeanOfPair(EncoderClassifier):
    """The mean of the encoder's states for the sentence and the aspect, with a focal loss."""

    config: MeanOfPairConfig

    def __init__(self, config: MeanOfPairConfig) -> None:
        super().__init__(config)  # makes `self.encoder`, whose states are `self.width` wide
        self.classifier = nn.Linear(self.width, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Tensor:
        return self.score_pair(batch.pieces("pair"))

    def score_pair(self, pair: Pieces) -> Tensor:
        return self.classifier(self.dropout(masked_mean(self.encode(pair), pair.mask)))

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        each = nn.functional.cross_entropy(logits, labels, reduction="none")
        return ((1 - (-each).exp()).clamp(min=1e-6) ** self.config.gamma * each).mean()
