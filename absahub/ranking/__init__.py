"""Rankings and significance tests over stored results. Nothing here imports torch.

`rank` is `load_scores`, `build_cells` and `rank_cells` in turn. Call those to load once and rank
many selections of the cells.
"""

from absahub.ranking.report.exports import print_comparison, print_ranking
from absahub.ranking.report.files import write_report
from absahub.ranking.sources.loading import load_scores
from absahub.ranking.statistics.cells import Cell, build_cells
from absahub.ranking.statistics.comparison import Comparison, compare
from absahub.ranking.statistics.outcome import Ranking
from absahub.ranking.statistics.procedure import rank, rank_cells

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
