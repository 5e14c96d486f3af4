"""Tables over pairs of positions as lists in which a shorter sentence's cells come first.

Accelerate and `transformers.Trainer` join batches that differ in their second axis only.
"""

import torch
from torch import Tensor


def _order(size: int, device: torch.device) -> Tensor:
    """Each cell's place in the list: the n x n corner of any table fills the first n * n."""
    index = torch.arange(size, device=device)
    shell = torch.maximum(index[:, None], index)
    return shell * shell + shell + index[:, None] - index


def to_cells(tables: Tensor) -> Tensor:
    """(B, N, N, ...) -> (B, N * N, ...)"""
    order = _order(tables.shape[1], tables.device)
    return tables.flatten(1, 2).index_select(1, order.flatten().argsort())


def to_table(cells: Tensor, size: int) -> Tensor:
    """One sentence's (cells, ...) -> (size, size, ...), without the padding"""
    return cells[_order(size, cells.device)]
