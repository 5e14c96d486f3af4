"""Phrases as vectors of their topic. Each is encoded once, and kept for the next run."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol
from zipfile import BadZipFile

import numpy as np
from sklearn.preprocessing import normalize

from absahub.analysis.themes.phrases import Topic

CONTEXT_WEIGHT = 3  # against 1 for the subject
_OPPOSITES = [
    ("good", "bad"),
    ("friendly", "unfriendly"),
    ("pleasant", "unpleasant"),
    ("it was excellent", "it was terrible"),
    ("I loved it", "I hated it"),
    ("it worked", "it did not work"),
]


class Encoder(Protocol):
    name: str

    def __call__(self, phrases: Sequence[str]) -> np.ndarray: ...


class TopicSpace:
    def __init__(self, encoder: Encoder, stored: Path | None = None) -> None:
        self._encoder = encoder
        self._rows: dict[str, int] = {}
        self._vectors = np.empty((0, 0), np.float16)
        if stored:
            with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):  # only a cache
                self._load(stored)

    def _load(self, file: Path) -> None:
        with np.load(file) as stored:
            name, phrases = json.loads(stored["phrases"].tobytes())
            if name == self._encoder.name:
                self._vectors = stored["vectors"]
                self._rows = {phrase: row for row, phrase in enumerate(phrases)}

    def save(self, file: Path) -> None:
        header = json.dumps([self._encoder.name, list(self._rows)]).encode()
        np.savez(file, phrases=np.frombuffer(header, np.uint8), vectors=self._vectors)

    def __len__(self) -> int:
        return len(self._rows)

    def encode(self, phrases: Iterable[str]) -> None:
        if new := sorted(set(phrases) - self._rows.keys()):
            vectors = self._encoder(new).astype(np.float16)
            self._vectors = np.vstack([self._vectors, vectors]) if self._rows else vectors
            self._rows |= {phrase: row for row, phrase in enumerate(new, len(self._rows))}

    def _raw(self, phrases: Sequence[str]) -> np.ndarray:
        self.encode(phrases)
        return self._vectors[[self._rows[phrase] for phrase in phrases]].astype(np.float32)

    @cached_property
    def _sentiment_axis(self) -> np.ndarray:
        """The direction from blame to praise."""
        praise, blame = (self._raw(side) for side in zip(*_OPPOSITES, strict=True))
        return normalize((praise - blame).sum(0, keepdims=True))

    def of_phrases(self, phrases: Sequence[str]) -> np.ndarray:
        vectors = self._raw(phrases)
        return normalize(vectors - vectors @ self._sentiment_axis.T @ self._sentiment_axis)

    def of_opinions(self, topics: Sequence[Topic]) -> np.ndarray:
        subjects, contexts = (self.of_phrases(part) for part in zip(*topics, strict=True))
        return normalize(subjects + CONTEXT_WEIGHT * contexts)
