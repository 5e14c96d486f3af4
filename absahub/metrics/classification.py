"""Classification metrics, all from confusion matrices of shape (..., gold, predicted)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from absahub.errors import AbsahubError

Array = NDArray[Any]


def confusion_matrix(references: Sequence[int], predictions: Sequence[int], classes: int) -> Array:
    if len(references) != len(predictions):
        raise AbsahubError(f"{len(predictions)} predictions for {len(references)} references.")
    if unknown := {*references, *predictions} - set(range(classes)):
        raise AbsahubError(f"Label {unknown.pop()} is not a class index from 0 to {classes - 1}.")
    cells = np.asarray(references, int) * classes + np.asarray(predictions, int)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def _ratio(part: Array, whole: Array) -> Array:
    return part / np.where(whole == 0, 1, whole)


def _harmonic_mean(a: Array, b: Array) -> Array:
    return _ratio(2 * a * b, a + b)


def _precision_and_recall(confusion: Array) -> tuple[Array, Array]:
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    return _ratio(hits, confusion.sum(-2)), _ratio(hits, confusion.sum(-1))


def _mean_over_gold_classes(values: Array, confusion: Array) -> Array:
    """A class that the gold labels lack would only cap the score, at 2/3 for one of three."""
    present = confusion.sum(-1) > 0
    return _ratio((values * present).sum(-1), present.sum(-1))


def accuracy(confusion: Array) -> Array:
    return _ratio(np.trace(confusion, axis1=-2, axis2=-1), confusion.sum((-2, -1)))


def macro_f1(confusion: Array) -> Array:
    """The mean of each class's F1, over the corpus's own classes."""
    return _mean_over_gold_classes(_harmonic_mean(*_precision_and_recall(confusion)), confusion)


def harmonic_macro_f1(confusion: Array) -> Array:
    """The benchmark paper's formula: the harmonic mean of macro-precision and macro-recall."""
    means = (_mean_over_gold_classes(part, confusion) for part in _precision_and_recall(confusion))
    return _harmonic_mean(*means)


def summary(confusion: Array) -> dict[str, float]:
    return {f.__name__: float(f(confusion)) for f in (accuracy, macro_f1, harmonic_macro_f1)}


def breakdown(confusion: Array, labels: Sequence[str]) -> dict[str, Any]:
    precision, recall = _precision_and_recall(confusion)
    f1 = _harmonic_mean(precision, recall)
    per_class = {
        label: {
            "precision": float(precision[k]),
            "recall": float(recall[k]),
            "f1": float(f1[k]),
            "support": int(confusion[k].sum()),
        }
        for k, label in enumerate(labels)
    }
    return {"per_class": per_class, "confusion_matrix": confusion.tolist()}
