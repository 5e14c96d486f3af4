"""What runs a model's encoder at prediction. A new back end is one more entry in `BACKENDS`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch

from absahub.errors import AbsahubError, unknown_name
from absahub.inference.compiled import CompiledEncoder, obstacle
from absahub.inference.devices import (
    CPU,
    Device,
    choose_device,
    has_native_bf16,
    has_native_int8,
    is_automatic,
)
from absahub.inference.int8 import use_int8
from absahub.modeling.base import AbsaModel
from absahub.modeling.encoder import torch_states
from absahub.ready import RANGES_FILE, ReadyModel, ready_model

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
    if cause := obstacle(model.encoder):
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


def _use_fastest(model: AbsaModel, *, ready: ReadyModel | None) -> None:
    if not model.has_encoder:
        return
    if model.device.type != "cpu":
        if ready:
            _use_half(model)
    elif not obstacle(model.encoder) and model.encoder.config.hidden_size >= _LEAST_WIDTH:
        model.fast_encoder = _compiled(ready)


def _compiled(ready: ReadyModel | None) -> CompiledEncoder:
    if ready is None:
        return CompiledEncoder("f32")
    ranges = ready.folder / RANGES_FILE
    in_integers = has_native_int8() and ranges.exists()
    return CompiledEncoder("bf16" if has_native_bf16() else "f32", ranges if in_integers else None)


BACKENDS = {
    backend.name: backend
    for backend in (
        Backend("torch", lambda model: None),
        Backend("openvino", _use_openvino, cpu_only=True),
        Backend("half", _use_half),
        Backend("int8", use_int8, cpu_only=True),
    )
}


def choose_backend(checkpoint: str | Path, runtime: str = AUTO, *, int8: bool = False) -> Backend:
    """Unasked, only a ready model runs in fewer bits: a user's checkpoint keeps its answers."""
    if runtime not in (AUTO, *BACKENDS):
        raise unknown_name("runtime", str(runtime), [AUTO, *BACKENDS])
    if int8 and runtime not in (AUTO, "int8"):
        raise AbsahubError(f"Both int8 and the runtime {runtime} were asked for. Leave one out.")
    if int8 or runtime != AUTO:
        return BACKENDS["int8" if int8 else runtime]
    return Backend(AUTO, partial(_use_fastest, ready=ready_model(checkpoint)))
