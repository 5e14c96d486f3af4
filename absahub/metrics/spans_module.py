"""The span metrics as a module for the `evaluate` library. It works offline."""

from typing import Any

import datasets
import evaluate

from absahub.errors import AbsahubError
from absahub.metrics import spans


class AspectExtraction(evaluate.Metric):
    """Precision, recall and F1 of exactly matching aspects, with their polarity and without."""

    def _info(self) -> evaluate.MetricInfo:
        offset = datasets.Value("int64")
        aspects = datasets.List({"start": offset, "end": offset, "label": datasets.Value("string")})
        return evaluate.MetricInfo(
            description=self.__doc__,
            citation="",
            inputs_description="predictions, references: for each text, its {start, end, label}.",
            features=datasets.Features({"predictions": aspects, "references": aspects}),
        )

    def _compute(self, predictions: list[Any], references: list[Any]) -> dict[str, float]:
        if not references:
            raise AbsahubError("There is nothing to score. Give predictions and references.")
        return spans.summary(references, predictions)
