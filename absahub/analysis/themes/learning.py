"""Fitting the reader's classifiers to the reviews that a person has checked.

The fit is a logistic regression on each review's best clause, drawn towards the reader's own
weights, so that a few labels change little and many change much. It is cross-fitted: each checked
review is also scored by a fit that did not see it.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from absahub.analysis.themes.scoring import ClauseTable

FOLDS = 5
# The prior standard deviation of a change, in logits: for one theme, and for all themes at once.
_OWN = {"vector": 1.0, "bias": 0.7, "opinions": 0.2}
_SHARED = {"vector": 0.5, "bias": 0.4, "opinions": 0.5}
_STEPS = 60
_TINY = 1e-6


class Fits(NamedTuple):
    weights: list[np.ndarray]  # of each fold
    held_out: np.ndarray  # (checked reviews, themes, 2), each from the fit that did not see it


def cross_fit(clauses: ClauseTable, labels: np.ndarray, weights: np.ndarray) -> Fits:
    """`labels` is (reviews, themes, 2), with NaN where a review was not checked for a theme."""
    folds = np.arange(len(labels)) % FOLDS
    fits, held_out = [], np.zeros(labels.shape)
    for fold in np.unique(folds):
        seen = np.where((folds == fold)[:, None, None], np.nan, labels)
        fits.append(fit(clauses, seen, weights))
        held_out[folds == fold] = clauses.best(clauses.probabilities(fits[-1]))[0][folds == fold]
    return Fits(fits, held_out)


def _scales(prior: dict[str, float], width: int) -> np.ndarray:
    return np.repeat([prior["vector"], prior["bias"], prior["opinions"]], [width - 3, 1, 2])


def fit(clauses: ClauseTable, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    shape = len(weights) + 1, *weights.shape[1:]  # the last "theme" is the shared change
    own, shared = (_scales(prior, shape[-1]) for prior in (_OWN, _SHARED))
    is_known, has = ~np.isnan(labels), labels == 1
    themes, sides = np.indices(labels.shape)[1:]

    def changed(change: np.ndarray) -> np.ndarray:
        change = change.reshape(shape)
        return weights + own * change[:-1] + shared * change[-1]

    def loss(change: np.ndarray) -> tuple[float, np.ndarray]:
        gates = clauses.gates(changed(change))
        scores, best = clauses.best(gates[..., :1] * gates[..., 1:])
        scores = scores.astype(float).clip(_TINY, 1 - _TINY)
        value = -np.log(np.where(has, scores, 1 - scores))[is_known].sum()
        slope = np.where(has, -1, scores / (1 - scores)) * is_known  # by the log of the score
        by_gate = np.zeros(gates.shape, np.float32)
        for gate in (np.zeros_like(sides), sides + 1):
            np.add.at(by_gate, (best, themes, gate), slope * (1 - gates[best, themes, gate]))
        by_gate[clauses.is_settled, :, 1:] = 0
        gradient = np.tensordot(by_gate, clauses.features, (0, 0))
        gradient = np.concatenate([own * gradient, shared * gradient.sum(0, keepdims=True)])
        return value + change @ change / 2, gradient.ravel() + change

    start = np.zeros(np.prod(shape))
    return changed(
        minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}).x
    )
