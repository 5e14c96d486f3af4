"""From a checkpoint's name to a pipeline that is ready to run."""

from pathlib import Path
from typing import Any

import torch

from absahub.modeling import load_model
from absahub.modeling.base import AbsaModel
from absahub.modeling.pipeline import AbsaPipeline
from absahub.ready import DEFAULT
from absahub.runtime.backends import Backend, choose_backend
from absahub.runtime.devices import Device, choose_device


def pipeline(
    checkpoint: str | Path = DEFAULT,
    *,
    trust_remote_code: bool = False,
    parser: str | None = None,
    int8: bool = False,
    device: Device = None,
    **options: Any,
) -> AbsaPipeline:
    """The pipeline for a checkpoint's own task. `options` are such as `batch_size`.

    `device` is such as "cpu" or "cuda:1", and by default a GPU if there is one. `int8` runs the
    encoder in 8-bit integers on the CPU, which is faster there and slightly less exact.
    """
    backend = choose_backend(int8=int8)
    chosen = choose_device(backend.device(device))
    model = load_model(checkpoint, trust_remote_code=trust_remote_code, parser=parser)
    return pipeline_for(model, backend, chosen, **options)


def pipeline_for(
    model: AbsaModel, backend: Backend, device: torch.device, **options: Any
) -> AbsaPipeline:
    backend.install(model.to(device))
    kind = model.pipeline_class
    return kind(model, task=kind.task_name, device=device, **options)
