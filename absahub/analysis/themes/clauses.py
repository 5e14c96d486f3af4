"""The theme reader's vectors of clauses and of themes, which are kept for the next run."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from absahub.analysis.themes.files import Themes
from absahub.console import progress_bar
from absahub.store.files import fingerprint
from absahub.text.clauses import theme_wording

_CHUNK = 512  # texts that are sorted by length together
_WATCHED_CHUNK = 64

OnProgress = Callable[[int, int], object] | None


class Clauses(NamedTuple):
    """Those of one text."""

    spans: np.ndarray  # (clauses, 2)
    vectors: np.ndarray  # (clauses, width), as int8, since only their direction counts


class Reader(Protocol):
    name: str

    def clauses(self, texts: Sequence[str], /) -> list[Clauses]: ...

    def weights(self, wordings: Sequence[str], /) -> np.ndarray:
        """(themes, 3, width + 1), as `ThemeReader.theme_weights` gives them."""


def in_eight_bits(vectors: np.ndarray) -> np.ndarray:
    return np.rint(127 * vectors / np.abs(vectors).max(1, keepdims=True)).astype(np.int8)


class ReaderCache:
    """Each text and each theme is encoded once, and kept by the hash of its words."""

    def __init__(
        self, reader: Reader, stored: Path | None = None, on_progress: OnProgress = None
    ) -> None:
        self._reader, self._on_progress = reader, on_progress
        self._clauses: dict[str, Clauses] = {}
        self._weights: dict[str, np.ndarray] = {}
        self._used: set[str] = set()
        if stored:
            with np.load(stored) as file:
                ends = file["counts"].cumsum()[:-1]
                parts = (np.split(file[name], ends) for name in ("spans", "vectors"))
                self._clauses = dict(zip(file["texts"], map(Clauses, *parts), strict=True))
                self._weights = dict(zip(file["themes"], file["weights"], strict=True))

    def _keys(self, texts: Sequence[str]) -> list[str]:
        keys = [fingerprint([self._reader.name, text]) for text in texts]
        self._used.update(keys)
        return keys

    def clauses(self, texts: Sequence[str]) -> list[Clauses]:
        keys = self._keys(texts)
        new = list(
            {k: t for k, t in zip(keys, texts, strict=True) if k not in self._clauses}.items()
        )
        step = _WATCHED_CHUNK if self._on_progress else _CHUNK
        with progress_bar(show=len(new) > _CHUNK) as bar:
            for first in bar.track(range(0, len(new), step), description="Themes"):
                own_keys, own_texts = zip(*new[first : first + step], strict=True)
                self._clauses |= zip(own_keys, self._reader.clauses(own_texts), strict=True)
                if self._on_progress:
                    self._on_progress(first + len(own_keys), len(new))
        return [self._clauses[key] for key in keys]

    def weights(self, themes: Themes) -> np.ndarray:
        wordings = [theme_wording(name, examples) for name, examples in themes.items()]
        keys = self._keys(wordings)
        if new := {k: w for k, w in zip(keys, wordings, strict=True) if k not in self._weights}:
            self._weights |= zip(new, self._reader.weights(list(new.values())), strict=True)
        return np.array([self._weights[key] for key in keys])

    def save(self, file: Path) -> None:
        """Only what was asked for, so nothing is left of a removed review."""
        texts, themes = (sorted(self._used & own.keys()) for own in (self._clauses, self._weights))
        if texts:
            spans, vectors = zip(*(self._clauses[key] for key in texts), strict=True)
            np.savez(
                file,
                texts=np.array(texts),
                counts=np.array(list(map(len, spans))),
                spans=np.concatenate(spans),
                vectors=np.concatenate(vectors),
                themes=np.array(themes, str),
                weights=np.array([self._weights[key] for key in themes]),
            )
