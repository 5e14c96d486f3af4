"""The layers that score every pair. B is the batch, N places (words + 1) and D features."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, pad, softplus

from absahub.modeling.layers import masked_max, masked_mean
from absahub.modeling.structured.pairs.labels import EXPRESSION, TARGET
from absahub.modeling.structured.processor import to_cells, to_table
from absahub.text.opinion_graphs import ROLES

IMPOSSIBLE = -1e4
FIRST, INSIDE, LAST = _TAGS = range(3)
_FARTHEST = 20  # greater distances share a vector
_BOUNDARIES = 8
_TOPIC_SCALE = 0.25  # brings standardised features to about the size of an LSTM's


class PairScores(NamedTuple):
    """Logits, for a batch or for one sentence. A table's row is where an expression starts."""

    filled: Tensor  # (B, N, N), the column being where the target starts
    polarity: Tensor  # (B, N, N, kinds): the polarities, and perhaps a request
    holder: Tensor  # (B, N, N), over where the holder starts
    ends: Tensor  # (B, N, N, roles), over where a span that starts at the row's place ends
    aspect: Tensor  # (B, N, polarities): a named aspect's are the mean of its words'
    category: Tensor  # (B, N, 2, categories): a pair's are its row's first plus its column's second

    def packed(self) -> tuple[Tensor, Tensor]:
        """As a model's `logits` and `span_logits`."""
        tables = [self.filled[..., None], self.polarity, self.holder[..., None], self.ends]
        by_place = torch.cat([self.aspect, self.category.flatten(2)], -1)
        return by_place.float(), to_cells(torch.cat(tables, -1)).float()

    @classmethod
    def of_sentence(cls, logits: Tensor, span_logits: Tensor, words: int, polarities: int) -> Self:
        table = to_table(span_logits, words + 1)
        filled, polarity, holder, ends = table.tensor_split([1, -len(ROLES) - 1, -len(ROLES)], -1)
        aspect, category = logits[: words + 1].tensor_split([polarities], -1)
        category = category.reshape(words + 1, 2, category.shape[1] // 2)
        return cls(filled[..., 0], polarity, holder[..., 0], ends, aspect, category)


def _parts(category: str) -> list[str]:
    """A category and its words, so that a rare FOOD#PRICES learns from FOOD#QUALITY."""
    return [f"#{category}", *re.split(r"[#\s]+", category.casefold())]


class PairHead(nn.Module):
    def __init__(
        self,
        width: int,
        encoder_width: int,
        size: int,
        key_size: int,
        polarities: int,
        requests: bool,
        categories: Sequence[str],
        pairings: Sequence[Sequence[bool]],
    ) -> None:
        super().__init__()
        self.pairings = pairings
        self.parts = sorted({part for name in categories for part in _parts(name)})
        self.has_part = [[part in _parts(name) for part in self.parts] for name in categories]
        self.tagger = nn.Linear(width, len(ROLES) * len(_TAGS))
        pointers = len(ROLES) + 1  # to each role's end, and to the holder's start
        self.query, self.key = (nn.Linear(width, pointers * key_size) for _ in range(2))
        self.lengths = nn.Parameter(torch.zeros(_FARTHEST + 1, len(ROLES)))
        self.implicit = nn.Linear(2 * width, width)
        self.expression, self.target = (nn.Linear(2 * width, 2 * size) for _ in range(2))
        self.offsets = nn.Parameter(torch.zeros(2 * _FARTHEST + 4, size))
        self.boundary = nn.Linear(width, _BOUNDARIES)  # how much a word separates its sides
        self.separation = nn.Linear(_BOUNDARIES, size, bias=False)
        self.classifier = nn.Linear(size, 1 + polarities + requests)
        self.aspect = nn.Sequential(
            nn.Linear(width + size, size), nn.GELU(), nn.Linear(size, polarities)
        )
        if categories:
            self.of_expression, self.of_target = (
                nn.Linear(2 * width + encoder_width, len(self.parts)) for _ in range(2)
            )

    @torch.no_grad()
    def load_from(self, old: "PairHead") -> None:
        """Take all the weights of a head whose categories and kinds are among this one's."""
        rows, own = [self.parts.index(part) for part in old.parts], self.state_dict()
        for name, weight in old.state_dict().items():
            is_by_part = name.startswith(("of_expression.", "of_target."))
            own[name][rows if is_by_part else slice(len(weight))] = weight

    def forward(self, words: Tensor, encoded: Tensor, is_word: Tensor) -> tuple[PairScores, Tensor]:
        """Also, whether each place begins, is in and ends a span of each role: (B, N, roles, 3).

        `words` are the LSTM's states, and `encoded` the encoder's.
        """
        whole = torch.cat([masked_mean(words, is_word), masked_max(words, is_word)], -1)
        states = torch.cat([self.implicit(whole).tanh()[:, None].to(words), words], 1)
        real = pad(is_word, (1, 0), value=True)
        place = torch.arange(real.shape[1], device=real.device)
        offset = place - place[:, None]

        tags = self.tagger(states).unflatten(-1, (len(ROLES), -1)).float()
        ends, holder = self._pointers(states, tags, offset, real)
        shares = [_span_shares(ends[..., role]) for role in (EXPRESSION, TARGET)]
        # Each place's state, beside the mean state of the span that would start there.
        expression, target = (torch.cat([states, _mean(s, states)], -1) for s in shares)
        pairs = self._pairs(states, expression, target, offset)  # (B, N, N, size)
        filled, polarity = self.classifier(pairs).transpose(1, 2).float().tensor_split([1], -1)
        starts = (tags[..., FIRST] - 2) * (place > 0)[:, None]
        filled = filled[..., 0] + (starts[:, :, None, EXPRESSION] + starts[:, None, :, TARGET]) / 2
        explicit = (place > 0).long()
        possible = torch.tensor(self.pairings, device=real.device)[explicit[:, None], explicit]
        filled = (filled - 2).masked_fill(~(possible & real[:, None] & real[..., None]), IMPOSSIBLE)

        # What is said of a word: the pairs in which it is the target, by how likely each is.
        weights = filled.masked_fill(~real[..., None], -torch.inf).softmax(1)
        said = (weights.transpose(1, 2)[:, :, None].to(pairs) @ pairs)[:, :, 0]  # ONNX has no mT
        aspect = self.aspect(torch.cat([states, said.to(states)], -1)).float()
        category = self._categories(expression, target, shares, encoded, is_word)
        return PairScores(filled, polarity, holder, ends, aspect, category), tags

    def _pointers(
        self, states: Tensor, tags: Tensor, offset: Tensor, real: Tensor
    ) -> tuple[Tensor, Tensor]:
        queries, keys = (
            f(states).unflatten(-1, (len(ROLES) + 1, -1)) for f in (self.query, self.key)
        )
        scores = torch.einsum("bird,bjrd->bijr", queries, keys).float() / keys.shape[-1] ** 0.5
        scores = scores.masked_fill(~real[:, None, :, None], IMPOSSIBLE)
        inside = (tags[..., INSIDE] - 2).clamp(max=1).cumsum(1) / 2
        ends = scores[..., :-1] + (tags[..., LAST] + inside)[:, None] - inside[:, :, None]
        ends = ends + 10 * embedding(offset.clamp(0, _FARTHEST), self.lengths)
        backward = offset < 0
        backward[0, 1:] = True  # what is implicit has no words
        ends = ends.masked_fill((backward | ~real[:, None])[..., None], IMPOSSIBLE)
        return ends, scores[..., -1]

    def _pairs(self, states: Tensor, expression: Tensor, target: Tensor, offset: Tensor) -> Tensor:
        """By column and then by row, and summed in place: copies of it would take most time."""
        row, row_factor = self.expression(expression)[:, None].chunk(2, -1)
        column, column_factor = self.target(target)[:, :, None].chunk(2, -1)
        kind = offset.clamp(-_FARTHEST, _FARTHEST) + _FARTHEST + 3
        kind[0], kind[:, 0], kind[0, 0] = 1, 2, 0
        passed = softplus(self.boundary(states).float() - 2).cumsum(1)
        apart = (passed[:, None] - passed[:, :, None]).abs().log1p() * (kind > 2)[..., None]
        pairs = self.separation(apart.to(row))  # the same from either side
        pairs += embedding(kind.T, 5 * self.offsets.to(row))
        return gelu(pairs.add_(row).add_(column).addcmul_(row_factor, column_factor))

    def _categories(
        self,
        expression: Tensor,
        target: Tensor,
        shares: list[Tensor],
        encoded: Tensor,
        is_word: Tensor,
    ) -> Tensor:
        """These read the encoder too: it knows what a word is about, and the LSTM must learn it."""
        if not self.parts:
            return target.new_zeros(*target.shape[:2], 2, 0)
        topics = _TOPIC_SCALE * torch.cat([masked_mean(encoded, is_word)[:, None], encoded], 1)
        expression, target = (
            torch.cat([span, _mean(share, topics).to(span)], -1)
            for span, share in zip((expression, target), shares, strict=True)
        )
        parts = torch.stack([self.of_expression(expression), self.of_target(target)], 2)
        return (parts @ parts.new_tensor(self.has_part).T).float()


def _span_shares(ends: Tensor) -> Tensor:
    """Each column's share of the span that would start at the row's place: (B, N, N)"""
    reaches = ends.detach().softmax(-1).flip(-1).cumsum(-1).flip(-1).triu()
    return reaches / reaches.sum(-1, keepdim=True).clamp(min=1e-6)


def _mean(shares: Tensor, states: Tensor) -> Tensor:
    return (shares.to(states) @ states).to(states)
