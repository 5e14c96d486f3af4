"""Word vectors as a table with a tokenizer. A word's vector is the mean of its tokens' rows."""

import gzip
import io
import json
import logging
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np
import torch
from filelock import FileLock
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer, models, normalizers
from torch import Tensor, nn
from transformers import PreTrainedTokenizerFast

from absahub.errors import AbsahubError
from absahub.modeling.external.pretrained import (
    content_hash,
    load_encoder,
    load_spacy,
    load_tokenizer,
    portable_name,
)
from absahub.store.files import atomic_path, cache_dir, write_text

FREQUENT_WORDS = 100_000
_GLOVE = {
    "glove": ("glove.840B.300d.zip", None),
    "glove-100": ("glove.6B.zip", "glove.6B.100d.txt"),
}
_FILE_ENDINGS = (".txt", ".vec", ".zip", ".gz", ".bin")
_UNKNOWN = "[UNK]"
_MAX_SIZE = 300
_MEAN_LENGTH = 6.0  # about that of GloVe's vectors, for which the methods were designed
logger = logging.getLogger(__name__)


class Vectors(NamedTuple):
    tokenizer: Any
    table: Tensor


class _WordTable(NamedTuple):
    rows: dict[str, int]  # of each lower-case word, the most frequent first
    table: NDArray


class WordEmbedding(nn.Module):
    """(B, T, tokens) ids, padded with -1 -> (B, T, size)"""

    def __init__(self, rows: int, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(rows, size))

    def forward(self, ids: Tensor) -> Tensor:
        real = ids >= 0
        counts = real.sum(-1).flatten()
        means = nn.functional.embedding_bag(ids[real], self.weight, counts.cumsum(0) - counts)
        return means.unflatten(0, ids.shape[:-1])


def tokenize_words(tokenizer: Any, words: Iterable[str], gap: str = " ") -> dict[str, list[int]]:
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


def read_vector_file(path: Path, member: str | None = None) -> tuple[list[str], NDArray]:
    """The words in the file's order, and their vectors. `member` names one file of a zip."""
    stem = cache_dir("vectors") / f"v1-{content_hash(path)}-{Path(member or 'all').name}"
    words_file, table_file = Path(f"{stem}.json"), Path(f"{stem}.float32")
    with FileLock(f"{stem}.lock"):
        if not (words_file.exists() and table_file.exists()):
            logger.info(f"Converting {path.name}. This happens once.")
            words = []
            try:
                with atomic_path(table_file) as scratch, scratch.open("wb") as table:
                    for word, vector in _entries(path, member):
                        words.append(word)
                        table.write(vector.tobytes())
                    if not words:
                        raise AbsahubError(f"{path} holds no word vectors.")
            except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError) as error:
                raise AbsahubError(f"{path} is damaged ({error}). Fetch it again.") from error
            write_text(words_file, json.dumps(words))
    words = json.loads(words_file.read_bytes())
    return words, np.memmap(table_file, np.float32, mode="r").reshape(len(words), -1)


def _open(path: Path, member: str | None, stack: ExitStack) -> IO[bytes]:
    if path.suffix.lower() == ".gz":
        return cast(IO[bytes], gzip.open(path))
    if path.suffix.lower() != ".zip":
        return path.open("rb")
    archive = stack.enter_context(zipfile.ZipFile(path))
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if member is None and len(names) != 1:
        raise AbsahubError(f"{path} holds {', '.join(names)}. Unzip the one that you want.")
    return archive.open(member or names[0])


def _entries(path: Path, member: str | None) -> Iterator[tuple[str, NDArray]]:
    size, promised, count = 0, None, 0
    with ExitStack() as stack:
        raw = stack.enter_context(_open(path, member, stack))
        for number, line in enumerate(io.TextIOWrapper(raw, "utf-8-sig", "replace", "\n"), 1):
            line = line.rstrip(" \t\r\n").replace("\t", " ")
            if not line:
                continue
            if not size:
                cells = line.split(" ")
                if len(cells) == 2 and all(cell.isdecimal() for cell in cells):  # word2vec's header
                    promised, size = map(int, cells)
                    continue
                size = len(cells) - 1
            word, *values = line.rsplit(" ", size)  # some of GloVe's words contain spaces
            try:
                vector = np.array(values, np.float32)
            except ValueError:
                vector = np.empty(0, np.float32)
            if not size or len(vector) != size or not np.isfinite(vector).all():
                raise AbsahubError(
                    f"{path}, line {number}: expected a word and {size or 'some'} numbers. "
                    "Give a GloVe or word2vec file in text form."
                )
            count += 1
            yield word, vector
    if promised is not None and count != promised:
        raise AbsahubError(f"{path} promises {promised} vectors but has {count}. Fetch it again.")
