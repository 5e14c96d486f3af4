"""Phrases as vectors of their topic."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from sklearn.preprocessing import normalize

from absahub.analysis.themes.phrases import Topic
from absahub.analysis.vectors import TextVectors

CONTEXT_WEIGHT = 3  # against 1 for the subject
_OPPOSITES = [
    ("good", "bad"),
    ("friendly", "unfriendly"),
    ("pleasant", "unpleasant"),
    ("it was excellent", "it was terrible"),
    ("I loved it", "I hated it"),
    ("it worked", "it did not work"),
]


class TopicSpace:
    def __init__(self, vectors: TextVectors) -> None:
        self._raw, self.encode = vectors, vectors.encode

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
