"""The statistics, on plain arrays in which higher is better. They follow Demšar (2006)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from scipy import stats

from absahub.metrics.classification import Array

Test = Literal["signed-rank", "rank-sum"]
_MOST_PERMUTATIONS = 20_000


@dataclass(frozen=True)
class Friedman:
    chi2: float
    f: float | None  # None when all datasets agree, since F is then infinite
    critical_f: float
    p: float


def mean_ranks(table: Array) -> Array:
    """From (methods, datasets) to (methods,). The best is 1, and ties share the mean rank."""
    return stats.rankdata(-table, axis=0).mean(1)


def friedman(ranks: Array, datasets: int, alpha: float) -> Friedman:
    """Friedman's test on mean ranks, in Iman and Davenport's F form, with no tie correction."""
    m, n = len(ranks), datasets
    chi2 = 12 * n / (m * (m + 1)) * math.fsum((ranks - (m + 1) / 2) ** 2)
    distribution = stats.f(m - 1, (m - 1) * (n - 1))
    critical = float(distribution.isf(alpha))
    if math.isclose(chi2, n * (m - 1), rel_tol=1e-12):
        return Friedman(chi2, None, critical, smallest_friedman_p(m, n))
    f = (n - 1) * chi2 / (n * (m - 1) - chi2)
    return Friedman(chi2, f, critical, float(distribution.sf(f)))


def smallest_friedman_p(methods: int, datasets: int) -> float:
    """The exact chance that every dataset puts the methods in the same order."""
    return 1 / math.factorial(methods) ** (datasets - 1)


@cache  # the quantile is found by numerical integration
def nemenyi_q(methods: int, alpha: float) -> float:
    return float(stats.studentized_range.isf(alpha, methods, np.inf)) / math.sqrt(2)


def critical_distance(methods: int, datasets: int, alpha: float) -> float:
    return nemenyi_q(methods, alpha) * math.sqrt(methods * (methods + 1) / (6 * datasets))


def groups_within(ranks: Mapping[str, float], distance: float) -> list[list[str]]:
    """The longest runs of methods, best first, whose mean ranks are closer than `distance`."""
    order = sorted(ranks, key=lambda name: (ranks[name], name))
    groups: list[list[str]] = []
    for index, first in enumerate(order):
        group = [name for name in order[index:] if ranks[name] - ranks[first] < distance]
        if not groups or group[-1] != groups[-1][-1]:
            groups.append(group)
    return groups


def pareto_front(points: Mapping[str, tuple[float, float]]) -> list[str]:
    """The names, fastest first, whose (score, time) no other point betters without a loss."""
    front = [
        name
        for name, (score, time) in points.items()
        if not any(s >= score and t <= time and (s, t) != (score, time) for s, t in points.values())
    ]
    return sorted(front, key=lambda name: (points[name][1], name))


def wilcoxon(a: Array, b: Array, test: Test) -> tuple[float, int]:
    """The two-sided p-value, and whether the ranks favour `a` (1), `b` (-1) or neither (0)."""
    if test == "rank-sum":
        return _rank_sum(a, b)
    differences = np.round(a - b, 12)  # so that 0.3 - 0.2 ties with 0.2 - 0.1
    differences = differences[differences != 0]
    lead = int(np.sign(np.sign(differences) @ stats.rankdata(abs(differences))))
    return (float(stats.wilcoxon(differences).pvalue) if len(differences) > 1 else 1.0), lead


def _rank_sum(a: Array, b: Array) -> tuple[float, int]:
    n, distinct = len(a), len({*a, *b})
    if distinct == 1:
        return 1.0, 0
    method = "exact" if distinct == 2 * n and n <= 50 else "asymptotic"
    if distinct < 2 * n and math.comb(2 * n, n) <= _MOST_PERMUTATIONS:
        method = stats.PermutationMethod(n_resamples=_MOST_PERMUTATIONS)  # all of them, so exact
    result = stats.mannwhitneyu(a, b, method=method)
    return float(result.pvalue), int(np.sign(result.statistic - n * n / 2))


def smallest_wilcoxon_p(datasets: int, test: Test) -> float:
    return 2 / (math.comb(2 * datasets, datasets) if test == "rank-sum" else 2**datasets)


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction of a family of p-values."""
    from statsmodels.stats.multitest import multipletests  # slow to import

    return multipletests(p_values, method="holm")[1].tolist() if len(p_values) else []


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact p-value, from the examples that only one of two classifiers gets right."""
    return float(stats.binomtest(only_a, only_a + only_b).pvalue) if only_a + only_b else 1.0
