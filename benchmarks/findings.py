"""Redo the tables and figures of docs/leaderboard.md: python -m benchmarks.findings"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

from scipy.stats import spearmanr

from absahub.modeling import get_method
from absahub.ranking import Ranking, figures, rank
from absahub.ranking.measures import TIME
from absahub.ranking.sources import locate
from absahub.results import read_result

DOCS = Path(__file__).parents[1] / "docs"
PAGE = DOCS / "leaderboard.md"
F1, ACCURACY = SCORES = "macro_f1", "accuracy"
_WORDS = ("method", "methods", "sees", "corpus")  # the columns that are not of numbers


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---" if name in _WORDS else "--:" for name in header], *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def rankings() -> tuple[Ranking, Ranking]:
    """Ours, and the paper's on the same methods and corpora."""
    ours = rank(["leaderboard"], methods=rank(["paper"]).methods)
    return ours, rank(["paper"], methods=ours.methods, datasets=ours.datasets)


def method_table(ours: Ranking, paper: Ranking) -> str:
    def row(id: str) -> list[object]:
        ranks = (ranking.metrics[F1].mean_ranks[id] for ranking in (ours, paper))
        scores = (100 * ours.metrics[name].means[id] for name in SCORES)
        values = (*ranks, *scores, ours.metrics[TIME].means[id])
        return [f"`{id}`", get_method(id).sees, *(f"{value:.1f}" for value in values)]

    header = ["method", "sees", "mean rank", "in the paper", "macro-F1", "accuracy", "s per epoch"]
    return markdown(header, map(row, ours.methods))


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
        ranks = ([r.metrics[metric].mean_ranks[id] for id in methods] for r in (ours, paper))
        return f"{spearmanr(*ranks).statistic:.2f}"

    over_vectors = [id for id in ours.methods if "vectors" in get_method(id).needs]
    groups = {"all": ours.methods, "those over word vectors": over_vectors}
    rows = [
        [f"{name} ({len(ids)})", *(rho(metric, ids) for metric in (*SCORES, TIME))]
        for name, ids in groups.items()
    ]
    return markdown(["methods", "macro-F1", "accuracy", "time"], rows)


def with_tables(page: str, ours: Ranking, paper: Ranking) -> str:
    """Each table follows a comment that names its function."""
    for make in (method_table, corpus_table, correlation_table):
        mark = f"<!-- {make.__name__} -->\n"
        page, found = re.subn(rf"{mark}(\|.*\n)*", mark + make(ours, paper), page)
        assert found == 1, f"{PAGE} lacks {mark}"
    return page


def main() -> None:
    ours, paper = rankings()
    PAGE.write_text(with_tables(PAGE.read_text("utf-8"), ours, paper), "utf-8")
    for name, draw in {
        "critical-difference": figures.critical_difference_figure,
        "trade-off": figures.trade_off_figure,
    }.items():
        (DOCS / f"images/{name}.png").write_bytes(figures.figure_bytes(draw(ours, F1), "png"))


if __name__ == "__main__":
    main()
