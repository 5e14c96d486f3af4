"""An encoder's linear layers in 8-bit integers, for faster prediction on a CPU."""

import torch
from torch import Tensor, nn

from absahub.errors import AbsahubError
from absahub.modeling.base import AbsaModel

_WEIGHT_STEPS = 63  # 7 bits, since without VNNI an x86 CPU would overflow on sums of 8-bit products
_INPUT_STEPS = 127
_INPUT_ZERO = 128


class Int8Linear(nn.Module):
    """Each input row has its own scale. PyTorch's dynamic quantisation has one for the whole
    batch, which would make a prediction depend on its batch mates."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias  # so that saving loses nothing
        weight = linear.weight.detach()
        self.scales = _scales(weight, _WEIGHT_STEPS)[:, 0]
        self.zeros = torch.zeros(len(weight), dtype=torch.int32)
        steps = (weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(steps, None)

    @torch.no_grad()
    def forward(self, inputs: Tensor) -> Tensor:
        scales = _scales(inputs, _INPUT_STEPS)
        steps = (inputs / scales).add_(_INPUT_ZERO + 0.5).to(torch.uint8)
        weights = self.packed, self.scales, self.zeros, None
        as_floats: tuple[object, ...] = 1.0, 0, torch.float32, "none", [], ""
        outputs = torch.ops.onednn.qlinear_pointwise(steps, 1.0, _INPUT_ZERO, *weights, *as_floats)
        return outputs.mul_(scales) if self.bias is None else self.bias.addcmul(outputs, scales)


def _scales(rows: Tensor, steps: int) -> Tensor:
    return rows.abs().amax(-1, keepdim=True).clamp_(min=1e-12) / steps


def use_int8(model: AbsaModel) -> None:
    """For prediction only: the encoder can no longer be trained."""
    if not model.has_encoder:
        raise AbsahubError(
            f"int8 speeds up an encoder, and {model.method.id} has none. Leave it out."
        )
    if "x86" not in torch.backends.quantized.supported_engines:
        raise AbsahubError("int8 needs an x86 CPU, and this is another kind. Leave it out.")
    for module in list(model.encoder.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Int8Linear(child))
