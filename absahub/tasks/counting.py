"""What each test sentence adds to a run's metrics, which is what a bootstrap resamples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from absahub.errors import AbsahubError
from absahub.metrics.classification import Array, accuracy, macro_f1

if TYPE_CHECKING:
    from absahub.store.results import RunResult


class Counting(Protocol):
    def of_run(self, run: "RunResult") -> Array | None:
        """The counts by sentence, or None if the run stored too little."""

    def metrics(self, totals: Array) -> dict[str, Array]:
        """The metrics of sums of those counts, which may have leading axes."""


@dataclass(frozen=True)
class LabelCounting:
    """A confusion matrix for each sentence. Such runs can also be compared label by label."""

    def of_run(self, run: "RunResult") -> Array | None:
        if not run.references or not any(run.references):
            return None
        gold = [label for labels in run.references for label in labels]
        predicted = [label for labels in run.predictions for label in labels]
        sizes = [len(labels) for labels in run.references]
        if sizes != [len(labels) for labels in run.predictions] or not all(
            isinstance(label, int) and 0 <= label < len(run.labels) for label in gold + predicted
        ):
            raise AbsahubError("its predictions do not fit its references and labels")
        sentences = [index for index, size in enumerate(sizes) for _ in range(size)]
        return self.of_labels(sentences, gold, predicted, len(run.labels))

    def of_labels(
        self, sentences: Sequence[int], gold: Sequence[int], predicted: Sequence[int], classes: int
    ) -> Array:
        """Each list has an item for every aspect; `sentences` says which sentence it is in."""
        confusion = np.zeros((max(sentences) + 1, classes, classes))
        np.add.at(confusion, (sentences, gold, predicted), 1)
        return confusion

    def metrics(self, totals: Array) -> dict[str, Array]:
        return {"macro_f1": macro_f1(totals), "accuracy": accuracy(totals)}


@dataclass(frozen=True)
class F1Counting:
    """The `f1_counts` of a result: precision credit, predicted, recall credit and gold."""

    metric: str

    def of_run(self, run: "RunResult") -> Array | None:
        return np.array(run.f1_counts, float) if run.f1_counts else None

    def metrics(self, totals: Array) -> dict[str, Array]:
        precision = totals[..., 0] / np.maximum(totals[..., 1], 1)
        recall = totals[..., 2] / np.maximum(totals[..., 3], 1)
        both = precision + recall
        return {self.metric: 2 * precision * recall / np.where(both == 0, 1, both)}
