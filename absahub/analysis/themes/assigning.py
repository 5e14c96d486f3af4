"""The theme of each opinion: the one whose examples are nearest in meaning."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from absahub.analysis.themes.phrases import Topic, strip_judgement
from absahub.analysis.themes.space import TopicSpace

Themes = Mapping[str, Sequence[str]]  # each one's examples

OTHER = "other"
ANY = "any"  # in tables, the theme of a review's complaints taken together
SIMILARITY_THRESHOLD = 0.25
_CHUNK = 8192


class Assignment(NamedTuple):
    theme: str
    similarity: float


_UNTHEMED = Assignment(OTHER, 0.0)


def assign(topics: Sequence[Topic], themes: Themes, space: TopicSpace) -> list[Assignment]:
    """It depends on the opinion and the examples alone, so renaming a theme moves nothing."""
    distinct = [item for item in dict.fromkeys(topics) if item.subject] if themes else []
    if not distinct:
        return [_UNTHEMED] * len(topics)
    space.encode(phrase for item in distinct for phrase in item)
    examples = [space.of_phrases([strip_judgement(e) or e for e in own]) for own in themes.values()]
    names, theme_of = list(themes), {}
    for first in range(0, len(distinct), _CHUNK):
        chunk = distinct[first : first + _CHUNK]
        vectors = space.of_opinions(chunk)
        similarity = np.column_stack([_similarity(vectors, own) for own in examples])
        for item, best, value in zip(chunk, similarity.argmax(1), similarity.max(1), strict=True):
            if value >= SIMILARITY_THRESHOLD:
                theme_of[item] = Assignment(names[best], value)
    return [theme_of.get(item, _UNTHEMED) for item in topics]


def _similarity(vectors: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Half to the nearest example, and half to what the examples have in common."""
    centroid = normalize(examples.sum(0, keepdims=True))[0]
    return ((vectors @ examples.T).max(1) + vectors @ centroid) / 2
