"""Loads this checkpoint with the absahub package."""

try:
    from absahub.modeling import get_method
except ImportError as error:
    raise ImportError(
        "This checkpoint needs absahub, which is not on PyPI. "
        "Clone its repository and run `pip install .` there."
    ) from error

Model = get_method('bert-spc').model
Config = Model.config_class
Processor = Model.processor_class
Pipeline = Model.pipeline_class
