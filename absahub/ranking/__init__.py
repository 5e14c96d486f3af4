"""Rankings and significance tests over stored results. Nothing here imports torch.

`rank` is `load_scores`, `build_cells` and `rank_cells` in turn. Call those to load once and rank
many selections of the cells.
"""

from absahub.ranking.cells import Cell, build_cells
from absahub.ranking.comparison import Comparison, compare
from absahub.ranking.outcome import Ranking
from absahub.ranking.procedure import rank, rank_cells
from absahub.ranking.report import write_report
from absahub.ranking.sources import load_scores
from absahub.ranking.terminal import print_comparison, print_ranking

__all__ = [
    "Cell",
    "Comparison",
    "Ranking",
    "build_cells",
    "compare",
    "load_scores",
    "print_comparison",
    "print_ranking",
    "rank",
    "rank_cells",
    "write_report",
]
