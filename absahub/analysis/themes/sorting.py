"""Which themes each review complains of and praises, by the reader or else by the main aspects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from absahub.analysis.themes.files import OTHER
from absahub.analysis.themes.scoring import SIGNS, THRESHOLD, ClauseTable, clauses_of_mentions

_SPOKEN_OF = 0.5


@dataclass
class Answers:
    """Each array is (reviews, themes, 2), for a complaint and for praise."""

    names: list[str]
    scores: np.ndarray
    flags: np.ndarray
    first: np.ndarray  # with `last`, the bounds of the evidence in the review's text
    last: np.ndarray
    by_reader: Sequence[str] = ()  # the themes that the reader scored

    @classmethod
    def blank(cls, texts: Sequence[str], names: Sequence[str]) -> Self:
        """Until there is better evidence, it is the whole text."""
        names = list(dict.fromkeys([*names, OTHER]))
        shape = len(texts), len(names), len(SIGNS)
        last = np.zeros(shape, np.int32) + np.array(list(map(len, texts)), np.int32)[:, None, None]
        return cls(names, np.zeros(shape, np.float32), np.zeros(shape, bool), 0 * last, last)

    def read(
        self,
        clauses: ClauseTable,
        fits: Sequence[np.ndarray],
        mentions: pd.DataFrame,
    ) -> pd.Series:
        """Fill in the mean of the fits' answers. Return the theme of each mention's clause."""
        count, by_sign = len(fits[0]), []
        self.by_reader = self.names[:count]
        for chunk in clauses.chunks():
            spoken = np.zeros((len(chunk.places), count))
            probabilities = np.zeros((*spoken.shape, len(SIGNS)))
            for gates in map(chunk.gates, fits):
                spoken += gates[..., 0] / len(fits)
                probabilities += gates[..., :1] * gates[..., 1:] / len(fits)
            scores, best = chunk.best(probabilities)
            own = chunk.reviews, slice(count)
            self.scores[own], self.flags[own] = scores, scores >= THRESHOLD
            self.first[own], self.last[own] = (
                chunk.places[b].to_numpy()[best] for b in ("first", "last")
            )
            topic = np.where(spoken.max(1) >= _SPOKEN_OF, spoken.argmax(1), -1)[:, None]
            signed = np.where(probabilities.max(1) >= THRESHOLD, probabilities.argmax(1), topic)
            by_sign.append(np.column_stack([signed[:, 0], topic, signed[:, 1]]))
        pairs = clauses_of_mentions(clauses.places, mentions)
        signs = mentions["sign"][pairs["mention"]].to_numpy()
        pairs["theme"] = np.concatenate(by_sign)[pairs["clause"], signs + 1]
        themes = pairs[pairs["theme"] >= 0].groupby("mention")["theme"].first()
        return themes.map(dict(enumerate(self.names))).reindex(mentions.index).fillna(OTHER)

    def add(self, mentions: pd.DataFrame) -> None:
        """Let these opinions count under their `theme`. The surest is the evidence."""
        own = mentions[mentions["sign"] != 0].assign(score=mentions["score"].fillna(1.0))
        own = own.sort_values("score", ascending=False, kind="stable")
        own = own.drop_duplicates(["review", "theme", "sign"])
        themes = own["theme"].map(self.names.index).to_numpy(int)
        place = own["review"].to_numpy(), themes, (own["sign"] > 0).to_numpy(int)
        self.flags[place], self.scores[place] = True, own["score"]
        self.first[place], self.last[place] = own["first"], own["last"]

    def table(self, texts: pd.Series) -> pd.DataFrame:
        """A row for each theme and sign that the reviews of these `texts` have."""
        place = np.nonzero(self.flags)
        table = pd.DataFrame(
            {
                "review": place[0],
                "theme": np.array(self.names, object)[place[1]],
                "sign": np.array(SIGNS)[place[2]],
                "score": self.scores[place].astype(float),
                "first": self.first[place].astype(int),
                "last": self.last[place].astype(int),
            }
        )
        table = table[table["review"].isin(texts.index)].reset_index(drop=True)
        spans = zip(texts[table["review"]], table["first"], table["last"], strict=True)
        return table.assign(context=pd.Series([text[a:b] for text, a, b in spans], dtype=object))
