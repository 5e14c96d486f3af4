"""The classification metrics as a module for the `evaluate` library. It works offline."""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate

from absahub.errors import AbsahubError
from absahub.metrics import classification


class AspectSentiment(evaluate.Metric):
    """Accuracy, macro-F1, its harmonic variant, each class's figures and the confusion matrix."""

    def _info(self) -> evaluate.MetricInfo:
        number = datasets.Value("float64")  # an integer feature would silently make 1.7 into 1
        return evaluate.MetricInfo(
            description=self.__doc__,
            citation="",
            inputs_description="predictions, references: class indices. labels: class names.",
            features=datasets.Features({"predictions": number, "references": number}),
        )

    def _compute(
        self, predictions: list[Any], references: list[Any], labels: Sequence[str] | None = None
    ) -> dict[str, Any]:
        if not references:
            raise AbsahubError("There is nothing to score. Give predictions and references.")
        labels = labels or [str(index) for index in range(int(max(predictions + references)) + 1)]
        confusion = classification.confusion_matrix(references, predictions, len(labels))
        return classification.summary(confusion) | classification.breakdown(confusion, labels)
