"""The metrics of structured sentiment as a module for the `evaluate` library. It works offline."""

import json
from collections.abc import Iterable
from typing import Any

import datasets
import evaluate

from absahub.errors import AbsahubError
from absahub.metrics.structured import score_sentences


class StructuredSentiment(evaluate.Metric):
    """SemEval-2022's SF1 and its companions, and triplet and quad F1 where the gold has them."""

    def _info(self) -> evaluate.MetricInfo:
        # As nested features, `evaluate` would refuse a null polarity and a pipeline's extra keys.
        as_json = datasets.Value("string")
        return evaluate.MetricInfo(
            description=self.__doc__,
            citation="",
            inputs_description=(
                "predictions: a list of opinions for each sentence. references: the sentences, "
                "with text and opinions. encoding, tokens: as for absahub.score."
            ),
            features=datasets.Features({"predictions": as_json, "references": as_json}),
        )

    def add_batch(self, *, predictions: Iterable[Any], references: Iterable[Any]) -> None:
        """Keep these sentences for `compute`."""
        super().add_batch(
            predictions=[json.dumps(opinions) for opinions in predictions],
            references=[json.dumps(sentence) for sentence in references],
        )

    def add(self, *, prediction: Any, reference: Any) -> None:
        """Keep one sentence for `compute`."""
        self.add_batch(predictions=[prediction], references=[reference])

    def _compute(
        self, predictions: list[str], references: list[str], **options: Any
    ) -> dict[str, float]:
        gold = [json.loads(sentence) for sentence in references]
        if not all(isinstance(sentence, dict) for sentence in gold):
            raise AbsahubError('Each reference must be a dict with "text" and "opinions".')
        pairs = zip(gold, map(json.loads, predictions), strict=True)
        predicted = [s | {"opinions": opinions, "quoted": None} for s, opinions in pairs]
        return score_sentences(gold, predicted, **options)
