"""Opening a checkpoint by folder, Hub id or ready name, running none of its code unless asked."""

import inspect
import logging
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from safetensors.torch import load_file
from transformers import PreTrainedConfig
from transformers.utils import cached_file

from absahub.errors import AbsahubError
from absahub.modeling.base import AbsaConfig, AbsaModel
from absahub.modeling.checkpoint.shim import PLUGIN
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.modeling.external.pretrained import load_encoder, load_tokenizer, quiet_transformers
from absahub.modeling.registry import (
    MODEL_TYPE_PREFIX,
    Method,
    get_method,
    list_methods,
    load_plugin,
)
from absahub.ready import ADAPTER_FILE, READY_MODELS, ReadyModel, ready_model
from absahub.store.formats import CHECKPOINT, upgraded_weights
from absahub.store.remote import is_hub_id

_REMEDY = (
    f"Give the folder that `absahub train` wrote, a Hub id, or one of: {', '.join(READY_MODELS)}."
)
logger = logging.getLogger(__name__)
_ENCODER_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")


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


def is_other_model(checkpoint: str | Path) -> bool:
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


def checkpoint_config(checkpoint: str | Path) -> AbsaConfig:
    """Without the weights. A plugin's method must be loaded already."""
    return checkpoint_method(checkpoint).model.config_class.from_pretrained(_source(checkpoint))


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


def fetch_encoder(ready: ReadyModel) -> Path:
    """Its folder in the Hub's cache. The revision is a commit, so a full cache needs no network."""
    repo, revision = ready.encoder, ready.revision
    cached = (try_to_load_from_cache(repo, name, revision=revision) for name in _ENCODER_FILES)
    if not all(isinstance(file, str) for file in cached):
        logger.info(f"{ready.name} needs the encoder {repo}, which is downloaded once.")
    try:
        files = [hf_hub_download(repo, name, revision=revision) for name in _ENCODER_FILES]
    except Exception as error:  # the Hub's and its HTTP library's errors share no base
        cause = str(error).strip().partition("\n")[0].partition(". ")[0]
        raise AbsahubError(
            f"{ready.name} needs the encoder {repo}, which is not in the cache and could not be "
            f"downloaded ({cause}). Where the Hub can be reached, run\n"
            f"  hf download {repo} {' '.join(_ENCODER_FILES)} --revision {revision}\n"
            f"and copy that cache here, or the folder that `absahub export {ready.name}` writes."
        ) from error
    return Path(files[0]).parent


def load_ready(ready: ReadyModel, kind: Any) -> AbsaModel:
    """The package's adapter and heads, merged with a public encoder. `kind` is the class."""
    folder, source = ready.folder, str(fetch_encoder(ready))
    with torch.device("meta"):
        model = kind(kind.config_class.from_pretrained(folder))
    model.encoder = load_encoder(source)
    model.encoder.pooler = None
    adapter = upgraded_weights(load_file(folder / ADAPTER_FILE))
    own = {name: weight.float() for name, weight in adapter.items()}
    weights = model.state_dict()
    for layer in [name.removesuffix(".down") for name in own if name.endswith(".down")]:
        change = own.pop(f"{layer}.up") @ own.pop(f"{layer}.down")
        own[f"{layer}.weight"] = weights[f"{layer}.weight"] + change
    encoder = {name: weight for name, weight in weights.items() if name.startswith("encoder.")}
    model.load_state_dict(encoder | own, assign=True)
    model.freeze()

    saved = kind.processor_class.get_processor_dict(folder)[0]
    tokenizer = load_tokenizer(source)
    tokenizer.name_or_path = ready.encoder
    processor = kind.processor_class.class_for(saved)
    arguments = inspect.signature(processor).parameters.keys() & saved.keys()
    model.processor = processor(tokenizer, **{name: saved[name] for name in arguments})
    model.config.half_precision = True
    model.training_texts = TrainingTexts.load(folder)
    return model.eval()
