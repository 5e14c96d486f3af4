"""Convolutions and gates."""

import torch
from torch import Tensor, nn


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
