"""A share that a model counted, with the model's mistakes allowed for.

This is prediction-powered inference (Angelopoulos et al. 2023) on cross-fitted scores (Zrnic and
Candès 2024): the model's mean score, corrected by its mean error on a random, checked sample. The
scores count only as far as they predict the labels, as in PPI++ (Angelopoulos, Duchi and Zrnic).
"""

from typing import NamedTuple

import numpy as np

_ENOUGH = 100  # checked items, from which on the model's usual error counts for nothing
_SHRINKAGE = 0.5  # draws the slope towards 1 where the sample says little about it


class Corrected(NamedTuple):
    """The mean of any part's `weights` is that part's share.

    `error` is the variance that the model adds to a share s, over s(1 - s). So a share of n items
    is as sure as that of 1 / (1 / n + error) items that were counted without a mistake.
    """

    weights: np.ndarray
    error: float


def correct(
    flags: np.ndarray,
    scores: np.ndarray,
    is_checked: np.ndarray,
    labels: np.ndarray,
    held_out: np.ndarray,
    usual_error: float,
) -> Corrected:
    """`flags` are the model's answers, or the person's where an item `is_checked`.

    `labels` are the person's answers, and `held_out` the scores of a fit that did not see them.
    `usual_error` is the model's on data that nobody has checked.
    """
    size, sample, rest = len(flags), len(labels), ~is_checked
    if not (sample and rest.any()):
        return Corrected(flags, usual_error * bool(rest.any()))
    covariance = np.mean((labels - labels.mean()) * held_out)
    slope = np.clip(
        (covariance + _SHRINKAGE / sample) / (held_out.var() + _SHRINKAGE / sample), 0, 1
    )
    errors = labels - slope * held_out
    found = np.clip(slope * scores[rest].mean() + errors.mean(), 0, 1)
    # One more error is imagined, since a small sample may hold none; half, if the scores hold.
    variance = (np.square(errors - errors.mean()).sum() + 1 - slope / 2) / sample
    variance *= 1 / sample + 1 / rest.sum()
    smoothed = (found * sample + 1) / (sample + 2)
    error = variance / (smoothed * (1 - smoothed))
    # A few checks say less than the model's record elsewhere, so the two are weighed together.
    # Where they differ by over two standard errors, that record does not hold here.
    gap = (found - flags[rest].mean()) ** 2 / (smoothed * (1 - smoothed))
    prior = max(1 - sample / _ENOUGH, 0) / max(usual_error, gap - 4 * error)
    share = (found / error + flags[rest].mean() * prior) / (1 / error + prior)
    error = min(rest.mean() ** 2 / (1 / error + prior), max(1 / sample - 1 / size, 1 / size))
    weights = flags.astype(float)
    weights[rest] = _moved_to(share, flags[rest], scores[rest])
    return Corrected(weights, error)


def _moved_to(share: float, flags: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The least change to the flags that gives this mean. The likeliest misses gain most."""
    if share <= flags.mean():
        return flags * (share / flags.mean() if flags.any() else 0.0)
    room = np.where(flags, 0, scores + 1e-3)
    weights = np.minimum(flags + room * (share - flags.mean()) / room.mean(), 1)
    if (lacking := share - weights.mean()) > 1e-12:  # some were held at 1
        weights += (1 - weights) * lacking / (1 - weights.mean())
    return weights
