"""Opening a checkpoint by folder, Hub id or ready name, running none of its code unless asked."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from huggingface_hub.errors import HFValidationError
from transformers import PreTrainedConfig
from transformers.utils import cached_file

from absahub.errors import AbsahubError
from absahub.modeling.base import AbsaModel
from absahub.modeling.checkpoint.ready import load_ready
from absahub.modeling.checkpoint.shim import PLUGIN
from absahub.modeling.external.pretrained import quiet_transformers
from absahub.modeling.registry import (
    MODEL_TYPE_PREFIX,
    Method,
    get_method,
    list_methods,
    load_plugin,
)
from absahub.ready import READY_MODELS, ready_model
from absahub.store.formats import CHECKPOINT
from absahub.store.remote import is_hub_id

_REMEDY = (
    f"Give the folder that `absahub train` wrote, a Hub id, or one of: {', '.join(READY_MODELS)}."
)


def _source(checkpoint: str | Path) -> str:
    if ready := ready_model(checkpoint):
        return str(ready.folder)
    path = Path(checkpoint).expanduser()
    if not (path.exists() or is_hub_id(str(checkpoint))):
        beside = [folder.name for folder in path.parent.glob("*/") if folder.is_dir()]
        nearest = get_close_matches(path.name, beside, n=1)
        hint = f" Did you mean {path.parent / nearest[0]}?" if nearest else ""
        raise AbsahubError(
            f"Cannot open the checkpoint {checkpoint}: there is no such folder.{hint} {_REMEDY}"
        )
    return str(path) if path.exists() else str(checkpoint)


def checkpoint_file(checkpoint: str | Path, name: str) -> Path | None:
    """One file of a checkpoint, fetched if need be, or None where it has no such file."""
    found = cached_file(_source(checkpoint), name, _raise_exceptions_for_missing_entries=False)
    return Path(found) if found else None


def _read_config(checkpoint: str | Path) -> dict[str, Any]:
    if Path(checkpoint).is_file():
        raise AbsahubError(f"The checkpoint {checkpoint} is a file. {_REMEDY}")
    try:
        config, _ = PreTrainedConfig.get_config_dict(_source(checkpoint))
    except (OSError, HFValidationError) as error:
        cause = str(error).splitlines()[0] if Path(checkpoint).exists() else "it was not found."
        raise AbsahubError(f"Cannot open the checkpoint {checkpoint}: {cause} {_REMEDY}") from error
    return config


def is_foreign(checkpoint: str | Path) -> bool:
    """Whether it is a model for transformers that absahub did not write."""
    model_type = _read_config(checkpoint).get("model_type")
    return isinstance(model_type, str) and not model_type.startswith(MODEL_TYPE_PREFIX)


def checkpoint_method(checkpoint: str | Path, *, trust_remote_code: bool = False) -> Method:
    config = _read_config(checkpoint)
    if not str(config.get("model_type")).startswith(MODEL_TYPE_PREFIX):
        raise AbsahubError(f"{checkpoint} is not an absahub checkpoint. {_REMEDY}")
    CHECKPOINT.upgraded(config, checkpoint)  # a newer one is refused before any code is run

    id = config["model_type"].removeprefix(MODEL_TYPE_PREFIX)
    known = next((method for method in list_methods() if method.id == id), None)
    if known is not None and known.plugin_source is None:
        return known
    plugin = checkpoint_file(checkpoint, f"{PLUGIN}.py")
    if plugin is not None and trust_remote_code:
        load_plugin(plugin)
    elif known is None and plugin is not None:
        raise AbsahubError(
            f"{checkpoint} holds the method {id!r}, whose code is in its {PLUGIN}.py. "
            "Read that file, then pass --trust-remote-code to run it."
        )
    elif known is None:
        raise AbsahubError(
            f"{checkpoint} holds the method {id!r}, which is unknown here. "
            "Upgrade absahub, or load the plugin that defines it."
        )
    return get_method(id)


def load_model(
    checkpoint: str | Path, *, trust_remote_code: bool = False, parser: str | None = None
) -> AbsaModel:
    """`parser` takes the place of the one that a syntactic model was trained with."""
    method = checkpoint_method(checkpoint, trust_remote_code=trust_remote_code)
    if ready := ready_model(checkpoint):
        return load_ready(ready, method.model)
    try:
        with quiet_transformers():
            model = method.model.from_pretrained(_source(checkpoint))
    except AbsahubError:
        raise
    except (OSError, RuntimeError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise AbsahubError(f"The checkpoint {checkpoint} is not whole: {cause}") from error
    if parser and model.processor.parser:
        model.processor.use_parser(parser)
    return model
