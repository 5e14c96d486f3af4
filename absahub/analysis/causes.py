"""The things that several reviews complain of, or ask for, each named in one reviewer's words."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from absahub.analysis.cause_phrases import find_names, is_specific, trim, without_subject
from absahub.analysis.study import Study
from absahub.analysis.themes.files import GENERAL, OTHER
from absahub.analysis.vectors import TextVectors
from absahub.store.files import fingerprint
from absahub.text.languages import ENGLISH
from absahub.text.privacy import MASK

_CLAUSE = ["review", "first", "last", "context"]
_FEWEST_COMPLAINTS, _FEWEST_REQUESTS = 3, 2
_LEAST_SHARE = 0.0005  # of the reviews
# The least mean cosine between two clusters that are joined. benchmarks.causes chose the first.
_ENGLISH_SIMILARITY, _MULTILINGUAL_SIMILARITY = 0.46, 0.5
_MAX_CLUSTERED = 5000  # clauses; the others join the cluster that they are near
_MOSTLY_ENGLISH = 0.8
_LABEL_WORDS = 3, 7
_LONGEST_LABEL = 90


@dataclass(frozen=True)
class Cause:
    """`clauses` has `review`, `first`, `last` and `context`, once for each review, best first."""

    theme: str
    name: str
    clauses: pd.DataFrame
    is_request: bool = False

    @property
    def reviews(self) -> list[int]:
        return list(self.clauses["review"])

    @property
    def quote(self) -> str:
        """It says more than the name, if a typical clause does."""
        return max(self.clauses["context"].head(), key=len)


class Encoders(NamedTuple):
    english: TextVectors | None
    multilingual: TextVectors | None


def find_causes(study: Study, encoders: Encoders, earlier: Collection[str] = ()) -> list[Cause]:
    """The complaints' and then the requests', the commonest first. An `earlier` name is kept."""
    complaints = study.review_themes[study.review_themes["sign"] < 0]
    complaints = _with_phrases(study, complaints, complaints["context"])
    complaints = complaints[complaints["gist"].map(is_specific).astype(bool)]
    requests = study.requests
    wishes = requests["expression"].where(requests["expression"] != "", requests["context"])
    requests = _with_phrases(study, requests[["theme", "score", *_CLAUSE]], wishes)
    causes = []
    for lines, fewest in ((complaints, _FEWEST_COMPLAINTS), (requests, _FEWEST_REQUESTS)):
        fewest = max(fewest, round(_LEAST_SHARE * len(study.reviews)))
        found = [
            _cause(cluster, earlier, is_request=lines is requests)
            for part, vectors, similarity in _by_language(study, lines, encoders)
            for cluster in _clusters(part, vectors, similarity)
            if cluster["review"].nunique() >= fewest
        ]
        causes += sorted(found, key=lambda cause: (-len(cause.clauses), cause.name))
    return causes


def _with_phrases(study: Study, lines: pd.DataFrame, clauses: pd.Series) -> pd.DataFrame:
    """With `words`, which may become a label, and `gist`, which is what is compared."""
    is_english = study.reviews["language"] == ENGLISH
    # A brand is named by those who do not complain too, unlike a feature that has just broken.
    names = find_names(study.reviews["text"][is_english & ~study.complaints.any(axis=1)])
    words = clauses.map(trim)
    gists = words.map(lambda clause: without_subject(clause, names))
    return lines.assign(words=words, gist=gists.where(lines["review"].map(is_english), words))


def _by_language(
    study: Study, lines: pd.DataFrame, encoders: Encoders
) -> Iterator[tuple[pd.DataFrame, TextVectors, float]]:
    """A few reviews in other languages do not move the English ones to a weaker encoder."""
    is_english = study.reviews["language"] == ENGLISH
    if encoders.english is not None and is_english.mean() >= _MOSTLY_ENGLISH:
        own = lines["review"].map(is_english).astype(bool)
        yield lines[own], encoders.english, _ENGLISH_SIMILARITY
        lines = lines[~own]
    if encoders.multilingual is not None:
        yield lines, encoders.multilingual, _MULTILINGUAL_SIMILARITY


def _clusters(lines: pd.DataFrame, vectors: TextVectors, least: float) -> Iterator[pd.DataFrame]:
    """By average linkage. Each line gets its `similarity` to its cluster as a whole."""
    if lines["review"].nunique() < _FEWEST_REQUESTS:
        return
    # In an order that is random, and the same however the rows are sorted.
    texts = sorted(set(lines["gist"]), key=fingerprint)
    points = vectors(texts)
    labels = _link(points[:_MAX_CLUSTERED], least)
    means = pd.DataFrame(points[: len(labels)]).groupby(labels).mean().to_numpy()
    for start in range(len(labels), len(points), _MAX_CLUSTERED):
        near = points[start : start + _MAX_CLUSTERED] @ means.T
        labels = np.append(labels, np.where(near.max(1) >= least, near.argmax(1), -1))
    similarity = (points * means[labels]).sum(1)
    lines = lines.join(pd.DataFrame({"cluster": labels, "similarity": similarity}, texts), "gist")
    lines = lines[(lines["cluster"] >= 0) & lines.duplicated("cluster", keep=False)]
    yield from (own for _, own in lines.groupby("cluster"))


def _link(points: np.ndarray, least: float) -> np.ndarray:
    if len(points) < 2:
        return np.zeros(len(points), int)
    distances = squareform(1 - points @ points.T, checks=False).clip(0)
    return fcluster(linkage(distances, "average"), 1 - least, "distance") - 1


def _cause(lines: pd.DataFrame, earlier: Collection[str], is_request: bool) -> Cause:
    scores = lines["score"].fillna(1)
    votes = scores.where(~lines["theme"].isin([GENERAL, OTHER]), scores / 2)
    theme = votes.groupby(lines["theme"]).sum().idxmax()
    words = lines["words"].str.count(" ") + 1
    awkwardness = (words - words.clip(*_LABEL_WORDS)).abs() + 9 * lines["words"].str.contains(MASK)
    quality = lines["similarity"] + 0.2 * scores - 0.02 * awkwardness - (lines["theme"] != theme)
    quality += 0.5 * lines["words"].map(_label).isin(earlier)
    best = (
        lines.assign(quality=-quality).sort_values(["quality", "words"]).drop_duplicates("review")
    )
    clauses = best[_CLAUSE]
    return Cause(theme, _label(best["words"].iloc[0]), clauses, is_request)


def _label(words: str) -> str:
    if len(words) <= _LONGEST_LABEL:
        return words
    return f"{words[:_LONGEST_LABEL].rsplit(' ', 1)[0]} …"


def cause_table(study: Study, causes: Sequence[Cause], trends: Sequence[str]) -> pd.DataFrame:
    lines = []
    for cause, trend in zip(causes, trends, strict=True):
        rows = sorted(study.reviews["row"][cause.reviews])
        about = cause.theme, cause.name, len(rows), len(rows) / len(study.reviews), cause.quote
        lines.append((*about, trend, " ".join(map(str, rows)), cause.is_request))
    columns = ["theme", "cause", "reviews", "share", "quote", "trend", "rows", "is_request"]
    return pd.DataFrame(lines, columns=columns)
