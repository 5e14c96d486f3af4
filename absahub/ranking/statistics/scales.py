"""The one published column that cannot stand beside anyone else's figures."""

from collections.abc import Iterable

from absahub.ranking.sources.scores import PAPER
from absahub.ranking.statistics.cells import Cell

METRIC, DATASET = "macro_f1", "sentihood"
SCALE_NOTE = (
    "Macro-F1 on sentihood is left out. The paper's is on another scale: it looks averaged over "
    "three classes, of which that corpus has two, so it cannot pass 66.67."
)


def mixes_scales(cells: Iterable[Cell], metric: str, dataset: str) -> bool:
    """Whether that column holds both the paper's figures and others."""
    if (metric, dataset.casefold()) != (METRIC, DATASET):
        return False
    return (
        len({PAPER in c.sources for c in cells if c.dataset == dataset and metric in c.means}) > 1
    )
