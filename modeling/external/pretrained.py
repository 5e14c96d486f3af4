"""Pretrained parts from outside: encoders and spaCy pipelines, and the names we record for them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.utils import logging as transformers_logging

from absahub.errors import AbsahubError
from absahub.store.files import file_sha256, fingerprint

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
BERT_BASE = "google-bert/bert-base-uncased"


@cache
def _file_hash(path: Path, size: int, modified: int) -> str:
    return file_sha256(path)


def content_hash(path: Path) -> str:
    """Of a file, or of the visible files in a folder."""
    files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    stats = {file.resolve(): file.stat() for file in files if file.is_file()}
    return fingerprint([_file_hash(f, s.st_size, s.st_mtime_ns) for f, s in stats.items()])


def portable_name(source: str) -> str:
    """A name as it is; a local path as its last part and a hash of what it holds."""
    prefix = "spacy:" if source.startswith("spacy:") else ""
    path = Path(source.removeprefix(prefix))
    if source in ("glove", "stanza") or not path.exists():
        return source
    return f"{prefix}{path.resolve().name}@{content_hash(path)[:8]}"


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide its bars, and its report on the pretraining heads that we leave out."""
    verbosity = transformers_logging.get_verbosity()
    had_bars = transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if had_bars:
            transformers_logging.enable_progress_bar()


def _from_hub(auto_class: Any, name: str, **options: Any) -> Any:
    try:
        with quiet_transformers():
            return auto_class.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise AbsahubError(
            f"Cannot load the encoder {name!r}: {cause}\n"
            f"Give a folder or a Hub id such as {MINILM}, and check that the Hub can be reached."
        ) from error


def load_encoder_config(name: str) -> Any:
    return _from_hub(AutoConfig, name)


def load_tokenizer(name: str) -> Any:
    return _from_hub(AutoTokenizer, name)


def load_encoder(name: str) -> Any:
    """The pretrained network, with a pooler only if that is pretrained too."""
    encoder, info = _from_hub(AutoModel, name, dtype=torch.float32, output_loading_info=True)
    if missing := sorted(key for key in info["missing_keys"] if not key.startswith("pooler.")):
        raise AbsahubError(f"The encoder {name!r} lacks weights, such as {missing[0]}.")
    if info["missing_keys"]:
        encoder.pooler = None
    return encoder


@cache
def load_spacy(name: str) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise AbsahubError("spaCy is not installed. Run `pip install spacy`.") from error
    try:
        return spacy.load(name, exclude=["ner"])
    except OSError as error:
        raise AbsahubError(
            f"The spaCy pipeline {name!r} is not installed. Run `python -m spacy download {name}`."
        ) from error
