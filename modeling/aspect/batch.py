"""What a method sees: one row for each real aspect.

In shapes, B is aspects, T a sentence's words, M an aspect's words and P tokens.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from absahub.modeling.layers import take


class Pieces(NamedTuple):
    """An encoder's input."""

    ids: Tensor  # (B, P)
    mask: Tensor  # (B, P)
    types: Tensor | None  # (B, P), for encoders that take segment ids


def offsets(width: int, start: Tensor, end: Tensor) -> Tensor:
    """Each position's signed distance from a span: 0 inside it, -1 and 1 beside it. (B, width)"""
    positions = torch.arange(width, device=start.device)
    return (positions - start[:, None]).clamp(max=0) + (positions - end[:, None] + 1).clamp(min=0)


class AspectBatch:
    """The processor's tensors by name (`batch["tags"]`), and what follows from them."""

    def __init__(self, tensors: Mapping[str, Tensor]) -> None:
        self._tensors = tensors
        self.mask = tensors["word_mask"]  # (B, T)
        self.length = self.mask.sum(1)  # (B,)
        self.start, self.end = tensors["word_span"].unbind(1)  # (B,), end exclusive
        self.labels = tensors.get("labels")  # (B,)

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._tensors:
            raise KeyError(f"The batch has no {name!r}. See what the model declares as `inputs`.")
        return self._tensors[name]

    def __len__(self) -> int:
        return len(self.mask)

    def select(self, rows: Tensor | slice) -> "AspectBatch":
        return AspectBatch({name: tensor[rows] for name, tensor in self._tensors.items()})

    def per_sentence(self, read: Callable[["AspectBatch"], Tensor]) -> Tensor:
        """Run `read`, which must ignore the aspect, once for all the aspects of a sentence."""
        distinct, inverse = self["sentence"].unique(return_inverse=True)
        first = (inverse == torch.arange(len(distinct)).to(inverse)[:, None]).int().argmax(1)
        return read(self.select(first)).index_select(0, inverse)

    @cached_property
    def offsets(self) -> Tensor:
        """(B, T)"""
        return offsets(self.mask.shape[1], self.start, self.end)

    @cached_property
    def in_aspect(self) -> Tensor:
        """(B, T)"""
        return self.offsets == 0

    @cached_property
    def aspect_mask(self) -> Tensor:
        """(B, M), the mask of what `aspect` returns."""
        lengths = self.end - self.start
        return torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]

    def aspect(self, values: Tensor) -> Tensor:
        """The aspect's rows: (B, T, D) -> (B, M, D), zero on padding."""
        steps = torch.arange(self.aspect_mask.shape[1], device=values.device)
        return take(values, self.start[:, None] + steps) * self.aspect_mask[..., None]

    def aspect_mean(self, values: Tensor) -> Tensor:
        """(B, T, D) -> (B, D)"""
        return self.aspect(values).sum(1) / (self.end - self.start)[:, None]

    def proximity(self, reach: Tensor, inside: float) -> Tensor:
        """Weights (B, T, 1) that fall from 1 to 0 at the distance `reach` (B,) from the aspect."""
        weights = (1 - self.offsets.abs() / reach.clamp(min=1)[:, None]).clamp(min=0)
        return (weights.masked_fill(self.in_aspect, inside) * self.mask)[..., None]

    @cached_property
    def arcs(self) -> Tensor:
        """(B, T, T), True at (head, dependent). Needs the input "parse"."""
        words = torch.arange(self.mask.shape[1], device=self.mask.device)
        return self["heads"][:, None, :] == words[:, None]

    @cached_property
    def loops(self) -> Tensor:
        """(B, T, T), True on the diagonal of real words."""
        return self.mask.diag_embed()

    @cached_property
    def graph(self) -> Tensor:
        """(B, T, T), the parse without directions, and with loops."""
        return self.arcs | self.arcs.mT | self.loops

    def arc_relations(self) -> Tensor:
        """(B, T, T), each arc's relation in both its directions, and 0 elsewhere."""
        downward = self.arcs * self["relations"][:, None, :]
        return torch.maximum(downward, downward.mT)

    def pieces(self, name: str) -> Pieces:
        """The input "pair", "sentence" or "aspect", as tokens."""
        ids = self[f"{name}_ids"]
        return Pieces(ids, ids >= 0, self._tensors.get(f"{name}_types"))

    def sentence_segment(self) -> Tensor:
        """(B, P), True on the pair's tokens up to and including the first separator."""
        positions = torch.arange(self["pair_ids"].shape[1], device=self.mask.device)
        return positions < self["sentence_tokens"][:, None]

    def words(self, states: Tensor) -> Tensor:
        """The state of each word's first token: (B, P, D) -> (B, T, D)"""
        return take(states, self["first_token"]) * self.mask[..., None]

    def word_weights(self, weights: Tensor) -> Tensor:
        """Attention over tokens (B, P) as shares of the sentence's words (B, T)."""
        word = self["word_of_token"]
        real = weights[:, : word.shape[1]] * (word >= 0)
        sums = torch.zeros_like(self.mask, dtype=real.dtype).scatter_add(1, word.clamp(min=0), real)
        return sums / sums.sum(1, keepdim=True).clamp(min=torch.finfo(sums.dtype).tiny)
