"""The probability that each clause, and so each review, complains of a theme or praises it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from absahub.analysis.themes.clauses import ReaderCache

SIGNS = -1, 1  # along the last axis of every array of scores
_CHUNK = 4096  # reviews


class Part(NamedTuple):
    """A passage of a review."""

    review: int
    offset: int  # where it starts in the review's text
    text: str
    follows_opinions: bool  # its polarity is that of its opinions, and not the reader's


@dataclass(frozen=True)
class ClauseTable:
    """The clauses of some reviews, in order. A review has at least one."""

    places: pd.DataFrame  # review, first, last
    vectors: np.ndarray  # (clauses, width)
    opinions: np.ndarray  # (clauses, 2): whether an opinion of each sign was found in it
    is_settled: np.ndarray  # (clauses,): whether `opinions` decides its polarity

    @classmethod
    def of(cls, parts: Sequence[Part], mentions: pd.DataFrame, reader: ReaderCache) -> Self:
        """A clause that only holds a request is settled too, as neither complaint nor praise."""
        found = reader.clauses([part.text for part in parts])
        counts = [len(clauses.spans) for clauses in found]
        reviews, offsets, _, follows = (np.repeat(c, counts) for c in zip(*parts, strict=True))
        spans = np.concatenate([clauses.spans for clauses in found]) + offsets[:, None]
        places = pd.DataFrame({"review": reviews, "first": spans[:, 0], "last": spans[:, 1]})
        pairs = clauses_of_mentions(places, mentions).join(mentions[["sign", "request"]], "mention")
        opinions = np.column_stack(
            [places.index.isin(pairs["clause"][pairs["sign"] == sign]) for sign in SIGNS]
        )
        asks = places.index.isin(pairs["clause"][pairs["request"].astype(bool)])
        vectors = np.concatenate([clauses.vectors for clauses in found])
        return cls(places, vectors, opinions, follows | asks)

    def take(self, rows: np.ndarray | slice) -> Self:
        places = self.places.iloc[rows].reset_index(drop=True)
        return type(self)(places, self.vectors[rows], self.opinions[rows], self.is_settled[rows])

    def of_reviews(self, reviews: Sequence[int]) -> Self:
        return self.take(np.flatnonzero(self.places["review"].isin(reviews)))

    @cached_property
    def starts(self) -> np.ndarray:
        """Each review's first clause."""
        return np.flatnonzero(self.places["review"].diff().ne(0))

    @property
    def reviews(self) -> np.ndarray:
        return self.places["review"].to_numpy()[self.starts]

    def chunks(self) -> Iterator[Self]:
        bounds = [*self.starts[::_CHUNK], len(self.places)]
        return (self.take(slice(*pair)) for pair in pairwise(bounds))

    @cached_property
    def features(self) -> np.ndarray:
        """(clauses, width + 3): the unit vector, a one for the bias, and `opinions`."""
        vectors = self.vectors.astype(np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.column_stack([vectors, np.ones(len(vectors), np.float32), self.opinions])

    def gates(self, weights: np.ndarray) -> np.ndarray:
        """(clauses, themes, 3): it speaks of the theme; and if so, it complains; it praises."""
        logits = self.features @ weights.reshape(-1, weights.shape[-1]).T.astype(np.float32)
        gates = expit(logits).reshape(len(logits), -1, 3)
        gates[self.is_settled, :, 1:] = self.opinions[self.is_settled, None]
        return gates

    def probabilities(self, weights: np.ndarray) -> np.ndarray:
        """(clauses, themes, 2)"""
        gates = self.gates(weights)
        return gates[..., :1] * gates[..., 1:]

    def best(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each review's highest of its clauses' `probabilities`, and the first clause with it."""
        scores = np.maximum.reduceat(probabilities, self.starts)
        sizes = np.diff(self.starts, append=len(probabilities))
        rows = np.arange(len(probabilities))[:, None, None]
        rows = np.where(probabilities == np.repeat(scores, sizes, 0), rows, len(rows))
        return scores, np.minimum.reduceat(rows, self.starts)


def with_opinions(weights: np.ndarray) -> np.ndarray:
    """The reader's weights, and one more for each column of `ClauseTable.opinions`."""
    return np.pad(weights, ((0, 0), (0, 0), (0, 2)))


def clauses_of_mentions(places: pd.DataFrame, mentions: pd.DataFrame) -> pd.DataFrame:
    """Pairs of a `mention` and a `clause`: those that hold its expression, or else its target."""
    spans = []
    for marks, sentence in zip(mentions["marks"], mentions["sentence"], strict=True):
        own = [mark for mark in marks if not mark[2]] or marks or [sentence]
        spans.append((min(span[0] for span in own), max(span[1] for span in own)))
    table = pd.DataFrame(spans, mentions.index.rename("mention"), ["start", "end"])
    table = table.assign(review=mentions["review"]).reset_index()
    # One number for a review and an offset lets a sorted search stand for a join.
    step = int(max(places["last"].max(), table["end"].max() if len(table) else 0)) + 1
    firsts, lasts = (places["review"] * step + places[bound] for bound in ("first", "last"))
    low = lasts.searchsorted(table["review"] * step + table["start"], "right")
    high = firsts.searchsorted(table["review"] * step + table["end"], "left")
    counts = np.maximum(high - low, 0)
    clause = np.arange(counts.sum()) + np.repeat(low - (counts.cumsum() - counts), counts)
    return pd.DataFrame(
        {"mention": np.repeat(table["mention"].to_numpy(), counts), "clause": clause}
    )
