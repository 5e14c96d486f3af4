"""On each data set, whether a method is significantly better than the best baseline."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from absahub.ranking.statistics.cells import RESAMPLES, Cell
from absahub.ranking.statistics.differences import differences
from absahub.ranking.statistics.scales import mixes_scales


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
