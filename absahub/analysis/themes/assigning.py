"""The theme of each opinion: the one whose examples are nearest in meaning."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from absahub.analysis.themes.phrases import Said, topic
from absahub.analysis.themes.space import TopicSpace

Themes = Mapping[str, Sequence[str]]  # each one's examples

OTHER = "other"
LEAST_LIKENESS = 0.25
_CHUNK = 8192


class Assigned(NamedTuple):
    theme: str
    likeness: float


_UNTHEMED = Assigned(OTHER, 0.0)


def assign(said: Sequence[Said], themes: Themes, space: TopicSpace) -> list[Assigned]:
    """It depends on the opinion and the examples alone, so renaming a theme moves nothing."""
    distinct = [item for item in dict.fromkeys(said) if item.subject] if themes else []
    space.learn(phrase for item in distinct for phrase in item)
    examples = [space.of_phrases([topic(e) or e for e in own]) for own in themes.values()]
    names, theme_of = list(themes), {}
    for first in range(0, len(distinct), _CHUNK):
        chunk = distinct[first : first + _CHUNK]
        vectors = space.of_opinions(chunk)
        likeness = np.column_stack([_likeness(vectors, own) for own in examples])
        for item, best, most in zip(chunk, likeness.argmax(1), likeness.max(1), strict=True):
            theme_of[item] = Assigned(names[best], most) if most >= LEAST_LIKENESS else _UNTHEMED
    return [theme_of.get(item, _UNTHEMED) for item in said]


def _likeness(vectors: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Half to the nearest example, and half to what the examples have in common."""
    centre = normalize(examples.sum(0, keepdims=True))[0]
    return ((vectors @ examples.T).max(1) + vectors @ centre) / 2
