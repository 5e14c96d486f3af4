"""Themes that nobody named: those of the catalogue that a file speaks of, and what is left."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from absahub.analysis.themes.clauses import ReaderCache
from absahub.analysis.themes.files import ANY, GENERAL, OTHER, Themes, catalogue
from absahub.analysis.themes.phrases import strip_judgement
from absahub.analysis.themes.scoring import ClauseTable, clauses_of_mentions, with_opinions
from absahub.dataset_scripts.entries import fold_text

_MOST_THEMES = 15
_LEAST_SHARE, _FEWEST_REVIEWS = 0.01, 3
_MOST_SHARED = 0.5  # of a theme's clauses, with the themes that were picked before it
_SURE = 0.5  # the probability from which a clause counts in picking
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
    picking = _Picking(clauses, reader, count, given or {})
    general = {GENERAL: catalogue()[GENERAL]} if picking.general.any() and not given else {}
    common = {name: own for name, own in catalogue().items() if name != GENERAL}
    room = (count or _MOST_THEMES) - len(general)
    first = picking.pick(common, room)
    # What the catalogue lacks may matter more than the least of its own, so all compete again.
    left = _left_over(clauses, mentions, picking.covered | picking.general, reader)
    picking = _Picking(clauses, reader, count, given or {})
    found = picking.pick(first | {n: own for n, own in left.items() if n not in first}, room)
    return found | general


class _Picking:
    """Takes, each time, the theme that adds most to what those before it cover."""

    def __init__(
        self, clauses: ClauseTable, reader: ReaderCache, count: int | None, given: Themes
    ) -> None:
        self.clauses, self.reader = clauses, reader
        reviews = len(clauses.starts)
        usual = max(_LEAST_SHARE * reviews, min(_FEWEST_REVIEWS, np.ceil(reviews / 10)))
        self.fewest = 1 if count else usual
        self.taken = {fold_text(name) for name in (*given, ANY, OTHER)}
        self.picked = list(self._found_in(given).max(-1).T) if given else []
        self.covered = np.any([np.zeros(len(clauses.places), bool), *self.picked], 0)
        self.general = self._found_in({GENERAL: catalogue()[GENERAL]}).any((1, 2))

    def _found_in(self, themes: Themes) -> np.ndarray:
        """(clauses, themes, 2)"""
        return self.clauses.probabilities(with_opinions(self.reader.weights(themes))) >= _SURE

    def pick(self, candidates: Themes, room: int) -> dict[str, list[str]]:
        if not candidates:
            return {}
        names, found = list(candidates), self._found_in(candidates)
        # Complaints weigh as much as all the praise, since they are what the themes are for.
        complaints, praise = np.maximum(found.any(1).sum(0), 1)
        worth, has = found @ [np.clip(praise / complaints, 1, 5), 1], found.max(-1)
        is_open = np.array([fold_text(name) not in self.taken for name in names])
        is_open &= has[self.general].sum(0) <= _MOST_SHARED * has.sum(0)
        chosen: dict[str, list[str]] = {}
        while len(chosen) < room:
            fresh = has & ~self.covered[:, None]
            is_open &= np.maximum.reduceat(fresh, self.clauses.starts).sum(0) >= self.fewest
            is_open &= fresh.sum(0) > (1 - _MOST_SHARED) * has.sum(0)
            for earlier in self.picked:  # nor may it swallow one
                is_open &= has[earlier].sum(0) <= _MOST_SHARED * earlier.sum()
            if not is_open.any():
                break
            best = int(np.where(is_open, worth[~self.covered].sum(0), -1).argmax())
            chosen[names[best]] = list(candidates[names[best]])
            self.picked.append(has[:, best])
            self.covered = self.covered | has[:, best]
        return chosen


def _left_over(
    clauses: ClauseTable, mentions: pd.DataFrame, covered: np.ndarray, reader: ReaderCache
) -> dict[str, list[str]]:
    """Clusters of the targets of opinions under no theme, each named by its commonest."""
    pairs = clauses_of_mentions(clauses.places, mentions[mentions["sign"] != 0])
    own = mentions.loc[pairs["mention"][~covered[pairs["clause"]]]]
    counts = own.drop_duplicates(["review", "aspect"])["aspect"].value_counts()
    targets = [name for name, n in counts.items() if n > 1 and strip_judgement(name)]
    if not (targets := targets[:_MOST_TARGETS]):
        return {}
    clusters = np.ones(1)
    if len(targets) > 1:
        vectors = reader.weights({name: [] for name in targets})[:, 0, :-1]
        clusters = fcluster(linkage(vectors, "average", "cosine"), _SAME_THEME, "distance")
    members = pd.Series(targets).groupby(clusters, sort=False).agg(list)
    return {own[0][0].upper() + own[0][1:]: own[:_MOST_EXAMPLES] for own in members}
