"""What runs a model's encoder at prediction. A new back end is one more entry in `BACKENDS`."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from absahub.errors import AbsahubError, unknown_name
from absahub.inference.compiled import CompiledEncoder, unsupported_reason
from absahub.inference.devices import (
    CPU,
    Device,
    choose_device,
    has_native_bf16,
    is_automatic,
)
from absahub.inference.int8 import Int8Linear, use_int8
from absahub.modeling.base import AbsaModel
from absahub.modeling.encoder import torch_states

AUTO = "auto"
_LEAST_WIDTH = 256  # a narrower encoder takes longer to compile than it ever saves


@dataclass(frozen=True)
class Backend:
    name: str
    install: Callable[[AbsaModel], None]  # changes the encoder of a model that is on its device
    cpu_only: bool = False

    def device(self, asked: Device) -> Device:
        """The device to ask for, which stays automatic where any will do."""
        if not self.cpu_only:
            return asked
        if not is_automatic(asked) and (device := choose_device(asked)) != CPU:
            raise AbsahubError(
                f"{self.name} runs only on a CPU, but the device is {device}. Leave one out."
            )
        return CPU


def _use_openvino(model: AbsaModel, name: str = "openvino", precision: str = "f32") -> None:
    _require_encoder(model, name)
    if cause := unsupported_reason(model.encoder):
        raise AbsahubError(f"The runtime {name} cannot be used: {cause}. Leave it out.")
    model.fast_encoder = CompiledEncoder(precision)


def _use_half(model: AbsaModel) -> None:
    _require_encoder(model, "half")
    if model.device.type != "cpu":
        model.fast_encoder = autocast_states
    elif has_native_bf16():
        _use_openvino(model, "half", "bf16")
    else:
        raise AbsahubError(
            "The runtime half needs a GPU, or a CPU with AVX512-BF16 or AMX, and this one has "
            "neither. Leave it out, or try int8."
        )


def autocast_states(
    encoder: torch.nn.Module,
    ids: torch.Tensor,
    mask: torch.Tensor,
    types: torch.Tensor | None,
    kept: int,
) -> list[torch.Tensor]:
    """In fp16, which every GPU has, and which rounds less than bf16."""
    with torch.autocast(ids.device.type, torch.float16):
        return [states.float() for states in torch_states(encoder, ids, mask, types, kept)]


def _require_encoder(model: AbsaModel, name: str) -> None:
    if not model.has_encoder:
        raise AbsahubError(
            f"The runtime {name} speeds up an encoder, and {model.method.id} has none. "
            "Leave it out."
        )


def _use_fastest(model: AbsaModel) -> None:
    """The model's own answers: in 16 bits only if it says that they hold there, and never in 8."""
    if not model.has_encoder:
        return
    if model.device.type != "cpu":
        if model.config.half_precision:
            _use_half(model)
    elif not unsupported_reason(model.encoder) and model.encoder.config.hidden_size >= _LEAST_WIDTH:
        in_bf16 = model.config.half_precision and has_native_bf16()
        model.fast_encoder = CompiledEncoder("bf16" if in_bf16 else "f32")


BACKENDS = {
    backend.name: backend
    for backend in (
        Backend(AUTO, _use_fastest),
        Backend("torch", lambda model: None),
        Backend("openvino", _use_openvino, cpu_only=True),
        Backend("half", _use_half),
        Backend("int8", use_int8, cpu_only=True),
    )
}


def choose_backend(runtime: str = AUTO, *, int8: bool = False) -> Backend:
    if runtime not in BACKENDS:
        raise unknown_name("runtime", str(runtime), BACKENDS)
    if int8 and runtime not in (AUTO, "int8"):
        raise AbsahubError(f"Both int8 and the runtime {runtime} were asked for. Leave one out.")
    return BACKENDS["int8" if int8 else runtime]


def runtime_of(model: AbsaModel) -> str:
    """What runs this model, as `--runtime` names it. Answers differ from one to another."""
    if isinstance(model.fast_encoder, CompiledEncoder):
        return "half" if model.fast_encoder.precision == "bf16" else "openvino"
    if model.fast_encoder is autocast_states:
        return "half on a GPU"
    return "int8" if any(isinstance(m, Int8Linear) for m in model.modules()) else "torch"
