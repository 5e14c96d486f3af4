"""Methods that encode the sentence and the aspect apart, and let each attend to the other."""

from torch import Tensor, cat, nn

from absahub.modeling.aspect.base import Scores, WordVectorClassifier, WordVectorConfig
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.base import Weight
from absahub.modeling.layers import (
    BilinearAttention,
    Direction,
    Recurrent,
    TanhBilinearAttention,
    attend,
    masked_max,
    masked_mean,
    masked_softmax,
)
from absahub.modeling.registry import register


class _Interactive(WordVectorClassifier):
    def __init__(self, config: WordVectorConfig, direction: Direction, parts: int) -> None:
        super().__init__(config)
        self.text_lstm = Recurrent(config.embed_size, config.hidden_size, "lstm", direction)
        self.aspect_lstm = Recurrent(config.embed_size, config.hidden_size, "lstm", direction)
        self.state_size = self.text_lstm.output_size
        self.classifier = nn.Linear(parts * self.state_size, config.num_labels)

    def states(self, batch: AspectBatch) -> tuple[Tensor, Tensor]:
        """Of the sentence (B, T, D) and of the aspect (B, M, D)."""
        aspect = self.aspect_lstm(self.embed_aspect(batch), batch.aspect_mask)
        return self.read(self.text_lstm, batch), aspect


@register("ian", paper="Ma, Li, Zhang and Wang 2017, IJCAI", family="interactive", sees="words")
class Ian(_Interactive):
    """The sentence's mean state attends to the aspect's words, and the aspect's to the sentence's.

    The paper's tanh on the logits, which only caps confidence, is left out.
    """

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config, "forward", parts=2)
        self.attend_text = TanhBilinearAttention(self.state_size)
        self.attend_aspect = TanhBilinearAttention(self.state_size)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        text, aspect = self.states(batch)
        target = self.attend_aspect(aspect, batch.aspect_mask, masked_mean(text, batch.mask))
        context = self.attend_text(text, batch.mask, masked_mean(aspect, batch.aspect_mask))
        joined = cat([target.value, context.value], -1)
        return Scores(self.classifier(self.dropout(joined)), context.weights)


@register("aoa", paper="Huang, Ou and Carley 2018, SBP-BRiMS", family="interactive", sees="words")
class Aoa(_Interactive):
    """Attention over attention: each aspect word's view of the sentence, weighted by its own."""

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config, "both", parts=1)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        text, aspect = self.states(batch)
        interaction = text @ aspect.mT  # (B, T, M)
        over_text = masked_softmax(interaction, batch.mask[..., None], dim=1)
        over_aspect = masked_softmax(interaction, batch.aspect_mask[:, None], dim=2)
        weights = over_text @ masked_mean(over_aspect, batch.mask)[..., None]  # (B, T, 1)
        return Scores(self.classifier(self.dropout((weights * text).sum(1))), weights[..., 0])


class _PairScore(nn.Module):
    """w . [u; v; u * v] for every u in (..., I, D) and v in (..., J, D), giving (..., I, J)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.linear = nn.Linear(3 * size, 1, bias=False)

    def forward(self, u: Tensor, v: Tensor) -> Tensor:
        of_u, of_v, of_both = self.linear.weight[0].chunk(3)
        return (u @ of_u)[..., :, None] + (v @ of_v)[..., None, :] + u @ (v * of_both).mT


class MganConfig(WordVectorConfig):
    alignment_weight: Weight = 0.5


@register("mgan", paper="Fan, Feng and Zhao 2018, EMNLP", family="interactive", sees="position")
class Mgan(_Interactive):
    """Coarse and word-by-word attention both ways, with a loss that aligns a sentence's aspects."""

    config: MganConfig

    def __init__(self, config: MganConfig) -> None:
        super().__init__(config, "both", parts=4)
        self.attend_text = BilinearAttention(self.state_size)
        self.attend_aspect = BilinearAttention(self.state_size)
        self.similarity = _PairScore(self.state_size)
        self.aspect_distance = _PairScore(self.state_size)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        text, aspect = self.states(batch)
        text = text * batch.proximity(batch.length - (batch.end - batch.start) + 1, inside=0)
        aspect_mean = masked_mean(aspect, batch.aspect_mask)
        coarse_text = self.attend_text(text, batch.mask, aspect_mean)
        coarse_aspect = self.attend_aspect(aspect, batch.aspect_mask, masked_mean(text, batch.mask))

        similarity = self.similarity(text, aspect)  # (B, T, M)
        fine_text = attend(masked_max(similarity.mT, batch.aspect_mask), text, batch.mask).value
        over_aspect = masked_softmax(similarity, batch.aspect_mask[:, None])
        fine_aspect = masked_mean(over_aspect @ aspect, batch.mask)

        joined = cat([coarse_text.value, fine_text, fine_aspect, coarse_aspect.value], -1)
        penalty = self.alignment(batch, aspect_mean, coarse_text.weights) if self.training else None
        return Scores(self.classifier(self.dropout(joined)), coarse_text.weights, penalty)

    def alignment(self, batch: AspectBatch, aspects: Tensor, weights: Tensor) -> Tensor | None:
        """Rewards aspects of one sentence that differ in label for attending to different words."""
        if batch.labels is None:
            return None
        sentence, place = batch["sentence"], batch.start * (batch.mask.shape[1] + 1) + batch.end
        pairs = (sentence[:, None] == sentence) & (place[:, None] < place)  # (B, B)
        pairs &= batch.labels[:, None] != batch.labels
        difference = (weights[:, None] - weights).square().sum(-1)
        terms = -self.aspect_distance(aspects, aspects).sigmoid() * difference
        return self.config.alignment_weight * (terms * pairs).sum() / len(batch)
