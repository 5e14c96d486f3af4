"""Texts as vectors of their meaning, which are kept for the next run."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from absahub.store.files import fingerprint


class Encoder(Protocol):
    name: str

    def __call__(self, texts: Sequence[str], /) -> np.ndarray: ...


class TextVectors:
    """Called with texts, it gives their unit vectors. Each is encoded once, and kept by hash."""

    def __init__(self, encoder: Encoder, stored: Path | None = None) -> None:
        self._encoder = encoder
        self._stored: dict[str, np.ndarray] = {}
        self._used: dict[str, np.ndarray] = {}  # by text
        if stored:
            with np.load(stored) as file:
                self._stored = dict(zip(file.get("keys", ()), file["vectors"], strict=False))

    def _key(self, text: str) -> str:
        return fingerprint([self._encoder.name, text])

    def encode(self, texts: Iterable[str]) -> None:
        keys = {text: self._key(text) for text in sorted(set(texts) - self._used.keys())}
        if new := {key: text for text, key in keys.items() if key not in self._stored}:
            self._stored |= zip(new, self._encoder(list(new.values())), strict=True)
        self._used |= {text: self._stored[key] for text, key in keys.items()}

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        self.encode(texts)
        return np.array([self._used[text] for text in texts], np.float32)

    def save(self, file: Path) -> None:
        """Only those that were asked for, so nothing is left of a removed review."""
        if texts := sorted(self._used):
            vectors = np.array([self._used[text] for text in texts])
            np.savez(file, keys=np.array(list(map(self._key, texts))), vectors=vectors)
