"""From a checkpoint's name to a pipeline that is ready to run."""

from collections import deque
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import torch

from absahub.errors import AbsahubError
from absahub.inference.backends import AUTO, Backend, choose_backend, runtime_of
from absahub.inference.devices import Device, choose_device
from absahub.inference.processes import join_processes
from absahub.modeling import load_model
from absahub.modeling.base import AbsaModel
from absahub.modeling.checkpoint.loading import checkpoint_file
from absahub.modeling.external.parsing import load_parser
from absahub.modeling.pipeline import AbsaPipeline
from absahub.modeling.structured.encoder import LayeredEncoderModel
from absahub.ready import DEFAULT, READY_MODELS, ready_model
from absahub.store.checkpoints import model_files, model_identity
from absahub.store.working_folder import Identity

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
    backend = choose_backend(runtime, int8=int8)
    chosen = choose_device(backend.device(device))
    model = load_model(checkpoint, trust_remote_code=trust_remote_code, parser=parser)
    return pipeline_for(model, backend, chosen, **options)


def pipeline_for(
    model: AbsaModel, backend: Backend, device: torch.device, **options: Any
) -> AbsaPipeline:
    backend.install(model.to(device))
    if isinstance(model, LayeredEncoderModel):
        model.in_one_pass = True
    if device.type != "cpu" and not options.get("batch_size"):
        options["batch_size"] = _GPU_BATCH
    kind = model.pipeline_class
    return kind(model, task=kind.task_name, device=device, **options)


@dataclass(frozen=True)
class ModelOptions:
    """How a job runs its checkpoint. The fields are the keywords of `predict` and `analyze`."""

    runtime: str = AUTO
    int8: bool = False
    device: Device = None
    batch_size: int | None = None
    parser: str | None = None
    trust_remote_code: bool = False

    def __post_init__(self) -> None:
        if self.batch_size is not None and self.batch_size < 1:
            raise AbsahubError(f"The batch size is {self.batch_size}, but must be 1 or more.")
        choose_backend(self.runtime, int8=self.int8)


class Predictor:
    """A checkpoint as a job runs it: its `pipeline`, and the `identity` of its answers."""

    def __init__(self, checkpoint: str | Path, options: ModelOptions) -> None:
        self.checkpoint = checkpoint
        self.backend = choose_backend(options.runtime, int8=options.int8)
        self.device = self.backend.device(options.device)  # as asked, so perhaps automatic
        device = join_processes(self.device).device
        self.model = model = load_model(
            checkpoint, trust_remote_code=options.trust_remote_code, parser=options.parser
        )
        # Loaded now, since a missing parser is no row's fault.
        parser_version = model.processor.parser and load_parser(model.processor.parser).version
        self.pipeline = pipeline_for(model, self.backend, device, batch_size=options.batch_size)
        files = model_identity(checkpoint, partial(checkpoint_file, checkpoint), parser_version)
        self.identity: Identity = files | {"runtime": runtime_of(model)}


_in_use: WeakValueDictionary[Any, Predictor] = WeakValueDictionary()
_recent_ready: deque[Predictor] = deque(maxlen=len(READY_MODELS))


def load_predictor(checkpoint: str | Path, options: ModelOptions) -> Predictor:
    """One that the process still holds is shared, unless its files have changed.

    The latest ready models are always held, so a rerun or a server loads them only once.
    """
    stamps = sorted((file, file.stat().st_mtime_ns) for file in model_files(checkpoint))
    key = str(checkpoint), options, *stamps
    predictor = _in_use[key] = _in_use.get(key) or Predictor(checkpoint, options)
    if ready_model(checkpoint) and predictor not in _recent_ready:
        _recent_ready.append(predictor)
    return predictor
