"""Resampling of test sentences. The aspects of a sentence are alike, so they stay together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from absahub.errors import AbsahubError
from absahub.metrics.classification import Array, accuracy, macro_f1
from absahub.ranking.measures import TASK_SCORES
from absahub.records import Task
from absahub.results import RunResult

_WEIGHTS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class Counts:
    """What each test sentence adds to one run's metrics."""

    task: Task
    by_sentence: Array  # (sentences, gold, predicted) for the aspect task, or else (sentences, 4)

    def metrics(self, totals: Array) -> dict[str, Array]:
        """The metrics of sums of `by_sentence`, which may have leading axes."""
        if self.task == "aspect":
            return {"macro_f1": macro_f1(totals), "accuracy": accuracy(totals)}
        precision = totals[..., 0] / np.maximum(totals[..., 1], 1)
        recall = totals[..., 2] / np.maximum(totals[..., 3], 1)
        both = precision + recall
        return {TASK_SCORES[self.task][0]: 2 * precision * recall / np.where(both == 0, 1, both)}

    def observed(self) -> dict[str, float]:
        return {name: float(v) for name, v in self.metrics(self.by_sentence.sum(0)).items()}


def counts_of_labels(
    sentences: Sequence[int], gold: Sequence[int], predicted: Sequence[int], classes: int
) -> Counts:
    """Each argument has an item for every aspect; `sentences` says which sentence it is in."""
    confusion = np.zeros((max(sentences) + 1, classes, classes))
    np.add.at(confusion, (sentences, gold, predicted), 1)
    return Counts("aspect", confusion)


def counts_of_run(run: RunResult, place: str) -> Counts | None:
    """None for a run that stored too little to be resampled."""
    if run.task != "aspect":
        return Counts(run.task, np.array(run.f1_counts, float)) if run.f1_counts else None
    if not run.references or not any(run.references):
        return None
    gold = [label for labels in run.references for label in labels]
    predicted = [label for labels in run.predictions for label in labels]
    sizes = [len(labels) for labels in run.references]
    if sizes != [len(labels) for labels in run.predictions] or not all(
        isinstance(label, int) and 0 <= label < len(run.labels) for label in gold + predicted
    ):
        raise AbsahubError(
            f"{place} is damaged: its predictions do not fit its references and labels. "
            "Restore it, or delete it and run again."
        )
    sentences = [index for index, size in enumerate(sizes) for _ in range(size)]
    return counts_of_labels(sentences, gold, predicted, len(run.labels))


def resample(groups: Sequence[Sequence[Counts]], resamples: int) -> list[dict[str, Array]]:
    """Each group's mean metrics on `resamples` draws. All runs see the same, repeatable draws."""
    runs = [counts for group in groups for counts in group]
    size = len(runs[0].by_sentence)
    table = np.hstack([counts.by_sentence.reshape(size, -1) for counts in runs])
    generator, step, parts = np.random.default_rng(0), max(1, _WEIGHTS_AT_ONCE // size), []
    for start in range(0, resamples, step):
        rows = min(step, resamples - start)
        drawn = generator.integers(size, size=(rows, size)) + size * np.arange(rows)[:, None]
        parts.append(np.bincount(drawn.ravel(), minlength=rows * size).reshape(rows, size) @ table)
    edges = np.cumsum([counts.by_sentence[0].size for counts in runs])[:-1]
    by_run = (
        counts.metrics(totals.reshape(resamples, *counts.by_sentence.shape[1:]))
        for counts, totals in zip(runs, np.hsplit(np.vstack(parts), edges), strict=True)
    )
    by_group = ([next(by_run) for _ in group] for group in groups)
    return [{name: np.mean([m[name] for m in ms], 0) for name in ms[0]} for ms in by_group]


def interval(draws: Array, alpha: float) -> tuple[float, float]:
    low, high = np.quantile(draws, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)


def two_sided_p(differences: Array) -> float:
    """Twice the share of draws on the far side of zero, with one added so that it is never 0."""
    rounded = np.round(differences, 12)
    tail = min((rounded <= 0).sum(), (rounded >= 0).sum())
    return min(1.0, float(2 * (tail + 1) / (len(rounded) + 1)))
