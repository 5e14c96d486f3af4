"""Linear maps in 8-bit integers, on grids that are fixed beforehand from sample texts.

So a piece is rounded alike in any batch, and the rounding fuses with the step before it.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

INPUT_STEPS = 255
_WEIGHT_STEPS = 127
_MARGIN = 1.15  # other texts reach further than the samples did
_SMOOTHING = 0.6  # the share of a wide feature's range that moves into the weights (SmoothQuant)
_OUTLIER = 10  # times the median feature's range


class Int8Map(NamedTuple):
    """With `q = round((x - low) / step)`, the map is `q @ (weight * scale).T + bias`."""

    low: Tensor  # (inputs,)
    step: Tensor  # (inputs,)
    weight: Tensor  # (outputs, inputs)
    scale: Tensor  # (outputs, 1)
    bias: Tensor  # (outputs,)


def measure_inputs(layers: nn.Module, run: Callable[[], object]) -> dict[str, Tensor]:
    """By linear map, each feature's least, greatest and mean input during `run`: (3, inputs)."""
    seen = defaultdict(list)

    def watch(name: str) -> Callable[..., None]:
        def note(_: nn.Module, inputs: Any) -> None:
            rows = inputs[0].flatten(0, -2)
            seen[name].append(torch.stack([rows.amin(0), rows.amax(0), rows.mean(0)]))

        return note

    maps = ((name, m) for name, m in layers.named_modules() if isinstance(m, nn.Linear))
    hooks = [linear.register_forward_pre_hook(watch(name)) for name, linear in maps]
    run()
    for hook in hooks:
        hook.remove()
    calls = {name: torch.stack(own, 1) for name, own in seen.items()}
    return {n: torch.stack([c[0].amin(0), c[1].amax(0), c[2].mean(0)]) for n, c in calls.items()}


@torch.no_grad()
def to_int8(linear: nn.Linear, inputs: Tensor) -> Int8Map | None:
    """`inputs` are from `measure_inputs`. None if a few would leave the rest too few steps."""
    least, greatest, mean = inputs.float()
    reach = ((greatest - least) / 2).clamp(min=1e-3) * _MARGIN
    if reach.max() > _OUTLIER * reach.median():
        return None
    heaviest = linear.weight.abs().amax(0).clamp(min=1e-6)
    shape = reach**_SMOOTHING / heaviest ** (1 - _SMOOTHING)
    reach = shape * (reach / shape).max()
    step = 2 * reach / INPUT_STEPS
    # Most of GELU's outputs are near 0, which therefore lies on the grid.
    low = (((least + greatest) / 2 - reach) / step).round() * step
    exact = linear.weight * step
    scale = exact.abs().amax(1, keepdim=True).clamp(min=1e-12) / _WEIGHT_STEPS
    weight = exact.div_(scale).round_()
    bias = linear(mean) - weight @ ((mean - low) / step) * scale[:, 0]  # exact for the mean input
    return Int8Map(low, step, weight.to(torch.int8), scale, bias)
