"""The files that make up a model, in a folder or in a repository."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

from absahub.ready import ADAPTER_FILE
from absahub.store.files import file_sha256, fingerprint
from absahub.store.plugins import PLUGIN_FILE

RESULT_FILE = "result.json"
ENTRY_FILE = "modeling_absahub.py"  # where transformers' Auto classes find the model's classes
CODE_FILES = "absahub_*.py"  # a plugin, and the inference code of a published checkpoint
TRAINING_TEXTS_FILE = "training_texts.json"
# What training writes beside the result.
CHECKPOINT_FILES = (
    "README.md",
    PLUGIN_FILE,
    "config.json",
    "model.safetensors",
    ENTRY_FILE,
    "processor_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    TRAINING_TEXTS_FILE,
)
# Beside the config and the weights, these decide a model's answers.
PROCESSOR_FILES = ("processor_config.json", "tokenizer.json", "tokenizer_config.json", PLUGIN_FILE)
ONNX_FILES = ("model.onnx", "onnx_config.json", "tokenizer.json")
# A model's folder may also hold optimizer state, logs or the user's data.
MODEL_PARTS = (
    *CHECKPOINT_FILES,
    RESULT_FILE,
    CODE_FILES,
    "model-*.safetensors",
    "model.safetensors.index.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "merges.txt",
    "vocab.json",
    "vocab.txt",
    "*piece*.model",
    "tokenizer.model",
)


def model_files(source: str | Path) -> list[Path]:
    """The local files of a checkpoint, an encoder or word vectors. A Hub id has none."""
    path = Path(source).expanduser()
    if path.is_file():
        return [path]
    return [f for f in path.glob("*") if any(fnmatchcase(f.name, part) for part in MODEL_PARTS)]


def model_identity(
    checkpoint: str | Path, find: Callable[[str], Path | None], parser_version: str | None = None
) -> dict[str, str]:
    """The hashes of what decides a model's answers. `find` gives its file of a name, if any."""

    def hashes(*names: str) -> list[str]:
        return [file_sha256(file) for file in map(find, names) if file and file.is_file()]

    shards = sorted(f.name for f in model_files(checkpoint) if f.name.startswith("model-"))
    return {
        "checkpoint": fingerprint(hashes("config.json", "model.safetensors", ADAPTER_FILE)),
        "processor": fingerprint([hashes(*PROCESSOR_FILES, *shards), parser_version]),
    }
