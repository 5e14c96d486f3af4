"""LSTMs and GRUs that read only the positions in a mask."""

from typing import Literal

import torch
from torch import Tensor, nn

from absahub.modeling.layers.masking import take

Cell = Literal["lstm", "gru"]
Direction = Literal["forward", "backward", "both"]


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
