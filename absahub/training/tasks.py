"""What differs between tasks in training: how predictions are scored, and how they are stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from absahub.metrics import classification
from absahub.records import Sentence, Task


@dataclass
class Scored:
    """The fields of the same names in a `RunResult`."""

    metrics: dict[str, float]
    predictions: list[list[Any]]
    details: dict[str, Any] = field(default_factory=dict)
    references: list[list[int]] | None = None
    f1_counts: list[tuple[float, int, float, int]] | None = None


@dataclass(frozen=True)
class TaskSpec:
    main_metric: str  # chooses the best epoch
    # Takes the gold sentences, what the processor decoded for each, and the model's config.
    score: Callable[[Sequence[Sentence], Sequence[list[Any]], Any], Scored]


def _score_aspects(sentences: Sequence[Sentence], decoded: Sequence[list], config: Any) -> Scored:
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


TASKS: dict[Task, TaskSpec] = {
    "aspect": TaskSpec("accuracy", _score_aspects),
}
