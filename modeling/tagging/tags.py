"""Spans of words as outside, begin and inside tags, and back."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

OUTSIDE, BEGIN, INSIDE = TAGS = range(3)
IGNORED = -100


def to_tags(
    spans: Iterable[tuple[range, int]], length: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each word's tag and label. Tags cannot overlap, so of spans that do, the longest is kept."""
    tags, labels = np.full(length, OUTSIDE), np.full(length, IGNORED)
    for span, label in sorted(spans, key=lambda item: (-len(item[0]), item[0].start)):
        if span and (tags[span] == OUTSIDE).all():
            tags[span], labels[span] = INSIDE, label
            tags[span.start] = BEGIN
    return tags, labels


def best_spans(scores: Sequence[Sequence[float]]) -> list[range]:
    """The spans of the highest-scoring tags in which "inside" never follows "outside" (Viterbi)."""
    totals, came_from = [0.0, -np.inf, -np.inf], []
    for word in scores:
        before_any = max(TAGS, key=totals.__getitem__)
        before_inside = max(BEGIN, INSIDE, key=totals.__getitem__)
        came_from.append((before_any, before_any, before_inside))
        totals = [totals[came_from[-1][tag]] + word[tag] for tag in TAGS]

    spans, tag, end = [], max(TAGS, key=totals.__getitem__), len(scores)
    for index in reversed(range(len(scores))):
        if tag == BEGIN:
            spans.append(range(index, end))
        if tag != INSIDE:
            end = index
        tag = came_from[index][tag]
    return spans[::-1]
