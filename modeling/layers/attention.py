"""Attention, as a weighted sum of the keys (B, T, D), by several ways to score them.

A bias that would shift all of a row's scores alike is left out, since the softmax cancels it.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from absahub.modeling.layers.masking import masked_softmax


class Attended(NamedTuple):
    value: Tensor  # (B, D)
    weights: Tensor  # (B, T)


def attend(scores: Tensor, keys: Tensor, mask: Tensor) -> Attended:
    weights = masked_softmax(scores, mask)
    return Attended((weights[..., None] * keys).sum(1), weights)


def _dot(keys: Tensor, query: Tensor) -> Tensor:
    return (keys * query[:, None]).sum(-1)


def dot_attention(keys: Tensor, mask: Tensor, query: Tensor) -> Attended:
    """k . q"""
    return attend(_dot(keys, query), keys, mask)


class SelfAttention(nn.Module):
    """w . tanh(W k + b)"""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.key = nn.Linear(size, size)
        self.energy = nn.Linear(size, 1, bias=False)

    def forward(self, keys: Tensor, mask: Tensor) -> Attended:
        return attend(self.energy(self.key(keys).tanh())[..., 0], keys, mask)


class AdditiveAttention(nn.Module):
    """w . tanh(W k + U q + b)"""

    def __init__(self, size: int, query_size: int) -> None:
        super().__init__()
        self.key = nn.Linear(size, size, bias=False)
        self.query = nn.Linear(query_size, size)
        self.energy = nn.Linear(size, 1, bias=False)

    def forward(self, keys: Tensor, mask: Tensor, query: Tensor) -> Attended:
        hidden = (self.key(keys) + self.query(query)[:, None]).tanh()
        return attend(self.energy(hidden)[..., 0], keys, mask)


class BilinearAttention(nn.Module):
    """k . (W q)"""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query = nn.Linear(size, size, bias=False)

    def forward(self, keys: Tensor, mask: Tensor, query: Tensor) -> Attended:
        return dot_attention(keys, mask, self.query(query))


class TanhBilinearAttention(nn.Module):
    """tanh(k . (W q) + b)"""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query = nn.Linear(size, size, bias=False)
        self.bias = nn.Parameter(torch.zeros(1))

    def forward(self, keys: Tensor, mask: Tensor, query: Tensor) -> Attended:
        return attend((_dot(keys, self.query(query)) + self.bias).tanh(), keys, mask)


class ConcatAttention(nn.Module):
    """tanh(w . [k; q] + b)"""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.key = nn.Linear(size, 1, bias=False)
        self.query = nn.Linear(size, 1)

    def forward(self, keys: Tensor, mask: Tensor, query: Tensor) -> Attended:
        return attend((self.key(keys)[..., 0] + self.query(query)).tanh(), keys, mask)
