"""Tests of whether subsets differ from the rest, as if values were shuffled within each stratum."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from scipy import stats

_ENOUGH_EXCEEDANCES = 5


def subset_p(
    values: np.ndarray, strata: np.ndarray, sums: np.ndarray, sizes: np.ndarray, level: float = 1
) -> np.ndarray:
    """The two-sided p of each subset's gap, which must hold both overall and within the strata.

    `sums` and `sizes` are (subsets, strata). For booleans this is Fisher's exact test, as twice the
    smaller tail. A subset whose overall p is above `level` is not tested further.
    """
    tail = _exact_tail if values.dtype == bool else _mean_tail
    whole_sums, whole_sizes = sums.sum(1, keepdims=True), sizes.sum(1, keepdims=True)
    is_high = (whole_sums > whole_sizes * values.mean())[:, 0]
    p = 2 * tail([values], whole_sums, whole_sizes, is_high)
    if sums.shape[1] > 1 and (low := p < level).any():
        parts = [values[strata == stratum] for stratum in range(sums.shape[1])]
        p[low] = np.maximum(p[low], 2 * tail(parts, sums[low], sizes[low], is_high[low]))
    return np.minimum(p, 1)


def _exact_tail(
    strata: Sequence[np.ndarray], sums: np.ndarray, sizes: np.ndarray, is_high: np.ndarray
) -> np.ndarray:
    """A subset's count is a sum of hypergeometric ones, one from each stratum."""
    counts, urns = sums.sum(1).astype(int), [(len(own), own.sum()) for own in strata]
    if len(urns) == 1:
        law = stats.hypergeom(*urns[0], sizes[:, 0].astype(int))
        return np.where(is_high, law.sf(counts - 1), law.cdf(counts))
    tails = []
    for count, draws, high in zip(counts, sizes.astype(int), is_high, strict=True):
        logs = (
            stats.hypergeom.logpmf(np.arange(min(n, hits) + 1), size, hits, n)
            for (size, hits), n in zip(urns, draws, strict=True)
        )
        pmf = reduce(np.convolve, map(np.exp, logs))
        tails.append(pmf[count:].sum() if high else pmf[: count + 1].sum())
    return np.array(tails)


def _mean_tail(
    strata: Sequence[np.ndarray], sums: np.ndarray, sizes: np.ndarray, is_high: np.ndarray
) -> np.ndarray:
    """Pearson's type III curve, with the exact first three moments of a sum drawn at random.

    A normal curve would make too much of a few one-star reviews among many of five stars. Both
    sides get the heavier tail.
    """
    total = np.array([len(own) for own in strata], float)
    m2, m3 = np.array([[((own - own.mean()) ** k).mean() for own in strata] for k in (2, 3)])
    pairs = sizes * (total - sizes) / np.maximum(total - 1, 1)
    deviation = np.sqrt(np.maximum(pairs @ m2, 1e-12))
    skew = (pairs * (total - 2 * sizes) / np.maximum(total - 2, 1)) @ m3 / deviation**3
    gap = sums.sum(1) - sizes @ [own.mean() for own in strata]
    step = np.diff(np.unique(np.concatenate(strata))).min(initial=1)  # to correct for continuity
    return stats.pearson3.sf((np.where(is_high, gap, -gap) - step / 2) / deviation, np.abs(skew))


def heterogeneity_p(
    values: np.ndarray, groups: np.ndarray, strata: np.ndarray, level: float
) -> float:
    """A permutation test of whether the groups' means differ at all. Both are codes from 0.

    It stops as soon as p cannot fall below `level`, and then returns 1.
    """
    residuals = values - (np.bincount(strata, values) / np.bincount(strata))[strata]
    members = [np.flatnonzero(strata == stratum) for stratum in range(strata.max() + 1)]
    sizes, rng = np.bincount(groups), np.random.default_rng(0)

    def between_groups() -> float:
        return (np.bincount(groups, residuals) ** 2 / sizes).sum()

    observed, exceedances = between_groups(), 1
    for _ in range(shuffles := int(_ENOUGH_EXCEEDANCES / level)):
        for own in members:
            residuals[own] = rng.permutation(residuals[own])
        exceedances += between_groups() >= observed - 1e-9
        if exceedances >= _ENOUGH_EXCEEDANCES:
            return 1.0
    return exceedances / (shuffles + 1)
