"""A frozen encoder's states on disk, so that all runs on a corpus compute them just once."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from absahub.errors import AbsahubError
from absahub.storage import cache_dir, fingerprint


def weights_hash(weights: Iterable[Tensor]) -> str:
    digest = hashlib.sha256()
    for weight in weights:
        digest.update(weight.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()


@contextmanager
def _opened(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(file, timeout=600)) as cache:
            cache.execute("CREATE TABLE IF NOT EXISTS states (key TEXT PRIMARY KEY, floats BLOB)")
            yield cache
    except sqlite3.Error as error:
        raise AbsahubError(
            f"Cannot use the cache {file}: {error}. Delete it, or set ABSAHUB_CACHE to a folder "
            "with room."
        ) from error


def cached_states(
    encoder: str,
    layers: Sequence[int],
    windows: Sequence[Tensor],
    compute: Callable[[list[Tensor]], list[Tensor]],
) -> list[Tensor]:
    """The states (pieces, layers, width) of each window of ids. `encoder` names the weights."""
    keys = [[fingerprint([layer, window.tolist()]) for layer in layers] for window in windows]
    with _opened(cache_dir("states") / f"v1-{encoder}.sqlite") as cache:

        def read(index: int) -> Tensor | None:
            query = "SELECT floats FROM states WHERE key=?"
            rows = [cache.execute(query, [key]).fetchone() for key in keys[index]]
            if not all(rows):
                return None
            shape = len(windows[index]), -1
            arrays = [np.frombuffer(row[0], np.float32).reshape(shape) for row in rows]
            return torch.from_numpy(np.stack(arrays, 1))

        found = {i: states for i in range(len(windows)) if (states := read(i)) is not None}
        if missing := [index for index in range(len(windows)) if index not in found]:
            computed = compute([windows[index] for index in missing])
            found |= {i: s.float().cpu() for i, s in zip(missing, computed, strict=True)}
            rows = [
                (key, states.numpy().tobytes())
                for index in missing
                for key, states in zip(keys[index], found[index].unbind(1), strict=True)
            ]
            with cache:
                cache.executemany("INSERT OR IGNORE INTO states VALUES (?, ?)", rows)
    return [found[index] for index in range(len(windows))]
