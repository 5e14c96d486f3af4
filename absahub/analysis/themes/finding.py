"""Themes that nobody named: those of the catalogue that a file speaks of, and what is left."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from absahub.analysis.themes.clauses import ReaderCache
from absahub.analysis.themes.files import ANY, GENERAL, OTHER, Themes, catalogue
from absahub.analysis.themes.phrases import strip_judgement
from absahub.analysis.themes.scoring import SIGNS, ClauseTable, clauses_of_mentions, with_opinions
from absahub.dataset_scripts.entries import fold_text

_MOST_THEMES = 15
_LEAST_SHARE, _FEWEST_REVIEWS = 0.01, 3
_LIKELY, _SURE = 0.5, 0.8  # probabilities
_LEAST_WON, _LEAST_SURE = 1 / 3, 1 / 4  # of a theme's clauses, and of those that it wins
_MOST_TARGETS, _MOST_EXAMPLES = 60, 6
_SAME_THEME = 0.3  # a cosine distance


def find_themes(
    clauses: ClauseTable,
    mentions: pd.DataFrame,
    reader: ReaderCache,
    count: int | None = None,
    given: Themes | None = None,
) -> dict[str, list[str]]:
    """Those beside the `given`, and fewer than `count` only if too few things were said."""
    reviews = len(clauses.starts)
    fewest = 1 if count else max(_LEAST_SHARE * reviews, min(_FEWEST_REVIEWS, reviews / 10))
    contest = _Contest(clauses, reader, fewest)
    contest.enter(given or {}, np.zeros(len(clauses.places), bool))
    contest.enter(catalogue(), contest.has.any(1))
    covered = contest.has[:, contest.ranking()["is_clear"]].any(1)
    contest.enter(_left_over(clauses, mentions, covered, reader, fewest), covered)

    ranking = contest.ranking().drop(list(given or ()), errors="ignore")
    ranking = ranking[ranking["worth"] > 0 if count else ranking["is_clear"]]
    names = ranking.sort_values(["is_clear", "worth"], ascending=False, kind="stable").index
    general = [GENERAL] * (GENERAL in names and not given)
    names = names.drop(GENERAL, errors="ignore")[: (count or _MOST_THEMES) - len(general)]
    return {name: list(contest.themes[name]) for name in (*names, *general)}


class _Contest:
    """Each clause goes to the one theme that it is likeliest to have."""

    def __init__(self, clauses: ClauseTable, reader: ReaderCache, fewest: float) -> None:
        self.clauses, self.reader, self.fewest = clauses, reader, fewest
        self.themes: dict[str, Sequence[str]] = {}
        self.scores = np.zeros((len(clauses.places), 0, len(SIGNS)), np.float32)

    @property
    def has(self) -> Any:
        """(clauses, themes)"""
        return (self.scores >= _LIKELY).any(-1)

    def enter(self, themes: Themes, covered: np.ndarray) -> None:
        """Let in those whose clauses are mostly not `covered`."""
        taken = {fold_text(name) for name in (*self.themes, ANY)}
        if own := {name: e for name, e in themes.items() if fold_text(name) not in taken}:
            weights = with_opinions(self.reader.weights(own))
            scores = self.clauses.for_themes(own).probabilities(weights)
            has = scores.max(-1) >= _LIKELY
            is_new = 2 * has[covered].sum(0) < has.sum(0)
            self.themes.update(compress(own.items(), is_new))
            self.scores = np.concatenate([self.scores, scores[:, is_new]], 1)

    def _reviews(self, flags: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(flags, self.clauses.starts).sum(0)

    def ranking(self) -> pd.DataFrame:
        """A theme is clear if it surely wins in enough reviews, and does not repeat others."""
        either = self.scores.max(-1)
        wins = self.has & (either == either.max(1, keepdims=True, initial=0))
        sure = wins & (either >= _SURE)
        is_clear = self._reviews(sure) >= self.fewest
        is_clear &= wins.sum(0) >= _LEAST_WON * self.has.sum(0)
        is_clear &= sure.sum(0) >= _LEAST_SURE * wins.sum(0)
        complaints, praise = self._reviews(wins[..., None] & (self.scores >= _LIKELY)).T
        # Complaints weigh as much as all the praise, since they are what the themes are for.
        worth = np.clip(praise.sum() / max(complaints.sum(), 1), 1, 5) * complaints + praise
        return pd.DataFrame({"worth": worth, "is_clear": is_clear}, list(self.themes))


def _left_over(
    clauses: ClauseTable,
    mentions: pd.DataFrame,
    covered: np.ndarray,
    reader: ReaderCache,
    fewest: float,
) -> dict[str, list[str]]:
    """Clusters of the targets of opinions under no theme, each named by its commonest."""
    pairs = clauses_of_mentions(clauses.places, mentions[mentions["sign"] != 0])
    own = mentions.loc[pairs["mention"][~covered[pairs["clause"]]]]
    counts = own.drop_duplicates(["review", "aspect"])["aspect"].value_counts()
    targets = [name for name, n in counts.items() if n > 1 and strip_judgement(name)]
    targets = [name for name in targets if fold_text(name) != OTHER]
    if not (targets := targets[:_MOST_TARGETS]):
        return {}
    clusters = np.ones(1)
    if len(targets) > 1:
        vectors = reader.weights({name: [] for name in targets})[:, 0, :-1]
        clusters = fcluster(linkage(vectors, "average", "cosine"), _SAME_THEME, "distance")
    members = pd.Series(targets).groupby(clusters, sort=False).agg(list)
    common = (own for own in members if counts[own].sum() >= fewest)
    return {own[0][0].upper() + own[0][1:]: own[:_MOST_EXAMPLES] for own in common}
