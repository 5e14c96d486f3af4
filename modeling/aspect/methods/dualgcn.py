"""DualGCN: one graph from the parse, one from attention, and regularisers that keep them apart."""

from torch import Tensor, cat, nn

from absahub.modeling.aspect.base import Scores
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.aspect.tagged import TaggedClassifier, TaggedConfig
from absahub.modeling.base import Weight
from absahub.modeling.layers import GraphConvolution, masked_softmax
from absahub.modeling.registry import register

LI = "Li, Chen, Feng, Ma, Wang and Hovy 2021, ACL-IJCNLP"


class DualGcnConfig(TaggedConfig):
    orthogonal_weight: Weight = 0.2
    difference_weight: Weight = 0.3


def _norm(matrices: Tensor) -> Tensor:
    return (matrices.float().square().sum() + 1e-8).sqrt()


@register("dualgcn", paper=LI, family="graph convolution", sees="position")
class DualGcn(TaggedClassifier):
    """Graph convolutions over the parse and over self-attention, which exchange their states.

    The syntactic graph is the parser's best tree; the published figures use its arc probabilities.
    """

    config: DualGcnConfig
    recipe = {"weight_decay": 1e-4}

    def __init__(self, config: DualGcnConfig) -> None:
        super().__init__(config)
        wide, size = self.lstm.output_size, config.hidden_size
        self.query, self.key = nn.Linear(wide, wide), nn.Linear(wide, wide, bias=False)
        self.syntax_layers = nn.ModuleList(GraphConvolution(n, size) for n in (wide, size))
        self.meaning_layers = nn.ModuleList(GraphConvolution(n, size) for n in (wide, size))
        self.to_meaning = nn.Linear(size, size, bias=False)
        self.to_syntax = nn.Linear(size, size, bias=False)
        self.classifier = nn.Linear(2 * size, config.num_labels)
        self.post_init()

    def score(self, batch: AspectBatch) -> Scores:
        syntax = meaning = states = self.states(batch)
        pairs = batch.mask[:, :, None] & batch.mask[:, None, :]
        scores = self.query(states) @ self.key(states).mT / states.shape[-1] ** 0.5
        attention = masked_softmax(scores, pairs)
        semantic = self.inner_dropout(attention).masked_fill(batch.loops, 1)

        layers = zip(self.syntax_layers, self.meaning_layers, strict=True)
        for depth, (syntax_layer, meaning_layer) in enumerate(layers):
            if depth:
                syntax, meaning = self.inner_dropout(syntax), self.inner_dropout(meaning)
            y, z = syntax_layer(syntax, batch.graph), meaning_layer(meaning, semantic)
            syntax = masked_softmax(self.to_meaning(y) @ z.mT, pairs) @ z
            meaning = masked_softmax(self.to_syntax(z) @ y.mT, pairs) @ y

        logits = self.classifier(batch.aspect_mean(cat([meaning, syntax], -1)))
        penalty = self.regularisers(semantic, batch) if self.training else None
        return Scores(logits, batch.aspect_mean(attention), penalty)

    def regularisers(self, semantic: Tensor, batch: AspectBatch) -> Tensor:
        """Words should attend to different words from one another, and from the parse."""
        overlap = _norm((semantic @ semantic.mT).masked_fill(batch.loops, 0)) / len(batch)
        likeness = len(batch) / _norm(semantic - batch.graph.float())
        return self.config.orthogonal_weight * overlap + self.config.difference_weight * likeness
