"""From a checkpoint's name to a pipeline that is ready to run."""

from pathlib import Path
from typing import Any

from absahub.modeling import load_model
from absahub.modeling.pipeline import AbsaPipeline
from absahub.runtime.int8 import use_int8


def pipeline(
    checkpoint: str | Path,
    *,
    trust_remote_code: bool = False,
    parser: str | None = None,
    int8: bool = False,
    **options: Any,
) -> AbsaPipeline:
    """The pipeline for a checkpoint's own task. `options` are such as `device` and `batch_size`.

    `int8` runs the encoder in 8-bit integers, which is faster on a CPU and slightly less exact.
    """
    model = load_model(checkpoint, trust_remote_code=trust_remote_code, parser=parser)
    made = model.pipeline_class(model, task=model.pipeline_class.task_name, **options)
    if int8:
        use_int8(model)
    return made
