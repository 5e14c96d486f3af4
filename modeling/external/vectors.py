"""Word vectors as a table with a tokenizer. A word's vector is the mean of its pieces' rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, normalizers
from torch import Tensor, nn
from transformers import PreTrainedTokenizerFast

from absahub.errors import AbsahubError
from absahub.modeling.external.pretrained import (
    load_encoder,
    load_spacy,
    load_tokenizer,
    portable_name,
)
from absahub.modeling.external.vector_files import read_vector_file

FREQUENT_WORDS = 100_000
_GLOVE = {
    "glove": ("glove.840B.300d.zip", None),
    "glove-100": ("glove.6B.zip", "glove.6B.100d.txt"),
}
_FILE_ENDINGS = (".txt", ".vec", ".zip", ".gz", ".bin")
_UNKNOWN = "[UNK]"
_MAX_SIZE = 300
_MEAN_LENGTH = 6.0  # about that of GloVe's vectors, for which the methods were designed


class Vectors(NamedTuple):
    tokenizer: Any
    table: Tensor


class _WordTable(NamedTuple):
    rows: dict[str, int]  # of each lower-case word, the most frequent first
    table: NDArray


class WordEmbedding(nn.Module):
    """(B, T, pieces) ids, padded with -1 -> (B, T, size)"""

    def __init__(self, rows: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(rows, size))

    def forward(self, ids: Tensor) -> Tensor:
        real = ids >= 0
        counts = real.sum(-1).flatten()
        means = nn.functional.embedding_bag(ids[real], self.weight, counts.cumsum(0) - counts)
        return means.unflatten(0, ids.shape[:-1])


def word_pieces(tokenizer: Any, words: Iterable[str], gap: str = " ") -> dict[str, list[int]]:
    """The table's rows for each distinct word."""
    distinct = list(set(words))
    if not distinct:
        return {}
    spaced = [gap + word for word in distinct]  # byte-level tokenizers mark a word's start thus
    encoded = tokenizer(spaced, add_special_tokens=False, return_attention_mask=False)["input_ids"]
    return {w: ids or [tokenizer.unk_token_id] for w, ids in zip(distinct, encoded, strict=True)}


def load_vectors(source: str, training_words: Iterable[str]) -> Vectors:
    """`source` is `glove`, `spacy:PIPELINE`, a vector file, or an encoder's Hub id or folder."""
    loaded = _load_once(source, portable_name(source))
    return loaded if isinstance(loaded, Vectors) else _keep(loaded, training_words)


@lru_cache(maxsize=1)  # a sweep gives every run the same vectors
def _load_once(source: str, content: str) -> Vectors | _WordTable:
    """`content` changes when a local file does."""
    if source.startswith("spacy:"):
        return _spacy_table(source.removeprefix("spacy:"))
    if source in _GLOVE:
        words, table = read_vector_file(_download_glove(source), _GLOVE[source][1])
    elif Path(source).is_file():
        words, table = read_vector_file(Path(source))
    elif source.lower().endswith(_FILE_ENDINGS):
        raise AbsahubError(f"The vector file {source} does not exist. Check the path.")
    else:
        return _from_encoder(source)
    return _in_lower_case(zip(words, range(len(words)), strict=True), table)


def _download_glove(source: str) -> Path:
    try:
        return Path(hf_hub_download("stanfordnlp/glove", _GLOVE[source][0]))
    except OSError as error:
        raise AbsahubError(
            f"Cannot download {_GLOVE[source][0]} from the Hub repository stanfordnlp/glove. "
            "Check that the Hub can be reached, or give a copy of the file as --vectors PATH."
        ) from error


def _from_encoder(name: str) -> Vectors:
    """The encoder's input table: centred, cut to its principal components, and rescaled."""
    with torch.random.fork_rng(devices=[]):  # else a run would differ once this is cached
        table = load_encoder(name).get_input_embeddings().weight.detach().double()
    table = table - table.mean(0)
    if table.shape[1] > _MAX_SIZE:
        axes = torch.linalg.eigh(table.T @ table).eigenvectors[:, -_MAX_SIZE:].flip(1)
        table = table @ (axes * axes.sum(0).sign())  # an axis's sign is otherwise arbitrary
    return Vectors(load_tokenizer(name), (table * _MEAN_LENGTH / table.norm(dim=1).mean()).float())


def _spacy_table(name: str) -> _WordTable:
    vocab = load_spacy(name).vocab
    if not vocab.vectors.key2row:
        raise AbsahubError(f"The spaCy pipeline {name!r} has no word vectors. Try en_core_web_lg.")
    rows = sorted(vocab.vectors.key2row.items(), key=lambda entry: entry[1])
    entries = ((vocab.strings[key], row) for key, row in rows)
    return _in_lower_case(entries, np.asarray(vocab.vectors.data))


def _in_lower_case(entries: Iterable[tuple[str, int]], table: NDArray) -> _WordTable:
    rows: dict[str, int] = {}
    for word, row in entries:
        if word == word.lower() or word.lower() not in rows:
            rows[word.lower()] = row
    return _WordTable(rows, table)


def _keep(whole: _WordTable, training_words: Iterable[str]) -> Vectors:
    """The table's most frequent words, and the training words."""
    rows, table = whole
    counts = Counter(word.lower() for word in training_words)
    known = [word for rank, word in enumerate(rows) if rank < FREQUENT_WORDS or word in counts]
    vectors = torch.from_numpy(np.array(table[[rows[word] for word in known]]))
    # Recurring words without a vector get a random one. The rest stay unknown, and so training
    # meets the unknown word too.
    new = sorted(word for word, count in counts.items() if count > 1 and word not in rows)
    random = torch.randn(len(new), table.shape[1]) * vectors.std()
    unknown = torch.zeros(1, table.shape[1])
    return Vectors(word_tokenizer([*known, *new]), torch.cat([unknown, vectors, random]))


def word_tokenizer(words: Sequence[str]) -> Any:
    """Gives a lower-case word its index plus one, and any other word 0."""
    vocabulary = {word: index for index, word in enumerate([_UNKNOWN, *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token=_UNKNOWN))
    tokenizer.normalizer = normalizers.Sequence([normalizers.Strip(), normalizers.Lowercase()])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token=_UNKNOWN)
