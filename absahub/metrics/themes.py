"""Micro F1 over the pairs of a theme and a polarity that each review has."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from absahub.metrics.spans import MatchCounts, micro_average
from absahub.records import THEME_POLARITIES

Labels = Sequence[Sequence[Mapping[str, Any]]]  # for each review, its {theme, polarity}


def match_counts(
    references: Labels, predictions: Labels, polarities: Collection[str] = THEME_POLARITIES
) -> list[MatchCounts]:
    counts = []
    for review in zip(references, predictions, strict=True):
        gold, predicted = (
            {(one["theme"], one["polarity"]) for one in side if one["polarity"] in polarities}
            for side in review
        )
        counts.append((len(gold & predicted), len(predicted), len(gold)))
    return counts


def summary(references: Labels, predictions: Labels) -> dict[str, float]:
    """`complaint_...` counts only the negative pairs."""
    complaints = match_counts(references, predictions, ["negative"])
    return micro_average("theme", match_counts(references, predictions)) | micro_average(
        "complaint", complaints
    )
