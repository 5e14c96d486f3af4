"""The blocks that methods are built from. None lets padding reach a real position.

In shapes, B is the batch, T positions, D features and Q queries. A mask is True where real.
Pooling over no position gives zeros, with finite gradients.
"""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

__all__ = [
    "AdditiveAttention",
    "Attended",
    "BilinearAttention",
    "ConcatAttention",
    "Convolution",
    "Gate",
    "GraphConvolution",
    "Highway",
    "Pooler",
    "Recurrent",
    "SelfAttention",
    "TanhBilinearAttention",
    "attend",
    "dot_attention",
    "masked_max",
    "masked_mean",
    "masked_softmax",
    "take",
]
Cell = Literal["lstm", "gru"]
Direction = Literal["forward", "backward", "both"]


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


class Convolution(nn.Module):
    """(B, T, input_size), (B, T) -> (B, T, filters), reading zeros beyond the mask."""

    def __init__(self, input_size: int, filters: int, width: int) -> None:
        super().__init__()
        self.padding = ((width - 1) // 2, width // 2)
        self.filters = nn.Conv1d(input_size, filters, width)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        channels = (inputs * mask[..., None]).mT
        return self.filters(nn.functional.pad(channels, self.padding)).mT


class GraphConvolution(nn.Module):
    """relu(sum_j A_ij W h_j / (1 + sum_j A_ij) + b), for the rows (B, Q, T) of A that are given."""

    def __init__(self, input_size: int, output_size: int) -> None:
        super().__init__()
        self.linear = nn.Linear(input_size, output_size)

    def forward(self, states: Tensor, adjacency: Tensor) -> Tensor:
        adjacency = adjacency.to(states.dtype)
        return self.linear(adjacency / (1 + adjacency.sum(-1, keepdim=True)) @ states).relu()


class Gate(nn.Module):
    """g * u + (1 - g) * v, with g = sigmoid(Lin([u; v]))"""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.gate = nn.Linear(2 * size, size)

    def forward(self, u: Tensor, v: Tensor) -> Tensor:
        g = self.gate(torch.cat([u, v], -1)).sigmoid()
        return g * u + (1 - g) * v


class Highway(nn.Module):
    """g * relu(Lin(x)) + (1 - g) * x, with g = sigmoid(Lin(x))"""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.gate = nn.Linear(size, size)
        self.transform = nn.Linear(size, size)

    def forward(self, x: Tensor) -> Tensor:
        g = self.gate(x).sigmoid()
        return g * self.transform(x).relu() + (1 - g) * x


class Pooler(nn.Module):
    """tanh(Lin(first state)). As a model's `pooler`, it starts from the encoder's own, if any."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.dense = nn.Linear(size, size)

    def forward(self, states: Tensor) -> Tensor:
        return self.dense(states[:, 0]).tanh()


class _Pass(nn.Module):
    """One direction of one layer.

    It moves each row's real positions to the left, in reading order, so that the fused kernel can
    run: that is about twice as fast as packed sequences on a CPU.
    """

    def __init__(self, cell: Cell, input_size: int, hidden_size: int, backward: bool) -> None:
        super().__init__()
        self.backward = backward
        self.rnn = {"lstm": nn.LSTM, "gru": nn.GRU}[cell](input_size, hidden_size, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        lengths, seen = mask.sum(1, keepdim=True), mask.cumsum(1)
        step = (lengths - seen if self.backward else seen - 1).masked_fill(~mask, mask.shape[1])
        order = step.argsort(dim=1, stable=True)[:, : max(int(lengths.max()), 1)]
        device = inputs.device.type
        halved = self._may_autocast(device)
        dtype = torch.get_autocast_dtype(device) if halved else self.rnn.weight_ih_l0.dtype
        with torch.autocast(device, enabled=halved):
            states, _ = self.rnn(take(inputs, order).to(dtype))
        return take(states, step) * mask[..., None]

    def _may_autocast(self, device: str) -> bool:
        """A CPU has a bf16 kernel for LSTMs alone, and cuDNN casts to fp16 whatever is asked."""
        has_kernel = device == "cpu" and isinstance(self.rnn, nn.LSTM)
        return self.training and has_kernel and torch.is_autocast_enabled(device)


class Recurrent(nn.Module):
    """(B, T, input_size), (B, T) -> (B, T, output_size), zero outside the mask."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        cell: Cell = "lstm",
        direction: Direction = "both",
        layers: int = 1,
    ) -> None:
        super().__init__()
        self.backwards = {"forward": [False], "backward": [True], "both": [False, True]}[direction]
        self.output_size = hidden_size * len(self.backwards)
        self.layers = nn.ModuleList(
            nn.ModuleList(_Pass(cell, size, hidden_size, backward) for backward in self.backwards)
            for size in [input_size] + [self.output_size] * (layers - 1)
        )

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        for layer in self.layers:
            inputs = torch.cat([read(inputs, mask) for read in layer.children()], -1)
        return inputs

    def at(self, states: Tensor, first: Tensor, last: Tensor) -> Tensor:
        """Each direction's state once it has read from position `first` to `last`: (B, D)."""
        halves = zip(states.chunk(len(self.backwards), -1), self.backwards, strict=True)
        return torch.cat([take(half, first if back else last) for half, back in halves], -1)

    def last(self, states: Tensor, mask: Tensor) -> Tensor:
        """Each direction's final state, for a mask that starts at position 0: (B, D)."""
        lengths = mask.sum(1)
        return self.at(states, torch.zeros_like(lengths), lengths - 1)
