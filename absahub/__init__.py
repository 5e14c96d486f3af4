"""Train, compare and use fine-grained sentiment models.

Each name is imported on first use, since torch and transformers take seconds to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from absahub.analysis.reviews import analyze as analyze
    from absahub.errors import AbsahubError as AbsahubError
    from absahub.evaluation.chat import evaluate_chat as evaluate_chat
    from absahub.evaluation.checkpoints import evaluate as evaluate
    from absahub.evaluation.predictions import evaluate_predictions as evaluate_predictions
    from absahub.evaluation.scoring import score as score
    from absahub.hub.checkpoints import push_model as push_model
    from absahub.hub.export import export as export
    from absahub.hub.push import push as push
    from absahub.inference.pipelines import pipeline as pipeline
    from absahub.inference.prediction import predict as predict
    from absahub.spaces.serving import demo as demo
    from absahub.store.results import read_result as read_result
    from absahub.training.search import search as search
    from absahub.workflows import benchmark as benchmark
    from absahub.workflows import run_suite as run_suite
    from absahub.workflows import train as train

__version__ = "0.3.0"

_HOMES = {
    "AbsahubError": "absahub.errors",
    "analyze": "absahub.analysis.reviews",
    "benchmark": "absahub.workflows",
    "demo": "absahub.spaces.serving",
    "evaluate": "absahub.evaluation.checkpoints",
    "evaluate_chat": "absahub.evaluation.chat",
    "evaluate_predictions": "absahub.evaluation.predictions",
    "export": "absahub.hub.export",
    "pipeline": "absahub.inference.pipelines",
    "push_model": "absahub.hub.checkpoints",
    "push": "absahub.hub.push",
    "predict": "absahub.inference.prediction",
    "read_result": "absahub.store.results",
    "run_suite": "absahub.workflows",
    "score": "absahub.evaluation.scoring",
    "search": "absahub.training.search",
    "train": "absahub.workflows",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'absahub' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
