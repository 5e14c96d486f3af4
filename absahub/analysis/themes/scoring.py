"""The probability that each clause, and so each review, complains of a theme or praises it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike
from pyarrow.compute import match_substring_regex
from scipy.special import expit

from absahub.analysis.themes.clauses import ReaderCache
from absahub.analysis.themes.files import Themes

SIGNS = -1, 1  # along the last axis of every array of scores
_CHUNK = 4096  # reviews
# These were chosen on the validation sets of `benchmarks.theme_reader`.
THRESHOLD = 0.4
_NAMED = 2.0  # added to the logit of a theme whose name or example is in the clause
_OPINION = 1.0  # added to the logit of the polarity of an opinion in the clause
_RIDGE, _CONTRAST_GAIN = 1.0, 1.15
_PLURAL = re.compile(r"(?<=\w\w[^s])s$")


class Part(NamedTuple):
    """A passage of a review."""

    review: int
    offset: int  # where it starts in the review's text
    text: str
    follows_opinions: bool  # its polarity is that of its opinions, and not the reader's


@dataclass(frozen=True)
class ClauseTable:
    """The clauses of some reviews, in order. A review has at least one."""

    places: pd.DataFrame  # review, first, last, text
    vectors: np.ndarray  # (clauses, width)
    opinions: np.ndarray  # (clauses, 2): whether an opinion of each sign was found in it
    is_settled: np.ndarray  # (clauses,): whether `opinions` decides its polarity
    named: np.ndarray  # (clauses, themes or 1): whether it has the theme's name or an example

    @classmethod
    def of(cls, parts: Sequence[Part], mentions: pd.DataFrame, reader: ReaderCache) -> Self:
        """A clause that only holds a request is settled too, as neither complaint nor praise."""
        found = reader.clauses([part.text for part in parts])
        counts = [len(clauses.spans) for clauses in found]
        numbers = [(part.review, part.offset, part.follows_opinions) for part in parts]
        reviews, offsets, follows = (np.repeat(c, counts) for c in zip(*numbers, strict=True))
        spans = np.concatenate([clauses.spans for clauses in found]) + offsets[:, None]
        places = pd.DataFrame({"review": reviews, "first": spans[:, 0], "last": spans[:, 1]})
        places["text"] = [
            part.text[start:end]
            for part, clauses in zip(parts, found, strict=True)
            for start, end in clauses.spans.tolist()
        ]
        pairs = clauses_of_mentions(places, mentions).join(mentions[["sign", "request"]], "mention")
        opinions = np.column_stack(
            [places.index.isin(pairs["clause"][pairs["sign"] == sign]) for sign in SIGNS]
        )
        asks = places.index.isin(pairs["clause"][pairs["request"].astype(bool)])
        vectors = np.concatenate([clauses.vectors for clauses in found])
        return cls(places, vectors, opinions, follows | asks, np.zeros((len(places), 1), bool))

    def for_themes(self, themes: Themes) -> Self:
        """A person expects their own words to count, even those that the reader does not know."""
        texts, named = pa.array(self.places["text"]), []
        for name, examples in themes.items():
            stems = (_PLURAL.sub("", " ".join(words.split())) for words in (name, *examples))
            either = "|".join(re.escape(stem) for stem in stems if stem)
            pattern = rf"(^|\PL)({either})(s|es|ed|ing)?(\PL|$)"
            named.append(np.array(match_substring_regex(texts, pattern, ignore_case=True)))
        return replace(self, named=np.column_stack(named))

    def take(self, rows: np.ndarray | slice) -> Self:
        places = self.places.iloc[rows].reset_index(drop=True)
        arrays = self.vectors, self.opinions, self.is_settled, self.named
        return type(self)(places, *(array[rows] for array in arrays))

    def of_reviews(self, reviews: ArrayLike) -> Self:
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
        logits = logits.reshape(len(logits), -1, 3)
        logits[..., 0] += _NAMED * self.named
        gates = expit(logits)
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
    weights = np.pad(weights, ((0, 0), (0, 0), (0, 2)))
    weights[:, 1:, -2:] = _OPINION * np.outer(SIGNS, SIGNS)
    return weights


def contrasted(weights: np.ndarray) -> np.ndarray:
    """The reader's weights, with less of what the themes have in common.

    In a trade that the reader does not know, every theme and every clause is mainly about that
    trade. A ridge regression of the themes on each other leaves what tells them apart.
    """
    topics = weights[:, 0, :-1]
    lengths = np.linalg.norm(topics, axis=1, keepdims=True)
    units = topics / lengths
    apart = np.linalg.solve(units @ units.T + _RIDGE * np.eye(len(units)), units)
    weights = weights.copy()
    weights[:, 0, :-1] = _CONTRAST_GAIN * lengths * apart / (apart * units).sum(1, keepdims=True)
    return weights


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
