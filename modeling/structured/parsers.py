"""Three parsers of sentiment graphs, which differ only in how they score an edge."""

from functools import partial
from typing import Any

from torch import nn

from absahub.errors import AbsahubError
from absahub.modeling.base import Count
from absahub.modeling.registry import register
from absahub.modeling.structured import scorers
from absahub.modeling.structured.graph_parser import GraphConfig, GraphParser

BARNES = "Barnes, Kurtz, Oepen et al., ACL 2021"
PENG = "Peng, Li, Zhao 2021, arXiv 2109.06719"


@register("biaffine", paper=BARNES, family="graph")
class BiaffineParser(GraphParser):
    """A BiLSTM and a biaffine scorer find the opinions as a dependency graph."""

    def make_scorer(self, classes: int) -> nn.Module:
        return scorers.Biaffine(self.config.edge_size, classes)


class SfaConfig(GraphConfig):
    attention_heads: Count = 4
    window: Count = 3
    activation: scorers.Activation = "sigmoid"
    gating: scorers.Gating = "logit"
    first_order_gates: bool = True
    second_order_gates: bool = True

    def __post_init__(self, **kwargs: Any) -> None:
        if self.window % 2 == 0:
            raise AbsahubError(f"window={self.window} has no centre. Give an odd number.")
        super().__post_init__(**kwargs)


@register("sfa", paper=PENG, family="graph")
class SfaParser(GraphParser):
    """Sparse Fuzzy Attention gates each edge's score. Its equations are reconstructed."""

    config: SfaConfig

    def make_scorer(self, classes: int) -> nn.Module:
        config, gates = self.config, self._gates(self.config.first_order_gates)
        return scorers.SparseFuzzyAttention(config.edge_size, classes, gates, config.gating)

    def pair_gates(self) -> scorers.MakeGate:
        return self._gates(self.config.second_order_gates)

    def _gates(self, wanted: bool) -> scorers.MakeGate:
        config = self.config
        shape = {"heads": config.attention_heads, "window": config.window}
        gate = partial(scorers.SparseFuzzyGate, **shape, activation=config.activation)
        return gate if wanted else None


class Sfa2oConfig(SfaConfig):
    second_order: bool = True


@register("sfa2o", paper=PENG, family="graph")
class Sfa2oParser(SfaParser):
    """SFA with mean-field inference over gated pairs of edges. Its equations are reconstructed."""

    config: Sfa2oConfig
