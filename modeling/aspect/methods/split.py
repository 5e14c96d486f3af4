"""Methods that cut the sentence at the aspect, and read its sides apart."""

from torch import Tensor, cat, nn

from absahub.modeling.aspect.base import Scores, WordVectorClassifier, WordVectorConfig
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.layers import Recurrent, TanhBilinearAttention, masked_mean
from absahub.modeling.registry import register

TANG = "Tang, Qin, Feng and Liu 2016, COLING"


@register("td-lstm", paper=TANG, family="split", sees="position")
class TdLstm(WordVectorClassifier):
    """Two LSTMs read from the sentence's ends to the far side of the aspect.

    A state depends only on what was read before it, so one pass serves all of a sentence's aspects.
    """

    recipe = {"dropout": 0.3}

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        self.lstm = Recurrent(config.embed_size, config.hidden_size)
        self.classifier = nn.Linear(self.lstm.output_size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Tensor:
        sides = self.lstm.at(self.read(self.lstm, batch), batch.start, batch.end - 1)
        return self.classifier(self.dropout(sides))


@register("tc-lstm", paper=TANG, family="split", sees="position")
class TcLstm(WordVectorClassifier):
    """TD-LSTM with the aspect's vector beside every word."""

    recipe = {"dropout": 0.3}

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        self.lstm = Recurrent(2 * config.embed_size, config.hidden_size)
        self.classifier = nn.Linear(self.lstm.output_size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Tensor:
        words = self.embed(batch)
        aspect = batch.aspect_mean(words)[:, None].expand_as(words)
        states = self.lstm(cat([words, aspect], -1), batch.mask)
        return self.classifier(self.dropout(self.lstm.at(states, batch.start, batch.end - 1)))


@register("lcr-rot", paper="Zheng and Xia 2018, arXiv 1802.00892", family="split", sees="position")
class LcrRot(WordVectorClassifier):
    """Rotatory attention: the aspect attends to each side, and each side back to the aspect."""

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        size = 2 * config.hidden_size
        self.left_lstm = Recurrent(config.embed_size, config.hidden_size)
        self.aspect_lstm = Recurrent(config.embed_size, config.hidden_size)
        self.right_lstm = Recurrent(config.embed_size, config.hidden_size)
        self.attend_left = TanhBilinearAttention(size)
        self.attend_right = TanhBilinearAttention(size)
        self.attend_from_left = TanhBilinearAttention(size)
        self.attend_from_right = TanhBilinearAttention(size)
        self.classifier = nn.Linear(4 * size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        words = self.embed(batch)
        is_left, is_right = batch.offsets < 0, (batch.offsets > 0) & batch.mask
        aspect = self.aspect_lstm(batch.aspect(words), batch.aspect_mask)
        query = masked_mean(aspect, batch.aspect_mask)
        left = self.attend_left(self.left_lstm(words, is_left), is_left, query)
        right = self.attend_right(self.right_lstm(words, is_right), is_right, query)
        from_left = self.attend_from_left(aspect, batch.aspect_mask, left.value)
        from_right = self.attend_from_right(aspect, batch.aspect_mask, right.value)

        joined = cat([left.value, from_left.value, from_right.value, right.value], -1)
        weights = nn.functional.normalize(left.weights + right.weights, p=1)
        return Scores(self.classifier(self.dropout(joined)), weights)
