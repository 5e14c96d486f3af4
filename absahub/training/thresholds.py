"""Choosing a model's threshold on validation data."""

from collections.abc import Sequence
from typing import Any

from accelerate import Accelerator

from absahub.inference.processes import predict_once_each
from absahub.modeling.base import AbsaModel
from absahub.modeling.batching import Example
from absahub.records import Sentence
from absahub.tasks import Task


def choose_threshold(
    accelerator: Accelerator,
    model: AbsaModel,
    task: Task,
    metric: str,
    sentences: Sequence[Sentence],
    examples: Sequence[Example],
) -> dict[str, float]:
    """Give the model the first of its `thresholds` that scores best, and return those scores."""

    def decode_at_each(output: Any, batch: Sequence[Example]) -> list[Any]:
        decoded = []
        for threshold in model.thresholds:
            model.set_threshold(threshold)
            decoded.append(model.processor.decode(output, batch))
        return list(zip(*decoded, strict=True))

    by_sentence = predict_once_each(accelerator, model, examples, decode_at_each)
    scores = [
        task.score(sentences, p, model.config).metrics for p in zip(*by_sentence, strict=True)
    ]
    # The trainer reports a metric that does not exist.
    best = max(range(len(scores)), key=lambda index: scores[index].get(metric, 0))
    model.set_threshold(model.thresholds[best])
    return scores[best]
