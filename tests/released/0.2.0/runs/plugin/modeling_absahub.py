"""Loads this checkpoint with the absahub package."""

try:
    from absahub.modeling import get_method
except ImportError as error:
    raise ImportError(
        "This checkpoint needs absahub, which is not on PyPI. "
        "Clone its repository and run `pip install .` there."
    ) from error
from .absahub_plugin import __name__ as _plugin  # registers the method

Model = get_method('nearby-words').model
Config = Model.config_class
Processor = Model.processor_class
Pipeline = Model.pipeline_class
