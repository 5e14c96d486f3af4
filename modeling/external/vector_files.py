"""GloVe and word2vec text files, converted once to a table that loads at once."""

import gzip
import io
import json
import logging
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, cast

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from absahub.errors import AbsahubError
from absahub.modeling.external.pretrained import content_hash
from absahub.store.files import atomic_path, cache_dir, write_text

logger = logging.getLogger(__name__)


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
