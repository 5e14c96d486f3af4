"""The two encoder methods of Song et al. 2019."""

from torch import Tensor, cat, nn

from absahub.modeling.aspect.base import EncoderClassifier, EncoderClassifierConfig, Scores
from absahub.modeling.aspect.batch import AspectBatch, Pieces
from absahub.modeling.base import Count, Fraction
from absahub.modeling.layers import Pooler, masked_mean, masked_softmax
from absahub.modeling.registry import register

SONG = "Song, Wang, Jiang et al. 2019, arXiv 1902.09314"


@register("bert-spc", paper=SONG, family="encoder", sees="words")
class BertSpc(EncoderClassifier):
    """The encoder reads the sentence and the aspect as a pair."""

    def __init__(self, config: EncoderClassifierConfig) -> None:
        super().__init__(config)
        self.pooler = Pooler(self.width)
        self.classifier = nn.Linear(self.width, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Tensor:
        return self.score_pair(batch.pieces("pair"))

    def score_pair(self, pair: Pieces) -> Tensor:
        return self.classifier(self.dropout(self.pooler(self.encode(pair))))


class AenConfig(EncoderClassifierConfig):
    hidden_size: Count = 300
    heads: Count = 8
    label_smoothing: Fraction = 0.2


class _MultiHeadAttention(nn.Module):
    """Each head scores by tanh(w . [k; q]), with one w for all, and sums its projected keys."""

    def __init__(self, input_size: int, config: AenConfig) -> None:
        super().__init__()
        self.heads, size = config.heads, max(input_size // config.heads, 1)
        self.key = nn.Linear(input_size, self.heads * size)
        self.query = nn.Linear(input_size, self.heads * size)
        self.energy = nn.Linear(2 * size, 1, bias=False)
        self.output = nn.Linear(self.heads * size, config.hidden_size)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, keys: Tensor, mask: Tensor, queries: Tensor) -> tuple[Tensor, Tensor]:
        """A row for each query (B, Q, hidden_size), and the heads' mean weights (B, Q, P)."""
        k = self.key(keys).unflatten(-1, (self.heads, -1)).transpose(1, 2)  # (B, heads, P, size)
        q = self.query(queries).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        of_key, of_query = self.energy.weight[0].chunk(2)
        scores = ((k @ of_key)[..., None, :] + (q @ of_query)[..., None]).tanh()
        weights = masked_softmax(scores, mask[:, None, None])
        joined = (weights @ k).transpose(1, 2).flatten(2)
        return self.dropout(self.output(joined)), weights.mean(1)


def _pointwise(config: AenConfig) -> nn.Module:
    size = config.hidden_size
    return nn.Sequential(
        nn.Linear(size, size), nn.ReLU(), nn.Linear(size, size), nn.Dropout(config.dropout)
    )


@register("aen-bert", paper=SONG, family="encoder", sees="words")
class AenBert(EncoderClassifier):
    """Attention joins the separately encoded sentence and aspect; its labels are smoothed."""

    config: AenConfig
    inputs = ("sentence", "aspect")

    def __init__(self, config: AenConfig) -> None:
        super().__init__(config)
        self.attend_within = _MultiHeadAttention(self.width, config)
        self.attend_from_aspect = _MultiHeadAttention(self.width, config)
        self.attend_across = _MultiHeadAttention(config.hidden_size, config)
        self.text_pointwise, self.aspect_pointwise = _pointwise(config), _pointwise(config)
        self.classifier = nn.Linear(3 * config.hidden_size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        text_mask, aspect_mask = batch.pieces("sentence").mask, batch.pieces("aspect").mask
        text = self.dropout(batch.per_sentence(lambda s: self.encode(s.pieces("sentence"))))
        aspect = self.dropout(self.encode(batch.pieces("aspect")))

        context = self.text_pointwise(self.attend_within(text, text_mask, text)[0])
        target = self.aspect_pointwise(self.attend_from_aspect(text, text_mask, aspect)[0])
        specific, weights = self.attend_across(context, text_mask, target)

        parts = (context, text_mask), (specific, aspect_mask), (target, aspect_mask)
        logits = self.classifier(cat([masked_mean(*part) for part in parts], -1))
        return Scores(logits, batch.word_weights(masked_mean(weights, aspect_mask)))

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        smoothing = self.config.label_smoothing
        return nn.functional.cross_entropy(logits, labels, label_smoothing=smoothing)
