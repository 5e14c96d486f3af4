"""Scoring taggers."""

from collections.abc import Sequence
from typing import Any

from absahub.metrics import spans
from absahub.records import Sentence
from absahub.tasks import Scored, TaskSpec


def _score(sentences: Sequence[Sentence], decoded: Sequence[list], config: Any) -> Scored:
    references = [sentence["aspects"] for sentence in sentences]
    predictions = [
        [{key: aspect[key] for key in ("start", "end", "label")} for aspect in aspects]
        for aspects in decoded
    ]
    counts = spans.match_counts(references, predictions, labelled=True)
    return Scored(
        spans.summary(references, predictions),
        predictions,
        f1_counts=[(matched, predicted, matched, gold) for matched, predicted, gold in counts],
    )


TASK = TaskSpec("span_f1", _score)
