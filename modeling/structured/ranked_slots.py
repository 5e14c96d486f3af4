"""The ranked model of `opinion-slots`: a word opens opinions, which mark spans word by word."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from absahub.modeling.structured.base import (
    StructuredOutput,
    binary_loss,
    class_loss,
    unpad_labels,
)
from absahub.modeling.structured.processor import (
    StructuredExample,
    reading_order,
    to_cells,
    to_table,
)
from absahub.modeling.structured.slots import OpinionSlots, SlotConfig, SlotProcessor
from absahub.records import Sentence
from absahub.text.opinion_graphs import ROLES, TokenOpinion

_NEGLIGIBLE = 0.03
_LEAST_MEMBERSHIP = (0.35, 0.35, 0.5)  # by role: a missed holder or target forfeits the opinion
_FARTHEST = 16  # greater distances share a bias
_DISTANCE_GAIN = 10  # so that so few weights keep up with the rest

logger = logging.getLogger(__name__)


class _Guess(NamedTuple):
    """What one slot says. The tensors are probabilities."""

    opinion: TokenOpinion
    anchor: int
    filled: Tensor
    members: Tensor  # (roles, words)
    polarity: Tensor

    def doubts(self, surer: "_Guess") -> bool:
        """Whether this is only a second guess at the same opinion."""
        if self.filled >= 0.5:
            return False
        if self.anchor == surer.anchor:
            return self.opinion.touches(surer.opinion)
        return bool(self.opinion.expression & surer.opinion.expression)


class RankedProcessor(SlotProcessor):
    layout = "ranked"

    def __init__(
        self,
        tokenizer: Any,
        polarities: Sequence[str] = (),
        slots: int = 16,
        threshold: float = 0.5,
        as_prose: bool = False,
    ) -> None:
        super().__init__(tokenizer, polarities)
        self.slots, self.threshold, self.as_prose = slots, threshold, as_prose

    def label(self, example: StructuredExample, opinions: list[TokenOpinion]) -> NDArray:
        """A row of anchor, slot, polarity, role and word for each word of each span.

        An opinion takes the next free slot of its anchor, the first word of its expression.
        """
        rows = []
        ordered = sorted(set(opinions), key=reading_order)
        for anchor, group in groupby(ordered, lambda opinion: min(opinion.expression)):
            if len(anchored := list(group)) > self.slots:
                logger.warning(
                    f"{len(anchored)} opinions start at one word, and only {self.slots} can be "
                    "learnt or found. A model with more `slots` would keep them all."
                )
            rows += [
                (anchor, slot, self.polarities.index(str(opinion.polarity)), role, word)
                for slot, opinion in enumerate(anchored[: self.slots])
                for role, words in enumerate(opinion.roles)
                for word in words
            ]
        return np.array(rows, np.int64).reshape(-1, 5)

    def find(
        self, example: StructuredExample, scores: Mapping[str, Tensor]
    ) -> Iterator[tuple[TokenOpinion, float]]:
        """Doubt about where an expression starts spreads it over several slots, so those pool."""
        size = len(example.words)
        logits, spans = scores["logits"][:size], to_table(scores["span_logits"], size)
        filled, polarities = logits[..., 0].sigmoid(), logits[..., 1:].softmax(-1)
        slots = (filled > min(_NEGLIGIBLE, self.threshold)).nonzero().tolist()
        pools: list[list[_Guess]] = []
        for anchor, slot in sorted(slots, key=lambda place: -float(filled[*place])):
            members = spans[anchor, :, slot].T.sigmoid()
            members[-1, :anchor], members[-1, anchor] = 0, 1
            polarity = polarities[anchor, slot]
            opinion = self._opinion(anchor, members, polarity)
            guess = _Guess(opinion, anchor, filled[anchor, slot], members, polarity)
            if pool := next((pool for pool in pools if guess.doubts(pool[0])), None):
                pool.append(guess)
            else:
                pools.append([guess])

        found: dict[TokenOpinion, float] = {}
        for pool in pools:
            if (total := sum(float(guess.filled) for guess in pool)) > self.threshold:
                members = torch.stack([g.filled * g.members for g in pool]).sum(0) / total
                polarity = torch.stack([g.filled * g.polarity for g in pool]).sum(0) / total
                opinion = self._opinion(pool[0].anchor, members, polarity)
                found.setdefault(opinion, min(total, 1) * min(float(polarity.max()), 1))
        yield from found.items()

    def _opinion(self, anchor: int, members: Tensor, polarity: Tensor) -> TokenOpinion:
        holder, target, expression = (
            frozenset((row > least).nonzero()[:, 0].tolist())
            for row, least in zip(members, _LEAST_MEMBERSHIP, strict=True)
        )
        name = self.polarities[int(polarity.argmax())]
        return TokenOpinion(holder, target, expression | {anchor}, name)


class RankedSlots(OpinionSlots):
    """`logits` is (B, words, slots, 1 + polarities): whether a slot is filled, then its polarity.

    `span_logits` is (B, cells, slots, roles), for each anchor and word in the order of `to_cells`.
    """

    layout = "ranked"

    def __init__(self, config: SlotConfig) -> None:
        super().__init__(config)
        size, keys = self.lstm.output_size, len(ROLES) * config.key_size
        self.anchor = nn.Linear(size, config.slot_size)
        self.slot = nn.Parameter(torch.randn(config.slots, config.slot_size) * 0.5)
        # Few words open an opinion, and few of those a second.
        self.prior = nn.Parameter(-2 - 2 * torch.arange(config.slots, dtype=torch.float32).sqrt())
        self.classifier = nn.Linear(config.slot_size, 1 + config.num_labels)
        self.query, self.key = nn.Linear(config.slot_size, keys), nn.Linear(size, keys)
        self.role = nn.Linear(size, len(ROLES))  # whether a word has that role in any opinion
        self.boundary = nn.Linear(size, len(ROLES))  # how much a word separates its two sides
        self.offsets = nn.Parameter(torch.zeros(2 * _FARTHEST + 1, len(ROLES)))
        self.post_init()

    @classmethod
    def build(cls, config: SlotConfig, sentences: Sequence[Sentence], tokenizer: Any) -> Self:
        model = cls(config)
        options = config.slots, config.threshold, config.as_prose
        model.processor = RankedProcessor(tokenizer, (), *options)
        return model

    def forward(
        self, input_ids: Tensor, token_counts: Tensor, labels: Tensor | None = None, **unused: Any
    ) -> StructuredOutput:
        mask, (_, states) = token_counts > 0, self.word_states(input_ids, token_counts)
        slots = nn.functional.gelu(self.anchor(states)[:, :, None] + self.slot)  # (B, T, K, size)
        filled, polarity = self.classifier(slots).tensor_split([1], -1)
        logits = torch.cat([filled + self.prior[:, None], polarity], -1).float()

        roles = self.role(states)
        queries = self.query(slots).unflatten(-1, (len(ROLES), -1))
        keys = self.key(states).unflatten(-1, (len(ROLES), -1))
        position = torch.arange(mask.shape[1], device=mask.device)
        offset = (position - position[:, None]).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        bias = _DISTANCE_GAIN * nn.functional.embedding(offset, self.offsets) + roles[:, None]
        passed = nn.functional.softplus(self.boundary(states) - 1).cumsum(1)
        bias = bias - (passed[:, None] - passed[:, :, None]).abs()
        spans = torch.einsum("bikrd,bjrd->bijkr", queries, keys) + bias[:, :, :, None]
        loss = None if labels is None else _loss(logits, spans, roles, mask, labels)
        return StructuredOutput(loss=loss, logits=logits, span_logits=to_cells(spans).float())


def _loss(logits: Tensor, spans: Tensor, roles: Tensor, mask: Tensor, labels: Tensor) -> Tensor:
    """Summed over words and slots, so that the many easy ones do not drown the few others."""
    sentence, anchor, slot, polarity, role, word = unpad_labels(labels)
    polarities = torch.full(logits.shape[:3], -1, device=logits.device)
    polarities[sentence, anchor, slot] = polarity
    filled = polarities >= 0
    members, has_role = torch.zeros_like(spans), torch.zeros_like(roles)
    members[sentence, anchor, word, slot, role] = has_role[sentence, word, role] = 1

    real = mask[filled.nonzero()[:, 0]]  # (opinions, T)
    of_spans = binary_loss(spans.transpose(2, 3)[filled], members.transpose(2, 3)[filled])[real]
    total = (
        binary_loss(logits[..., 0], filled)[mask].sum()
        + class_loss(logits[filled][:, 1:], polarities[filled]).sum()
        + 0.5 * of_spans.sum()
        + 0.5 * binary_loss(roles, has_role)[mask].sum()
    )
    return total / len(mask)
