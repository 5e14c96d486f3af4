"""The benchmark paper's procedure: Friedman, Nemenyi, the Pareto fronts, then Wilcoxon."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import get_args

import numpy as np

from absahub.errors import AbsahubError, unknown_name
from absahub.ranking.measures import SECONDARY, TIME, higher_is_better, metric_named
from absahub.ranking.sources.loading import default_metric, load_scores, shipped_name
from absahub.ranking.sources.score_tables import Axis
from absahub.ranking.sources.scores import LEADERBOARD, Split
from absahub.ranking.statistics.blocks import (
    on_one_scale,
    rankable_block,
    timed_block,
    unranked_leaders,
)
from absahub.ranking.statistics.cells import Cell, build_cells, find_variant, select
from absahub.ranking.statistics.differences import find_leads
from absahub.ranking.statistics.outcome import Front, MetricRanking, PairTest, Ranking
from absahub.ranking.statistics.wording import (
    join_names,
    notes,
    power_warnings,
    shared_tests,
    too_few,
    verdict,
)
from absahub.stats import significance
from absahub.stats.bootstrap import mean
from absahub.stats.significance import Test
from absahub.tasks import get_task

logger = logging.getLogger(__name__)

MAX_METHODS = 1_000
Rows = Mapping[str, Sequence[float]]  # one metric: each method's values, by dataset


def rank(
    sources: Sequence[str | Path],
    *,
    task: str | None = None,
    methods: Collection[str] | None = None,
    datasets: Collection[str] | None = None,
    metric: str | None = None,
    methods_in: Axis | None = None,
    encoding: str | None = None,
    split: Split = "test",
    complete_only: bool | None = None,
    alpha: float = 0.05,
    test: Test = "signed-rank",
    priority: Sequence[str] | None = None,
    top: int = 10,
    against: str | None = None,
    baselines: Collection[str] | None = None,
) -> Ranking:
    """Rank folders of results, tables of scores, "paper" and "leaderboard" together.

    `metric` and `methods_in` say what a table holds and which way it lies, if it does not. A
    missing cell is an error unless `complete_only` is set, which it is by default when
    "leaderboard" is among the sources. On each dataset, the methods that are not `baselines` are
    tested against the best that is. By default those are all but `against`. To choose between
    variants, rank their "validation" `split`.
    """
    sources = [sources] if isinstance(sources, str | Path) else sources
    metric = metric or default_metric(task)
    scores = load_scores(
        sources, metric=metric, methods_in=methods_in, encoding=encoding, split=split
    )
    cells = select(build_cells(scores, task), methods=methods, datasets=datasets)
    if complete_only is None:
        complete_only = LEADERBOARD in map(shipped_name, sources)
    ranking = rank_cells(
        cells,
        complete_only=complete_only,
        alpha=alpha,
        test=test,
        priority=priority,
        top=top,
        against=against,
        baselines=baselines,
    )
    if task is None and (others := sorted({score.task for score in scores} - {ranking.task})):
        logger.info("The %s task is ranked. Use --task for %s.", ranking.task, join_names(others))
    for warning in ranking.warnings:
        logger.warning("%s", warning)
    return ranking


def rank_cells(
    cells: Sequence[Cell],
    *,
    complete_only: bool = False,
    alpha: float = 0.05,
    test: Test = "signed-rank",
    priority: Sequence[str] | None = None,
    top: int = 10,
    against: str | None = None,
    baselines: Collection[str] | None = None,
) -> Ranking:
    """Rank any selection of the cells that one call of `build_cells` gave."""
    check_options(alpha, test)
    if top < 1:
        raise AbsahubError(f"--top is {top}, which leaves no candidate. Give 1 or more.")
    if not cells:
        raise AbsahubError("No result is left to rank. Choose more methods or datasets.")
    if (count := len({cell.variant for cell in cells})) > MAX_METHODS:
        raise AbsahubError(
            f"There are {count:,} methods, and the limit is {MAX_METHODS:,}. "
            "Choose some with --methods, or rank a shorter table."
        )
    against = against and find_variant(cells, against)
    chosen = _baselines(cells, baselines)
    whole = cells
    cells, names, missing, warnings = rankable_block(cells, complete_only, against)
    cells, names, off_scale, scale_warnings = on_one_scale(cells, names)
    warnings += scale_warnings
    datasets = list(dict.fromkeys(c.dataset for c in sorted(cells, key=lambda c: c.setup.order)))
    timed, time_warnings = timed_block(cells)
    names, warnings = names + [TIME] * bool(timed.datasets), warnings + time_warnings
    rows: dict[str, dict[str, list[float]]] = {name: {} for name in names}
    for cell in cells:
        for name in names:
            if (name != TIME or timed.holds(cell)) and (name, cell.dataset) not in off_scale:
                rows[name].setdefault(cell.variant, []).append(cell.means[name])

    metrics = {name: _rank_metric(name, rows[name], alpha) for name in names}
    methods = list(metrics[names[0]].mean_ranks)
    order = _priority(priority, names, get_task(cells[0].task).measure_names)
    main = [name for name in names if name not in SECONDARY or name in (*order, names[0])]
    leaders = {name: _leaders(metrics[name], top) for name in main if name != TIME}
    fronts = {
        name: _front(metrics[name], metrics[TIME], leaders[name])
        for name in leaders
        if TIME in names
    }
    # Nothing shows a leader without a time to be off the front.
    untimed = {name for best in leaders.values() for name in best} - timed.methods
    candidates = sorted(untimed.union(*(front.top for front in fronts.values())))

    testable = len(methods) > 1 and len(datasets) > 1
    pairs = list(combinations(candidates, 2)) if testable else []
    tests = {
        (a, b, name): pair_test(a, b, name, rows[name], test, alpha)
        for a, b in pairs
        for name in main
        if a in rows[name] and b in rows[name]
    }
    decisive = {key: test for key, test in tests.items() if test.better}
    decisions = [
        found[0]
        for a, b in pairs
        if (found := [decisive[a, b, name] for name in order if (a, b, name) in decisive])
    ]
    victors = [decision.better for decision in decisions]
    decidable = testable and not too_few(len(datasets), alpha, test)
    winners = [
        name for name in candidates if decidable and victors.count(name) == len(candidates) - 1
    ]
    rivals = _ranked_baselines(methods, chosen, against)
    ranking = Ranking(
        task=cells[0].task,
        alpha=alpha,
        test=test,
        top=top,
        priority=order,
        methods=methods,
        datasets=datasets,
        timed_datasets=sorted(timed.datasets, key=datasets.index),
        cells=cells,
        metrics=metrics,
        fronts=fronts,
        candidates=candidates,
        pairwise=list(tests.values()),
        decisions=decisions,
        winner=winners[0] if winners else None,
        against=_against(against, methods, rows, test, alpha) if against and testable else [],
        missing=missing,
        warnings=warnings,
        baselines=rivals,
        leads=find_leads(cells, list(leaders), rivals, alpha),
        off_scale=off_scale,
        main_scores=list(leaders),
        trade_offs=_trade_offs(candidates, metrics, list(decisive.values()) if decidable else None),
        unranked=[c for c in whole if c.variant not in methods or c.dataset not in datasets],
    )
    return replace(
        ranking,
        warnings=warnings + power_warnings(ranking) + shared_tests(ranking),
        verdict=unranked_leaders(whole, ranking) + verdict(ranking),
        notes=notes(cells),
    )


def check_options(alpha: float, test: Test = "signed-rank") -> None:
    if not 1e-6 <= alpha < 1:
        raise AbsahubError(
            f"--alpha is {alpha}. Give a level from 0.000001 to below 1, as in 0.05."
        )
    if test not in get_args(Test):
        raise unknown_name("test", test, get_args(Test))


def _baselines(cells: Sequence[Cell], names: Collection[str] | None) -> set[str]:
    """A variant's own name stands for it alone, though it may be its method's id too."""
    variants = {cell.variant for cell in cells}
    ids = [name for name in names or () if name not in variants]
    return variants & set(names or ()) | {cell.variant for cell in select(cells, methods=ids)}


def _ranked_baselines(methods: Sequence[str], chosen: set[str], against: str | None) -> list[str]:
    if not chosen:
        return [name for name in methods if against and name != against]
    rivals = [name for name in methods if name in chosen and name != against]
    if len(rivals) in (0, len(methods)):
        raise AbsahubError(
            f"--baselines names {'all' if rivals else 'none'} of the ranked methods, which are "
            f"{join_names(methods)}. Name those that yours are to be tested against."
        )
    return rivals


def _priority(wanted: Sequence[str] | None, ranked: list[str], known: Sequence[str]) -> list[str]:
    if not wanted:
        return [name for name in ranked if name not in SECONDARY or name == ranked[0]]
    order = list(dict.fromkeys(map(metric_named, wanted)))
    if set(order) - {*known, TIME} or not set(order) & set(ranked):
        raise AbsahubError(
            f"--priority is {','.join(wanted)}, but the metrics ranked here are "
            f"{', '.join(ranked)}. Choose among those."
        )
    return [name for name in order if name in ranked]


def _rank_metric(metric: str, rows: Rows, alpha: float) -> MetricRanking:
    table = np.array([[higher_is_better(metric, value) for value in row] for row in rows.values()])
    ranks = significance.mean_ranks(table)
    by_rank = {name: rank for rank, name in sorted(zip(ranks.tolist(), rows, strict=True))}
    means = {name: mean(rows[name]) for name in by_rank}
    m, n = table.shape
    if m < 2 or n < 2:
        return MetricRanking(means, by_rank, None, False, None, None, [])
    friedman = significance.friedman(ranks, n, alpha)
    significant = friedman.p < alpha
    q, distance = significance.nemenyi_q(m, alpha), significance.critical_distance(m, n, alpha)
    groups = significance.groups_within(by_rank, distance) if significant else [list(by_rank)]
    return MetricRanking(means, by_rank, friedman, significant, q, distance, groups)


def _leaders(metric: MetricRanking, top: int) -> list[str]:
    """The `top` best by mean rank, and any that tie with the last of them."""
    cutoff = list(metric.mean_ranks.values())[:top][-1]
    return [name for name, rank in metric.mean_ranks.items() if rank <= cutoff]


def _front(score: MetricRanking, time: MetricRanking, leaders: Sequence[str]) -> Front:
    points = {name: (x, time.means[name]) for name, x in score.means.items() if name in time.means}
    return Front(
        top=significance.pareto_front({name: points[name] for name in leaders if name in points}),
        all=significance.pareto_front(points),
    )


def _trade_offs(
    candidates: Sequence[str], metrics: Mapping[str, MetricRanking], wins: Sequence[PairTest] | None
) -> list[str]:
    """The timed candidates, without any whose lead over a faster one may be noise.

    `wins` are the significant tests, or None if there are too few datasets for any.
    """
    times = metrics[TIME].means if TIME in metrics else {}
    beats = {(t.better, t.a if t.better == t.b else t.b) for t in wins or () if t.metric != TIME}
    kept: list[str] = []
    for name in sorted(set(candidates) & set(times), key=lambda name: (times[name], name)):
        if wins is None or all((name, faster) in beats for faster in kept):
            kept.append(name)
    return kept


def pair_test(a: str, b: str, metric: str, rows: Rows, test: Test, alpha: float) -> PairTest:
    first, second = (
        np.array([higher_is_better(metric, value) for value in rows[name]]) for name in (a, b)
    )
    p, lead = significance.wilcoxon(first, second, test)
    return PairTest(
        a=a,
        b=b,
        metric=metric,
        p=p,
        difference=round(mean(rows[a]) - mean(rows[b]), 12),
        wins=int((first > second).sum()),
        ties=int((first == second).sum()),
        losses=int((first < second).sum()),
        better={1: a, -1: b}.get(lead) if p < alpha else None,
    )


def _against(
    method: str, methods: Sequence[str], rows: Mapping[str, Rows], test: Test, alpha: float
) -> list[PairTest]:
    """One method against each other one. Each metric's tests are a family for Holm's correction."""
    corrected = []
    for metric, values in rows.items():
        if method not in values:
            continue
        rivals = [name for name in methods if name != method and name in values]
        tests = [pair_test(method, rival, metric, values, test, alpha) for rival in rivals]
        for one, p in zip(tests, significance.holm([one.p for one in tests]), strict=True):
            corrected.append(replace(one, p_holm=p, better=one.better if p < alpha else None))
    return corrected
