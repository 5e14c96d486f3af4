"""A classifier of our own, whose encoder never sees which aspect is asked about."""

import torch
from torch import cat, nn

from absahub.modeling.aspect.base import EncoderClassifier, EncoderClassifierConfig, Scores
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.base import Count
from absahub.modeling.layers import attend, masked_mean, take
from absahub.modeling.registry import register

_FADE = 0.1  # by which a word's bias starts lower than that of the next nearer one


class AspectSpanConfig(EncoderClassifierConfig):
    encoder: str = "FacebookAI/roberta-base"
    reach: Count = 16  # in words; those farther from the aspect share the last bias


@register("aspect-span", paper="Our own", family="encoder", sees="position")
class AspectSpan(EncoderClassifier):
    """The encoder reads a sentence once, and each aspect is labelled from its span's states.

    The mean of the aspect's tokens attends to the sentence's, with a learnt bias for each offset
    in words. One hidden layer reads that mean beside what it attended to.
    """

    config: AspectSpanConfig
    inputs = ("sentence",)
    # Batches count aspects, and a sentence's share one pass, so these cost less than bert-spc's.
    recipe = {"batch_size": 32, "epochs": 8, "head_learning_rate": 5e-4}
    presets = {"cpu": {"epochs": 6}}

    def __init__(self, config: AspectSpanConfig) -> None:
        super().__init__(config)
        self.query = nn.Linear(self.width, self.width)
        self.nearness = nn.Parameter(-_FADE * torch.arange(-config.reach, config.reach + 1).abs())
        self.mix = nn.Linear(2 * self.width, self.width)
        self.classifier = nn.Linear(self.width, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        states = self.dropout(batch.per_sentence(lambda s: self.encode(s.pieces("sentence"))))
        word, reach = batch["word_of_token"], self.config.reach  # (B, P)
        offsets = take(batch.offsets, word).clamp(-reach, reach)
        # A word that yields no token borrows the next one.
        positions = torch.arange(word.shape[1], device=word.device)
        first = positions == take(batch["first_token"], batch.start[:, None])
        in_text = (word >= 0) | first
        aspect = masked_mean(states, ((word >= 0) & (offsets == 0)) | first)

        scores = (states @ self.query(aspect)[..., None])[..., 0] / self.width**0.5
        bias = take(self.nearness.expand(len(batch), -1), offsets + reach)
        context, weights = attend(scores + bias, states, in_text)
        hidden = self.mix(cat([aspect, context], -1)).tanh()
        return Scores(self.classifier(self.dropout(hidden)), batch.word_weights(weights))
