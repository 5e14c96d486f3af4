"""From a checkpoint's name to a pipeline that is ready to run."""

from pathlib import Path
from typing import Any

import torch

from absahub.inference.backends import AUTO, Backend, choose_backend
from absahub.inference.devices import Device, choose_device
from absahub.modeling import load_model
from absahub.modeling.base import AbsaModel
from absahub.modeling.pipeline import AbsaPipeline
from absahub.modeling.structured.reader import Reader
from absahub.ready import DEFAULT

_GPU_BATCH = 128


def pipeline(
    checkpoint: str | Path = DEFAULT,
    *,
    trust_remote_code: bool = False,
    parser: str | None = None,
    runtime: str = AUTO,
    int8: bool = False,
    device: Device = None,
    **options: Any,
) -> AbsaPipeline:
    """The pipeline for a checkpoint's own task. `options` are such as `batch_size`.

    `device` is such as "cpu" or "cuda:1", and by default a GPU if there is one. `runtime` is
    what runs the encoder: "auto", "torch", "openvino", "half" or "int8". `int8` asks for the last.
    """
    backend = choose_backend(checkpoint, runtime, int8=int8)
    chosen = choose_device(backend.device(device))
    model = load_model(checkpoint, trust_remote_code=trust_remote_code, parser=parser)
    return pipeline_for(model, backend, chosen, **options)


def pipeline_for(
    model: AbsaModel, backend: Backend, device: torch.device, **options: Any
) -> AbsaPipeline:
    backend.install(model.to(device))
    if isinstance(model, Reader):
        model.in_one_pass = True
    if device.type != "cpu" and not options.get("batch_size"):
        options["batch_size"] = _GPU_BATCH
    kind = model.pipeline_class
    return kind(model, task=kind.task_name, device=device, **options)
