"""A new version of a ready model, which stays out of the package until it is installed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from absahub.inference.backends import AUTO, choose_backend
from absahub.inference.devices import choose_device
from absahub.inference.pipelines import pipeline_for
from absahub.modeling import get_method
from absahub.modeling.checkpoint.loading import load_ready
from absahub.ready import ReadyModel


@dataclass(frozen=True, kw_only=True)
class Staged(ReadyModel):
    work: Path

    @property
    def folder(self) -> Path:
        return self.work / "model"


def pipeline(ready: ReadyModel) -> Any:
    """As `absahub.pipeline` gives it, wherever its folder is."""
    backend, model = choose_backend(AUTO), load_ready(ready, get_method("opinion-slots").model)
    return pipeline_for(model, backend, choose_device(backend.device(None)))
