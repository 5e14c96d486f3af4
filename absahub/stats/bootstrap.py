"""Bootstrap resampling, and the tests of a difference that rest on it."""

import math
import statistics
from collections.abc import Collection, Sequence

import numpy as np
from scipy import stats

from absahub.metrics.classification import Array

_WEIGHTS_AT_ONCE = 2_000_000


def mean(values: Collection[float]) -> float:
    """Rounded far below any real difference, so that equal scores tie whatever their order."""
    return round(statistics.fmean(values), 12)


def resampled_sums(table: Array, resamples: int) -> Array:
    """The column sums of each bootstrap sample of the rows. The samples are always the same."""
    size, generator, parts = len(table), np.random.default_rng(0), []
    step = max(1, _WEIGHTS_AT_ONCE // size)
    for start in range(0, resamples, step):
        rows = min(step, resamples - start)
        drawn = generator.integers(size, size=(rows, size)) + size * np.arange(rows)[:, None]
        parts.append(np.bincount(drawn.ravel(), minlength=rows * size).reshape(rows, size) @ table)
    return np.vstack(parts)


def interval(draws: Array, alpha: float) -> tuple[float, float]:
    low, high = np.quantile(draws, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)


def two_sided_p(differences: Array) -> float:
    """Twice the share of draws on the far side of zero, with one added so that it is never 0."""
    rounded = np.round(differences, 12)
    tail = min((rounded <= 0).sum(), (rounded >= 0).sum())
    return min(1.0, float(2 * (tail + 1) / (len(rounded) + 1)))


def across_seeds(
    a: Sequence[float], b: Sequence[float], sentence_variance: float, alpha: float
) -> tuple[tuple[float, float], float]:
    """The interval and p of Welch's t-test over seeds, with the test set's variance added.

    Resampling the seeds as well would be simpler, but a bootstrap of three values understates
    their variance by a third, and takes it as known.
    """
    repeated = [side for side in (a, b) if len(side) > 1]
    # A lone run is taken to vary as much as the other method's runs do.
    lone = 2 - len(repeated)
    parts = [(np.var(s, ddof=1) * (1 / len(s) + lone), len(s) - 1) for s in repeated]
    variance = sentence_variance + sum(part for part, _ in parts)
    gap = round(mean(a) - mean(b), 12)
    if variance < 1e-24:
        return (gap, gap), float(gap == 0)
    doubt = sum(part**2 / freedom for part, freedom in parts)
    distribution = stats.t(variance**2 / doubt if doubt else math.inf, scale=math.sqrt(variance))
    reach = float(distribution.isf(alpha / 2))
    return (gap - reach, gap + reach), float(2 * distribution.sf(abs(gap)))
