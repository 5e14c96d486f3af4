"""Loading a ready model: the package's adapter and heads, merged with a public encoder."""

import inspect
import logging
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file

from absahub.errors import AbsahubError
from absahub.modeling.base import AbsaModel
from absahub.modeling.checkpoint.training_texts import TrainingTexts
from absahub.modeling.external.pretrained import load_encoder, load_tokenizer
from absahub.ready import ADAPTER_FILE, ReadyModel
from absahub.store.formats import upgraded_weights

logger = logging.getLogger(__name__)

_ENCODER_FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")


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
    """`kind` is the model's class."""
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
    model.config.update({**saved.get("config", {}), "half_precision": True})
    model.training_texts = TrainingTexts.load(folder)
    return model.eval()
