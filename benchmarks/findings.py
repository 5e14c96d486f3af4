"""Redo the tables and figures of docs/leaderboard.md: python -m benchmarks.findings"""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from scipy.stats import spearmanr

from absahub.modeling import get_method
from absahub.ranking import Ranking, rank, rank_cells
from absahub.ranking.measures import TIME
from absahub.ranking.report import figures
from absahub.ranking.report.tables import encoder_of
from absahub.ranking.sources.loading import locate
from absahub.ranking.sources.scores import LEADERBOARD
from absahub.ranking.statistics.cells import select
from absahub.reporting.charts import figure_bytes
from absahub.store.results import RESULT_FILE, read_result
from benchmarks import parser_findings
from benchmarks.tables import markdown

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "leaderboard.md"
F1, ACCURACY = SCORES = "macro_f1", "accuracy"
_PUBLISHED: dict[str, dict[str, Any]] = {
    "triplet": {
        "corpora": ["aste_rest14", "aste_lap14", "aste_rest15", "aste_rest16"],
        "scores": {"Span-ASTE": [71.9, 59.4, 63.3, 70.3], "MvP": [74.1, 63.3, 65.9, 73.5]},
    },
    "quad": {
        "corpora": ["asqp_rest15", "asqp_rest16", "acos_rest", "acos_laptop"],
        "scores": {"Paraphrase": [46.9, 57.9, 61.2, 43.5], "MvP": [51.0, 60.4, 61.5, 43.9]},
    },
}


def rankings() -> tuple[Ranking, Ranking]:
    """Our runs of the paper's methods, and the paper's own figures."""
    paper = rank(["paper"])
    return rank_cells(select(rank(["leaderboard"]).cells, methods=paper.methods)), paper


def method_table(ours: Ranking, paper: Ranking) -> str:
    def row(id: str) -> list[object]:
        ranks = (ranking.metrics[F1].mean_ranks.get(id) for ranking in (ours, paper))
        scores = (100 * ours.metrics[name].means[id] for name in SCORES)
        values = (*ranks, *scores, ours.metrics[TIME].means.get(id))
        cells = ours.rows(F1)[id]
        shown = ("–" if value is None else f"{value:.1f}" for value in values)
        return [
            f"`{id}`",
            encoder_of(cells),
            get_method(id).sees,
            min(c.seeds for c in cells),
            *shown,
        ]

    figures = ["mean rank", "in the paper", "macro-F1", "accuracy", "s per epoch"]
    return markdown(["method", "encoder", "sees", "seeds", *figures], map(row, ours.methods))


def corpus_table(ours: Ranking, paper: Ranking) -> str:
    def row(dataset: str) -> list[object]:
        def column(ranking: Ranking, metric: str) -> list[float]:
            cells = {c.method: c.means[metric] for c in ranking.cells if c.dataset == dataset}
            return [100 * cells[id] for id in ours.methods]

        run = read_result(locate(f"leaderboard/{dataset}/lstm/seed-1"))
        gold = Counter(label for sentence in run.references or () for label in sentence)
        best, leader = max(zip(column(ours, ACCURACY), ours.methods, strict=True))
        return [
            dataset,
            f"{100 * max(gold.values()) / gold.total():.1f}",
            f"`{leader}` {best:.1f}",
            *(f"{fmean(column(ranking, ACCURACY)):.1f}" for ranking in (ours, paper)),
            *(f"{spearmanr(column(ours, m), column(paper, m)).statistic:.2f}" for m in SCORES),
        ]

    header = ["corpus", "majority class", "best accuracy", "mean accuracy", "in the paper"]
    return markdown([*header, "ρ, macro-F1", "ρ, accuracy"], map(row, ours.datasets))


def correlation_table(ours: Ranking, paper: Ranking) -> str:
    def rho(metric: str, methods: Sequence[str]) -> str:
        if not set(methods) <= ours.metrics[metric].means.keys():
            return "–"
        ranks = ([r.metrics[metric].mean_ranks[id] for id in methods] for r in (ours, paper))
        return f"{spearmanr(*ranks).statistic:.2f}"

    over_vectors = [id for id in ours.methods if "vectors" in get_method(id).needs]
    groups = {"all": ours.methods, "those over word vectors": over_vectors}
    rows = [
        [f"{name} ({len(ids)})", *(rho(metric, ids) for metric in (*SCORES, TIME))]
        for name, ids in groups.items()
    ]
    return markdown(["methods", "macro-F1", "accuracy", "time"], rows)


def later_table(ours: Ranking) -> str:
    """The classifiers that are not among the paper's."""
    runs = map(read_result, sorted(locate(LEADERBOARD).rglob(RESULT_FILE)))
    rows = [
        [
            run.dataset,
            f"`{run.method}`",
            f"{run.best_epoch} of {len(run.history)}",
            f"{100 * run.validation_metrics[ACCURACY]:.1f}",
            *(f"{100 * run.metrics[name]:.1f}" for name in (ACCURACY, F1)),
        ]
        for run in runs
        if run.task == "aspect" and run.method not in ours.methods
    ]
    scores = ["validation accuracy", "accuracy", "macro-F1"]
    return markdown(["corpus", "method", "epoch", *scores], rows)


def one_label_share(gold: Sequence[list[int]], predicted: Sequence[list[Any]]) -> float | None:
    """Of the sentences whose aspects differ in polarity, those whose predictions do not."""
    pairs = zip(gold, predicted, strict=True)
    alike = [len(set(labels)) == 1 for truth, labels in pairs if len(set(truth)) > 1]
    return fmean(alike) if alike else None


def bert_table(paper: Ranking) -> str:
    """The paper's encoder methods, beside its own figures."""
    published = {(cell.method, cell.dataset): cell.means for cell in paper.cells}
    rows = []
    for run in map(read_result, sorted(locate(LEADERBOARD).glob("*/*+bert-base/seed-1"))):
        both = run.metrics, published[run.method, run.dataset]
        alike = one_label_share(run.references or (), run.predictions)
        rows.append(
            [
                run.dataset,
                f"`{run.method}`",
                f"{run.best_epoch} of {len(run.history)}",
                *(f"{100 * scores[name]:.1f}" for name in (ACCURACY, F1) for scores in both),
                "–" if alike is None else f"{100 * alike:.0f}",
            ]
        )
    scores = ["accuracy", "in the paper", "macro-F1", "in the paper"]
    return markdown(["corpus", "method", "epoch", *scores, "one label"], rows)


def opinion_table(task: str) -> str:
    """Of the triplet or the quad corpora, beside the published scores."""
    runs = map(read_result, locate(LEADERBOARD).rglob(RESULT_FILE))
    by_corpus, metric = {run.dataset: run for run in runs if run.task == task}, f"{task}_f1"
    corpora = _PUBLISHED[task]["corpora"]
    ours = [by_corpus[corpus] for corpus in corpora]
    rows = {
        "`opinion-slots`": [100 * run.metrics[metric] for run in ours],
        **_PUBLISHED[task]["scores"],
        "`opinion-slots` in validation": [100 * run.validation_metrics[metric] for run in ours],
    }
    shown = ([name, *(f"{x:.1f}" for x in (*row, fmean(row)))] for name, row in rows.items())
    return markdown(["method", *corpora, "mean"], shown)


def with_table(page: str, name: str, table: str) -> str:
    """Each table follows a comment that names its function."""
    mark = f"<!-- {name} -->\n"
    page, found = re.subn(rf"{mark}(\|.*\n)*", mark + table, page)
    assert found == 1, f"{PAGE} lacks {mark}"
    return page


def with_tables(page: str, ours: Ranking, paper: Ranking) -> str:
    """All that need no corpus."""
    for name, table in {
        "method_table": method_table(ours, paper),
        "corpus_table": corpus_table(ours, paper),
        "correlation_table": correlation_table(ours, paper),
        "later_table": later_table(ours),
        "bert_table": bert_table(paper),
        "parser_table": parser_findings.parser_table(),
        "ablation_table": parser_findings.ablation_table(),
        "paired_table": parser_findings.paired_table(),
        "triplet_table": opinion_table("triplet"),
        "quad_table": opinion_table("quad"),
    }.items():
        page = with_table(page, name, table)
    return page


def main() -> None:
    ours, paper = rankings()
    page = with_tables(PAGE.read_text("utf-8"), ours, paper)
    PAGE.write_text(with_table(page, "length_table", parser_findings.length_table()), "utf-8")
    for name, draw in {
        "critical-difference": figures.critical_difference_figure,
        "trade-off": figures.trade_off_figure,
    }.items():
        (DOCS / f"images/{name}.png").write_bytes(figure_bytes(draw(ours, F1), "png"))


if __name__ == "__main__":
    main()
