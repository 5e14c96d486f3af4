"""Pooling over real positions. Over none, each gives zeros, with finite gradients."""

import torch
from torch import Tensor


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(B, T, D), (B, T) -> (B, D)"""
    return (values * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def masked_max(values: Tensor, mask: Tensor) -> Tensor:
    """(B, T, D), (B, T) -> (B, D)"""
    largest = values.masked_fill(~mask[..., None], torch.finfo(values.dtype).min).max(1).values
    return largest.masked_fill(~mask.any(1, keepdim=True), 0)


def masked_softmax(scores: Tensor, mask: Tensor, dim: int = -1) -> Tensor:
    """`mask` must broadcast to `scores`."""
    return scores.masked_fill(~mask, torch.finfo(scores.dtype).min).softmax(dim) * mask


def take(values: Tensor, positions: Tensor) -> Tensor:
    """Each row's values at its own positions: (B, T, ...), (B, *P) -> (B, *P, ...)"""
    rows, width = values.shape[:2]
    first = torch.arange(rows, device=values.device)[:, None] * width
    flat = first + positions.reshape(rows, -1).clamp(0, width - 1)
    # Unlike indexing, index_select sums its gradients in a fixed order, so runs repeat exactly.
    return values.flatten(0, 1).index_select(0, flat.flatten()).unflatten(0, positions.shape)
