"""All that a checkpoint needs to turn text into predictions. Importing it registers every method."""

import absahub.modeling.aspect.methods  # noqa: F401
from absahub.modeling.aspect.base import (
    EncoderClassifier,
    EncoderClassifierConfig,
    Scores,
    WordVectorClassifier,
    WordVectorConfig,
)
from absahub.modeling.aspect.batch import AspectBatch
from absahub.modeling.loading import load_model
from absahub.modeling.registry import Method, get_method, list_methods, load_plugin, register

__all__ = [
    "AspectBatch",
    "EncoderClassifier",
    "EncoderClassifierConfig",
    "Method",
    "Scores",
    "WordVectorClassifier",
    "WordVectorConfig",
    "get_method",
    "list_methods",
    "load_model",
    "load_plugin",
    "register",
]
