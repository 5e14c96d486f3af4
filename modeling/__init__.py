"""All that a checkpoint needs to turn text into predictions. Importing it registers the methods."""

from absahub.modeling.aspect.base import (
    EncoderClassifier,
    EncoderClassifierConfig,
    Scores,
    WordVectorClassifier,
    WordVectorConfig,
)
from absahub.modeling.aspect.batch import AspectBatch, Pieces
from absahub.modeling.aspect.processor import AspectProcessor, AspectWindow
from absahub.modeling.checkpoint.loading import load_model
from absahub.modeling.registry import Method, get_method, list_methods, load_plugin, register

# isort: split
# The methods come last, so that they can import the names above, just as a plugin does.
import absahub.modeling.aspect.methods
import absahub.modeling.structured
import absahub.modeling.tagging
import absahub.modeling.themes  # noqa: F401

__all__ = [
    "AspectBatch",
    "AspectProcessor",
    "AspectWindow",
    "EncoderClassifier",
    "EncoderClassifierConfig",
    "Method",
    "Pieces",
    "Scores",
    "WordVectorClassifier",
    "WordVectorConfig",
    "get_method",
    "list_methods",
    "load_model",
    "load_plugin",
    "register",
]
