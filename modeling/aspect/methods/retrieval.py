"""ASGCN and its kin: the context flows into the aspect's words, which then query the sentence."""

from torch import Tensor, cat, nn

from absahub.modeling.aspect.base import Scores, WordVectorClassifier, WordVectorConfig
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.layers import Convolution, GraphConvolution, Recurrent, dot_attention
from absahub.modeling.registry import register

ZHANG = "Zhang, Li and Song 2019, EMNLP-IJCNLP"


class _Retrieval(WordVectorClassifier):
    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        self.lstm = Recurrent(config.embed_size, config.hidden_size)
        self.classifier = nn.Linear(self.lstm.output_size, config.num_labels)

    def gather(self, states: Tensor, proximity: Tensor, batch: AspectBatch) -> Tensor:
        """The aspect's rows after two layers, each over inputs scaled by `proximity`: (B, M, D)"""
        raise NotImplementedError

    def score(self, batch: AspectBatch) -> Scores:
        states = self.read(self.lstm, batch)
        proximity = batch.proximity(batch.length - (batch.end - batch.start), inside=0)
        query = (self.gather(states, proximity, batch) * batch.aspect_mask[..., None]).sum(1)
        retrieved, weights = dot_attention(states, batch.mask, query)
        return Scores(self.classifier(retrieved), weights)


class _TwoGraphLayers(nn.Module):
    def __init__(self, input_size: int, size: int) -> None:
        super().__init__()
        self.first = GraphConvolution(input_size, size)
        self.second = GraphConvolution(size, size)

    def forward(
        self, states: Tensor, proximity: Tensor, graph: Tensor, batch: AspectBatch
    ) -> Tensor:
        hidden = self.first(proximity * states, graph)
        return self.second(proximity * hidden, batch.aspect(graph))  # no other row is read


@register("ascnn", paper=ZHANG, family="retrieval", sees="position")
class AsCnn(_Retrieval):
    """ASGCN with convolutions over neighbouring words in place of the parse."""

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        size = self.lstm.output_size
        self.first, self.second = Convolution(size, size, 3), Convolution(size, size, 3)
        self.post_init()

    def gather(self, states: Tensor, proximity: Tensor, batch: AspectBatch) -> Tensor:
        hidden = self.first(proximity * states, batch.mask).relu()
        return batch.aspect(self.second(proximity * hidden, batch.mask).relu())


@register("asgcn", paper=ZHANG, family="retrieval", sees="position")
class AsGcn(_Retrieval):
    """Two graph convolutions over the undirected parse make the aspect's query."""

    inputs = ("words", "parse")

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        self.layers = _TwoGraphLayers(self.lstm.output_size, self.lstm.output_size)
        self.post_init()

    def gather(self, states: Tensor, proximity: Tensor, batch: AspectBatch) -> Tensor:
        return self.layers(states, proximity, batch.graph, batch)


@register(
    "astcn", paper=f"{ZHANG} (added to their code in 2020)", family="retrieval", sees="position"
)
class AsTcn(_Retrieval):
    """ASGCN with one stack of layers down the parse tree, and another up it."""

    inputs = ("words", "parse")

    def __init__(self, config: WordVectorConfig) -> None:
        super().__init__(config)
        self.down = _TwoGraphLayers(self.lstm.output_size, config.hidden_size)
        self.up = _TwoGraphLayers(self.lstm.output_size, config.hidden_size)
        self.post_init()

    def gather(self, states: Tensor, proximity: Tensor, batch: AspectBatch) -> Tensor:
        tree = batch.arcs | batch.loops
        down = self.down(states, proximity, tree, batch)
        return cat([down, self.up(states, proximity, tree.mT, batch)], -1)
