"""Whether two methods differ on one test set, and whether one beats the best baseline there."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from absahub.ranking.sources.scores import SentenceCounts
from absahub.ranking.statistics.cells import RESAMPLES, Cell, mixes_scales, resample
from absahub.stats.bootstrap import across_seeds, interval, mean, two_sided_p

Runs = tuple[SentenceCounts, ...]  # one for each seed


@dataclass(frozen=True)
class Difference:
    """A minus B on one metric and test set. The test needs the predictions of both."""

    a: float
    b: float
    difference: float
    interval: tuple[float, float] | None = None
    p: float | None = None


@lru_cache(maxsize=64)  # a page ranks the same cells again at every click
def differences(a: Runs, b: Runs, alpha: float, resamples: int) -> Mapping[str, Difference]:
    """By metric. Two single runs get a paired bootstrap, and more get `across_seeds`."""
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


@dataclass(frozen=True)
class Lead:
    """A method minus the best baseline. There is no test unless both have predictions."""

    dataset: str
    metric: str
    method: str
    baseline: str
    difference: float
    interval: tuple[float, float] | None
    p: float | None
    seeds: tuple[int, int]
    better: bool  # significantly


def find_leads(
    cells: Sequence[Cell], metrics: Sequence[str], baselines: Collection[str], alpha: float
) -> list[Lead]:
    """Of each method that is no baseline. With no baselines, of the best over the second best."""
    columns = defaultdict(list)
    for cell in cells:
        columns[cell.dataset].append(cell)
    leads = []
    for dataset in sorted(columns):
        for metric in metrics:
            if mixes_scales(columns[dataset], metric, dataset):
                continue
            order = sorted(columns[dataset], key=lambda cell: -cell.means[metric])
            tested = [c for c in order if c.variant not in baselines] if baselines else order[:1]
            if rival := next((cell for cell in order if cell not in tested), None):
                leads += [_lead(cell, rival, metric, alpha) for cell in tested]
    return leads


def _lead(cell: Cell, rival: Cell, metric: str, alpha: float) -> Lead:
    test = None
    sizes = [len(side.counts[0].by_sentence) for side in (cell, rival) if side.counts]
    if len(sizes) == 2 and sizes[0] == sizes[1]:
        test = differences(cell.counts, rival.counts, alpha, RESAMPLES).get(metric)
    gap, p = round(cell.means[metric] - rival.means[metric], 12), test.p if test else None
    return Lead(
        dataset=cell.dataset,
        metric=metric,
        method=cell.variant,
        baseline=rival.variant,
        difference=gap,
        interval=test.interval if test else None,
        p=p,
        seeds=(cell.seeds, rival.seeds),
        better=gap > 0 and p is not None and p < alpha,
    )
