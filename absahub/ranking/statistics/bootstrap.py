"""Resampling of test sentences. The aspects of a sentence are alike, so they stay together."""

from collections.abc import Sequence

import numpy as np

from absahub.metrics.classification import Array
from absahub.ranking.sources.scores import Counts

_WEIGHTS_AT_ONCE = 2_000_000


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
        counts.counting.metrics(totals.reshape(resamples, *counts.by_sentence.shape[1:]))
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
