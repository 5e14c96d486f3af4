"""Whether two methods differ on one test set, given each one's runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import stats

from absahub.ranking.sources.scores import Counts
from absahub.ranking.statistics.bootstrap import interval, resample, two_sided_p
from absahub.ranking.statistics.cells import mean

Runs = tuple[Counts, ...]  # one for each seed


@dataclass(frozen=True)
class Difference:
    """A minus B on one metric and test set. The test needs the predictions of both."""

    a: float
    b: float
    difference: float
    interval: tuple[float, float] | None = None
    p: float | None = None


def differences(a: Runs, b: Runs, alpha: float, resamples: int) -> dict[str, Difference]:
    """By metric. Two single runs get a paired bootstrap, and more get `across_seeds`."""
    return dict(_differences(a, b, alpha, resamples))


@lru_cache(maxsize=64)  # a page ranks the same cells again at every click
def _differences(a: Runs, b: Runs, alpha: float, resamples: int) -> dict[str, Difference]:
    draws_a, draws_b = resample([a, b], resamples)
    observed = [[counts.observed() for counts in side] for side in (a, b)]
    found = {}
    for name in draws_a:
        first, second = ([metrics[name] for metrics in side] for side in observed)
        draws = draws_a[name] - draws_b[name]
        if len(a) == len(b) == 1:
            bounds, p = interval(draws, alpha), two_sided_p(draws)
        else:
            bounds, p = across_seeds(first, second, float(draws.var(ddof=1)), alpha)
        gap = round(mean(first) - mean(second), 12)
        found[name] = Difference(mean(first), mean(second), gap, bounds, p)
    return found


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
    law = stats.t(variance**2 / doubt if doubt else math.inf, scale=math.sqrt(variance))
    reach = float(law.isf(alpha / 2))
    return (gap - reach, gap + reach), float(2 * law.sf(abs(gap)))
