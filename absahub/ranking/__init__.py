"""Rankings and significance tests over stored results. Nothing here imports torch."""

from absahub.ranking.outcome import Ranking
from absahub.ranking.procedure import rank
from absahub.ranking.terminal import print_ranking

__all__ = ["Ranking", "print_ranking", "rank"]
