"""What a reader must hear about the cells that a table with no gap leaves out."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

from absahub.ranking.measures import TITLES, number
from absahub.ranking.sources.scores import PAPER
from absahub.ranking.statistics.cells import Cell
from absahub.ranking.statistics.outcome import Ranking
from absahub.ranking.statistics.scales import mixes_scales
from absahub.ranking.statistics.wording import listed

_MOST_LEADERS = 3


def unranked_leaders(whole: Sequence[Cell], ranking: Ranking) -> list[str]:
    """A sentence on each method that was left out, though it beats all the ranked ones."""
    metric = ranking.scores[0]
    best = {
        dataset: max(c.means[metric] for c in ranking.cells if c.dataset == dataset)
        for dataset in ranking.columns(metric)
    }
    rows = defaultdict(list)
    for cell in sorted(whole, key=lambda cell: (cell.variant, cell.dataset)):
        if cell.variant in ranking.methods or cell.dataset not in best or metric not in cell.means:
            continue
        if not mixes_scales([cell, *ranking.cells], metric, cell.dataset):
            rows[cell.variant].append(cell)

    def lead(name: str) -> float:
        return min(cell.means[metric] - best[cell.dataset] for cell in rows[name])

    def sentence(name: str) -> str:
        scores = [
            f"{number(metric, c.means[metric])} to {number(metric, best[c.dataset])} on {c.dataset}"
            for c in rows[name]
        ]
        return (
            f"{name} ran on too few data sets to be ranked, but on {TITLES[metric]} it leads "
            f"every ranked method wherever they meet: {listed(scores)}."
        )

    leaders = sorted((name for name in rows if lead(name) > 0), key=lead, reverse=True)
    return [sentence(name) for name in leaders[:_MOST_LEADERS]]


def unknown_datasets(cells: Sequence[Cell]) -> dict[str, str | None]:
    """The data sets that only one user's table has, each with the others' nearest name."""
    sources: dict[str, set[str]] = defaultdict(set)
    own: dict[str, set[str]] = defaultdict(set)
    for cell in cells:
        sources[cell.dataset].update(cell.sources)
        for source in cell.sources:
            own[source].add(cell.dataset)
    strays = {
        cell.dataset: cell.sources[0]
        for cell in cells
        if len(sources[cell.dataset]) == 1 < len(own)
        and not (cell.test_fingerprint or PAPER in cell.sources)
    }
    return {name: _nearest(name, sources.keys() - own[strays[name]]) for name in sorted(strays)}


def misnamed_datasets(cells: Sequence[Cell]) -> list[str]:
    return [
        f"No other source has the data set {name!r}. Did you mean {nearest!r}?"
        for name, nearest in unknown_datasets(cells).items()
        if nearest
    ]


def _nearest(name: str, known: Collection[str]) -> str | None:
    """Years must agree: "14res" and "Restaurants 2014" are near rest14, and rest15 is not."""

    def likeness(other: str) -> float:
        years = [{digits[-2:] for digits in re.findall(r"\d+", text)} for text in (name, other)]
        a, b = (re.sub(r"[\W\d_]", "", text.casefold()) for text in (name, other))
        if not (a and b) or (all(years) and not years[0] & years[1]):
            return 0
        return max(SequenceMatcher(None, a, b).ratio(), 0.8 * (len(b) > 2 and b in a))

    nearest = max(sorted(known), key=likeness, default=None)
    return nearest if nearest and likeness(nearest) >= 0.7 else None
