"""Scoring aspect classifiers."""

from collections.abc import Sequence
from typing import Any

from absahub.metrics import classification
from absahub.records import Sentence
from absahub.tasks import Scored, TaskSpec


def _score(sentences: Sequence[Sentence], decoded: Sequence[list], config: Any) -> Scored:
    references = [[aspect["label"] for aspect in sentence["aspects"]] for sentence in sentences]
    predictions = [[aspect["label"] for aspect in aspects] for aspects in decoded]
    confusion = classification.confusion_matrix(
        [label for labels in references for label in labels],
        [label for labels in predictions for label in labels],
        config.num_labels,
    )
    details = classification.breakdown(confusion, config.label_names)
    details["windowed"] = sum("window" in aspect for aspects in decoded for aspect in aspects)
    return Scored(classification.summary(confusion), predictions, details, references)


TASK = TaskSpec("accuracy", _score)
