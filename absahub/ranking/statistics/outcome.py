"""What a ranking holds. Methods go by their variants' names throughout."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from absahub.ranking.measures import TIME
from absahub.ranking.statistics.cells import Cell
from absahub.ranking.statistics.differences import Lead
from absahub.stats.significance import Friedman, Test
from absahub.store.formats import RANKING


@dataclass(frozen=True)
class MetricRanking:
    """One metric over all datasets. The tests are None with one method or one dataset."""

    means: Mapping[str, float]
    mean_ranks: Mapping[str, float]  # best first
    friedman: Friedman | None
    significant: bool
    q: float | None
    critical_distance: float | None
    groups: list[list[str]]  # not told apart; a single group unless Friedman's test is significant

    @property
    def best(self) -> list[str]:
        """The method with the best mean rank, or all that share it."""
        lowest = min(self.mean_ranks.values())
        return [name for name, rank in self.mean_ranks.items() if rank == lowest]

    @property
    def tied_with_best(self) -> list[str]:
        """The best, and all that the tests cannot tell from it."""
        return self.groups[0] if self.groups else []


@dataclass(frozen=True)
class Front:
    """The Pareto fronts of one score against time, fastest first."""

    top: list[str]  # among the best-ranked methods
    all: list[str]


@dataclass(frozen=True)
class PairTest:
    """Wilcoxon's test of two methods on one metric. Wins and losses are those of `a`."""

    a: str
    b: str
    metric: str
    p: float
    difference: float  # of the means, a minus b
    wins: int
    ties: int
    losses: int
    better: str | None  # None unless significant, after Holm's correction where there is one
    p_holm: float | None = None


@dataclass(frozen=True)
class Ranking:
    task: str
    alpha: float
    test: Test
    top: int
    priority: list[str]
    methods: list[str]  # best first, on the task's main score
    datasets: list[str]
    timed_datasets: list[str]  # those that times are ranked on
    cells: list[Cell]
    metrics: Mapping[str, MetricRanking]  # the main score first, and time last
    fronts: Mapping[str, Front]  # by score; empty if times are not ranked
    candidates: list[str]  # the union of the fronts, and the best-ranked methods without times
    pairwise: list[PairTest]  # each pair of candidates on each metric
    decisions: list[PairTest]  # for each pair that has one, the test that decides it
    winner: str | None
    against: list[PairTest]
    missing: list[tuple[str, str]]  # the gaps that `complete_only` left out: method, dataset
    warnings: list[str]
    verdict: list[str] = field(default_factory=list)  # in plain sentences
    notes: list[str] = field(default_factory=list)  # caveats to print wherever it is shown
    baselines: list[str] = field(default_factory=list)
    leads: list[Lead] = field(default_factory=list)  # over the best baseline, on each dataset
    off_scale: list[tuple[str, str]] = field(default_factory=list)  # skipped: metric, dataset
    main_scores: list[str] = field(default_factory=list)  # those that the verdict rests on
    trade_offs: list[str] = field(default_factory=list)  # among the candidates, fastest first
    unranked: list[Cell] = field(default_factory=list)  # the cells outside the complete part

    @property
    def scores(self) -> list[str]:
        """The ranked metrics other than time."""
        return [name for name in self.metrics if name != TIME]

    @property
    def testable(self) -> bool:
        return len(self.methods) > 1 and len(self.datasets) > 1

    def columns(self, metric: str) -> list[str]:
        """The datasets that `metric` is ranked on."""
        if metric == TIME:
            return self.timed_datasets
        return [name for name in self.datasets if (metric, name) not in self.off_scale]

    def rows(self, metric: str) -> dict[str, list[Cell]]:
        """Each method's cells in the order of `columns`, with the best on `metric` first."""
        cells = {(cell.variant, cell.dataset): cell for cell in self.cells}
        return {
            name: [cells[name, dataset] for dataset in self.columns(metric)]
            for name in self.metrics[metric].mean_ranks
        }

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as in `absahub rank --json`."""
        plain = "task", "alpha", "test", "top", "priority", "methods", "datasets", "timed_datasets"
        return {
            "format_version": RANKING.version,
            **{name: getattr(self, name) for name in plain},
            "metrics": {
                name: _metric_dict(metric) | {"datasets": self.columns(name)}
                for name, metric in self.metrics.items()
            },
            "fronts": {name: asdict(front) for name, front in self.fronts.items()},
            "pareto": sorted({name for front in self.fronts.values() for name in front.top}),
            "candidates": self.candidates,
            "trade_offs": self.trade_offs,
            "pairwise": [asdict(test) for test in self.pairwise],
            "decisions": [asdict(test) for test in self.decisions],
            "winner": self.winner,
            "against": [asdict(test) for test in self.against],
            "baselines": self.baselines,
            "leads": [asdict(lead) for lead in self.leads],
            "verdict": self.verdict,
            "warnings": self.warnings,
            "notes": self.notes,
            "missing": [{"variant": name, "dataset": dataset} for name, dataset in self.missing],
            "cells": [_cell_dict(cell) for cell in self.cells],
        }


def _metric_dict(metric: MetricRanking) -> dict[str, Any]:
    content = asdict(metric)
    friedman = content.pop("friedman") or dict.fromkeys(part.name for part in fields(Friedman))
    return {**friedman, **content, "tied_with_best": metric.tied_with_best}


def _cell_dict(cell: Cell) -> dict[str, Any]:
    return {
        "method": cell.method,
        "variant": cell.variant,
        "dataset": cell.dataset,
        "trained_on": cell.setup.source if cell.setup.is_transfer else None,
        "tested_on": cell.setup.target,
        "shots": cell.setup.shots,
        "split": cell.split,
        **cell.means,
        "seeds": cell.seeds,
        "std": dict(cell.spreads),
        "interval": {name: list(bounds) for name, bounds in cell.intervals.items()},
        **cell.components,
        "hardware": list(cell.hardware),
        "sources": list(cell.sources),
    }
