"""A method of your own: absahub train --plugin nearby_words.py --model nearby-words ..."""

from torch import nn

from absahub.modeling import AspectBatch, Scores, WordVectorClassifier, WordVectorConfig, register
from absahub.modeling.layers import Recurrent, attend


class NearbyWordsConfig(WordVectorConfig):
    fade: float = 0.2  # a setting, which `--set fade=0.5` changes


@register("nearby-words", paper="An example", sees="position")
class NearbyWords(WordVectorClassifier):
    """Attention over a BiLSTM's states, which fades with distance from the aspect."""

    config: NearbyWordsConfig
    recipe = {"dropout": 0.3}

    def __init__(self, config: NearbyWordsConfig) -> None:
        super().__init__(config)
        self.lstm = Recurrent(config.embed_size, config.hidden_size)
        self.salience = nn.Linear(self.lstm.output_size, 1, bias=False)
        self.classifier = nn.Linear(self.lstm.output_size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        states = self.read(self.lstm, batch)  # (aspects, words, features)
        scores = self.salience(states)[..., 0] - self.config.fade * batch.offsets.abs()
        summary, weights = attend(scores, states, batch.mask)
        return Scores(self.classifier(self.dropout(summary)), attention=weights)
