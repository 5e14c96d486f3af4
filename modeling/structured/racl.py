"""RACL (Chen and Qian 2020), as Barnes et al. ran it: three taggers that inform each other."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import normalize

from absahub.modeling.base import Count, Fraction, Size
from absahub.modeling.layers import Convolution, masked_softmax
from absahub.modeling.registry import register
from absahub.modeling.structured.base import (
    StructuredConfig,
    StructuredModel,
    StructuredOutput,
    class_loss,
    mean,
)
from absahub.modeling.structured.processor import IGNORED, StructuredExample, StructuredProcessor
from absahub.text.opinion_graphs import TokenOpinion, runs

OUTSIDE, BEGIN, INSIDE = TAGS = range(3)
_TARGET, _EXPRESSION, _POLARITY = range(3)  # the columns of the labels
_OVERLAP_WEIGHT = 1e-5


def _parts(logits: Tensor) -> Sequence[Tensor]:
    return logits.tensor_split([len(TAGS), 2 * len(TAGS)], -1)


class RaclProcessor(StructuredProcessor):
    def label(self, example: StructuredExample, opinions: list[TokenOpinion]) -> NDArray:
        """Each token's two tags and polarity. Later opinions overwrite earlier ones."""
        rows = np.tile([OUTSIDE, OUTSIDE, IGNORED], (len(example.words), 1))
        for opinion in opinions:
            for column, words in ((_TARGET, opinion.target), (_EXPRESSION, opinion.expression)):
                for first, *rest in runs(words):
                    rows[first, column], rows[rest, column] = BEGIN, INSIDE
            rows[list(opinion.target), _POLARITY] = self.polarities.index(str(opinion.polarity))
        counts = example.arrays["token_counts"]
        labels = np.repeat(rows, counts, 0)
        tags = labels[:, :_POLARITY]
        tags[tags == BEGIN] = INSIDE
        labels[counts.cumsum() - counts] = rows
        return labels

    def find(
        self, example: StructuredExample, scores: Mapping[str, Tensor]
    ) -> Iterator[tuple[TokenOpinion, float]]:
        """RACL tags spans but does not link them. Pairing them by distance is our extension.

        A span that finds no partner is an opinion by itself, so that the span metrics see it.
        """
        counts = torch.from_numpy(example.arrays["token_counts"])
        *tags, polarity = _parts(scores["logits"][counts.cumsum(0) - counts])
        targets, expressions = (_spans(logits.argmax(-1).tolist()) for logits in tags)
        pairs = [(target, _nearest(target, expressions)) for target in targets]
        pairs += [([], span) for span in expressions if all(span != e for _, e in pairs)]
        for target, expression in pairs:
            share, index = polarity[(target or expression)[0]].softmax(0).max(0)
            spans = frozenset(target), frozenset(expression)
            yield TokenOpinion(frozenset(), *spans, self.polarities[int(index)]), float(share)


def _spans(tags: list[int]) -> list[list[int]]:
    spans: list[list[int]] = []
    for word, tag in enumerate(tags):
        if tag == INSIDE and spans and spans[-1][-1] == word - 1:
            spans[-1].append(word)
        elif tag != OUTSIDE:
            spans.append([word])
    return spans


def _nearest(span: list[int], others: list[list[int]]) -> list[int]:
    """The left one wins a tie."""
    return min(others, key=lambda o: max(o[0] - span[-1], span[0] - o[-1], 0), default=[])


class RaclConfig(StructuredConfig):
    finds_holders: bool = False
    hops: Count = 3
    filter_size: Count = 512
    context_size: Size = 0  # if not 0, the encoder's states are first narrowed to this
    dropout: Fraction = 0.5


def _drop_blocks(states: Tensor, rate: float) -> Tensor:
    """DropBlock: zero 3 x 3 patches of positions and features, `rate` of all cells on average."""
    centres = (torch.rand_like(states) > (1 - rate) ** (1 / 9)).to(states.dtype)
    return states * (1 - nn.functional.max_pool2d(centres, 3, 1, 1)) / (1 - rate)


class _Hop(nn.Module):
    def __init__(self, span_size: int, context_size: int, config: RaclConfig) -> None:
        super().__init__()
        self.read_targets = Convolution(span_size, config.filter_size, 3)
        self.read_expressions = Convolution(span_size, config.filter_size, 3)
        self.read_context = Convolution(context_size, context_size, 3)
        self.tag_targets = nn.Linear(2 * config.filter_size, len(TAGS))
        self.tag_expressions = nn.Linear(2 * config.filter_size, len(TAGS))
        self.classify = nn.Linear(context_size, config.num_labels)

    def forward(
        self, inputs: list[Tensor], query: Tensor, nearness: Tensor, mask: Tensor
    ) -> tuple[list[Tensor], Tensor, Tensor]:
        """The next hop's three inputs and query, and this one's logits."""
        a = self.read_targets(inputs[0], mask).relu()
        o = self.read_expressions(inputs[1], mask).relu()
        c = self.read_context(inputs[2], mask).relu()
        real, likeness = mask[:, None], normalize(a, dim=-1) @ normalize(o, dim=-1).mT
        a_to_o, o_to_a = masked_softmax(likeness, real), masked_softmax(likeness.mT, real)
        a, o = torch.cat([a, a_to_o @ o], -1), torch.cat([o, o_to_a @ a], -1)
        targets, expressions = self.tag_targets(a), self.tag_expressions(o)

        confidence = (1 - 2 * expressions.softmax(-1)[..., OUTSIDE]).relu()[:, None] * real
        attention = masked_softmax(query @ normalize(c, dim=-1).mT * nearness, real)
        query = query + (attention + a_to_o + confidence * nearness) @ c
        return [a, o, c], query, torch.cat([targets, expressions, self.classify(query)], -1)


@register("racl", paper="Chen, Qian, ACL 2020", family="tagger")
class Racl(StructuredModel):
    """Taggers for targets, expressions and polarity share what they find. It finds no holders.

    `logits` is (B, tokens, 3 + 3 + polarities): the target's tags, the expression's, the polarity.
    """

    needs_expressions = True
    config: RaclConfig
    can_find_holders = False
    processor_class = RaclProcessor
    recipe: ClassVar[dict[str, Any]] = {
        "epochs": 15,
        "patience": 15,
        "batch_size": 8,
        "learning_rate": 1e-4,
        "weight_decay": 0.0,
        "step_decay": 0.9996,  # 0.95 in an epoch of a thousand sentences
    }
    presets = {"cpu": {"filter_size": 128, "context_size": 192, "learning_rate": 1e-3}}

    def __init__(self, config: RaclConfig) -> None:
        super().__init__(config)
        size = config.context_size or self.width
        self.narrow = nn.Linear(self.width, size) if config.context_size else nn.Identity()
        span_sizes = [size] + [2 * config.filter_size] * (config.hops - 1)
        self.hops = nn.ModuleList(_Hop(span_size, size, config) for span_size in span_sizes)
        self.post_init()

    def forward(
        self, input_ids: Tensor, labels: Tensor | None = None, **unused: Any
    ) -> StructuredOutput:
        query, mask = self.narrow(self.read_tokens(input_ids)), input_ids >= 0
        position = torch.arange(mask.shape[1], device=mask.device)
        distance = (position[:, None] - position).abs()
        nearness = ((distance > 0) / torch.log2(2 + distance)).to(query.dtype)

        inputs = [query] * 3
        by_hop: list[Tensor] = []
        for hop in self.hops:
            if self.training and by_hop:
                inputs = [_drop_blocks(states, self.config.dropout) for states in inputs]
            inputs, query, logits = hop(inputs, query, nearness, mask)
            by_hop.append(logits)
        logits = torch.stack(by_hop).mean(0).float()
        loss = None if labels is None else _loss(logits[mask], labels[mask])
        return StructuredOutput(loss=loss, logits=logits)


def _loss(logits: Tensor, labels: Tensor) -> Tensor:
    targets, expressions, polarity = _parts(logits)
    in_target = labels[:, _POLARITY] != IGNORED
    overlap = 1 - targets.softmax(-1)[:, OUTSIDE] - expressions.softmax(-1)[:, OUTSIDE]
    return (
        2 * mean(class_loss(targets, labels[:, _TARGET]))
        + mean(class_loss(expressions, labels[:, _EXPRESSION]))
        + mean(class_loss(polarity, labels[:, _POLARITY])[in_target])
        + _OVERLAP_WEIGHT * mean(overlap.relu())
    )
