"""Intervals for shares and means."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

_Z = stats.norm.ppf(0.975)


def wilson_interval(count: ArrayLike, total: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    low, high = proportion_confint(count, total, method="wilson")
    return np.round(low, 14), np.round(high, 14)  # so that none of any number starts at exactly 0


def net_interval(
    sizes: np.ndarray, sums: np.ndarray, sample: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The 95% interval of each sample's mean sign, where the signs come in dependent clusters.

    A cluster has a size, a sum of signs and the number of its `sample`. Two imagined clusters of
    average size, one all +1 and one all -1, keep the interval wide where a few clusters agree.
    """
    average = np.bincount(sample, sizes) / np.bincount(sample)
    total = np.bincount(sample, sizes) + 2 * average
    mean = np.bincount(sample, sums) / total
    squares = np.bincount(sample, (sums - mean[sample] * sizes) ** 2)
    margin = _Z * np.sqrt(squares + 2 * average**2 * (1 + mean**2)) / total
    return np.maximum(mean - margin, -1), np.minimum(mean + margin, 1)
