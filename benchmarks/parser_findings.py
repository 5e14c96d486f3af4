"""The structured parsers' tables in docs/leaderboard.md."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from math import inf
from pathlib import Path
from statistics import fmean, harmonic_mean, stdev

from absahub.evaluation.data import Data
from absahub.metrics.structured import graph_counts, token_opinions
from absahub.ranking import compare
from absahub.ranking.sources.loading import ABLATIONS, locate
from absahub.ranking.sources.scores import LEADERBOARD
from absahub.records import Sentence
from absahub.store.results import RESULT_FILE, RunResult, read_result
from absahub.text.opinion_graphs import TokenOpinion
from benchmarks.tables import markdown

BASELINE, *RIVALS = GRAPH_PARSERS = "biaffine", "sfa", "sfa2o"
_PARSER_SCORES = {
    "nsf1": "NSF1",
    **{f"{name}_f1": name for name in ("holder", "target", "expression", "targeted")},
    "uf1": "UF1",
    "lf1": "LF1",
}
_LENGTHS = {"1 or 2": (1, 2), "3 to 5": (3, 5), "6 or more": (6, inf)}


@cache
def _cells(folder: Path) -> dict[tuple[str, str], list[RunResult]]:
    """By corpus and method."""
    cells = defaultdict(list)
    for file in sorted(folder.glob(f"*/*/seed-*/{RESULT_FILE}")):
        if (run := read_result(file)).task == "structured":
            cells[run.dataset, run.method].append(run)
    return dict(sorted(cells.items()))


def _graph_corpora() -> list[str]:
    return [corpus for corpus, method in _cells(locate(LEADERBOARD)) if method == BASELINE]


def _seeds_and_sf1(runs: Sequence[RunResult]) -> list[object]:
    validation = fmean(100 * run.validation_metrics["sf1"] for run in runs)
    test = [100 * run.metrics["sf1"] for run in runs]
    std = f" ± {stdev(test):.1f}" if runs[1:] else ""
    return [len(runs), f"{validation:.1f}", f"{fmean(test):.1f}{std}"]


def parser_table() -> str:
    rows = []
    for (corpus, method), runs in _cells(locate(LEADERBOARD)).items():
        rest = [fmean(100 * run.metrics[name] for run in runs) for name in _PARSER_SCORES]
        rows.append([corpus, f"`{method}`", *_seeds_and_sf1(runs), *(f"{x:.1f}" for x in rest)])
    header = ["corpus", "method", "seeds", "validation SF1", "SF1", *_PARSER_SCORES.values()]
    return markdown(header, rows)


def ablation_table() -> str:
    """The ablations, under the whole models."""
    board = _cells(locate(LEADERBOARD))
    rows: dict[tuple[str, str], list[RunResult]] = {}
    for folder in locate(f"{LEADERBOARD}/{ABLATIONS}").iterdir():
        for (corpus, method), runs in _cells(folder).items():
            rows[method, ""] = board[corpus, method]
            rows[method, re.sub("-(?!order)", " ", folder.name)] = runs
    shown = ([f"`{id}`", change, *_seeds_and_sf1(rows[id, change])] for id, change in sorted(rows))
    return markdown(["method", "with", "seeds", "validation SF1", "SF1"], shown)


def paired_table() -> str:
    def against_baseline(corpus: str, method: str) -> list[str]:
        sides = (f"{LEADERBOARD}/{corpus}/{id}" for id in (method, BASELINE))
        gap = compare(*sides).metrics["sf1"]
        assert gap.interval
        low, high = (100 * end for end in gap.interval)
        return [f"{100 * gap.difference:+.1f} ({low:+.1f} to {high:+.1f})", f"{gap.p:.2f}"]

    rows = [
        [corpus, *(cell for method in RIVALS for cell in against_baseline(corpus, method))]
        for corpus in _graph_corpora()
    ]
    return markdown(["corpus", *(name for id in RIVALS for name in (f"`{id}`", "p"))], rows)


def sf1_by_length(
    gold: Sequence[list[TokenOpinion]],
    predicted: Sequence[list[TokenOpinion]],
    least: int,
    most: float,
) -> float:
    """Over opinions whose longest span has so many words. One of any length may match them."""

    def credit(ours: Sequence[list[TokenOpinion]], theirs: Sequence[list[TokenOpinion]]) -> float:
        counts = [
            graph_counts([o for o in own if least <= max(map(len, o.roles)) <= most], other)
            for own, other in zip(ours, theirs, strict=True)
        ]
        return sum(c.recall_credit for c in counts) / (sum(c.gold for c in counts) or 1)

    return harmonic_mean([credit(gold, predicted), credit(predicted, gold)])


def length_table() -> str:
    """It needs the corpora, for their gold opinions."""
    cells, rows = _cells(locate(LEADERBOARD)), []
    for corpus in _graph_corpora():
        test = Data.load(corpus, "structured", None).splits["test"]
        gold = [token_opinions(sentence, "spaces") for sentence in test]
        lengths = [max(map(len, opinion.roles)) for opinions in gold for opinion in opinions]
        predicted = [[_predicted(run, test) for run in cells[corpus, id]] for id in GRAPH_PARSERS]
        for name, (least, most) in _LENGTHS.items():
            means = (
                fmean(sf1_by_length(gold, run, least, most) for run in runs) for runs in predicted
            )
            count = sum(least <= length <= most for length in lengths)
            rows.append([corpus, name, f"{count:,}", *(f"{100 * mean:.1f}" for mean in means)])
    return markdown(["corpus", "words", "opinions", *(f"`{id}`" for id in GRAPH_PARSERS)], rows)


def _predicted(run: RunResult, test: Sequence[Sentence]) -> list[list[TokenOpinion]]:
    return [
        token_opinions(Sentence(text=sentence["text"], opinions=opinions), "spaces")
        for sentence, opinions in zip(test, run.predictions or (), strict=True)
    ]
