"""From one sentence's scores to its opinions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from absahub.modeling.structured.pairs.head import PairScores
from absahub.modeling.structured.pairs.labels import EXPRESSION, HOLDER, IMPLICIT, TARGET
from absahub.text.opinion_graphs import TokenOpinion

_NEGLIGIBLE = 0.02
_MOST_GUESSES = 300  # an untrained model doubts every pair


@dataclass
class Guess:
    holder: frozenset[int]
    target: frozenset[int]
    expression: frozenset[int]
    filled: float  # grows as rivals that share its target are pooled
    polarity: NDArray  # probabilities, which grow as any rival is pooled
    categories: NDArray  # logits

    def repeats(self, surer: "Guess") -> bool:
        """Whether this is only another guess at the same opinion.

        It is if they share words in both roles or, when unlikely, differ by leaving one implicit.
        """
        roles = (self.target, surer.target), (self.expression, surer.expression)
        if all(ours & theirs or ours == theirs for ours, theirs in roles):
            return True
        doubt = self.filled < 0.5 and self.polarity.argmax() == surer.polarity.argmax()
        return doubt and all(ours & theirs or not (ours and theirs) for ours, theirs in roles)


def find_pairs(
    scores: PairScores, kinds: Sequence[str], threshold: float, holders: bool
) -> Iterator[tuple[TokenOpinion, int | None, float]]:
    """Each opinion with its category and probability.

    Doubt about its category lowers that, and doubt about its words does not.
    """
    kept: list[Guess] = []
    for guess in _guesses(scores, min(_NEGLIGIBLE, threshold), holders):
        if surer := next((surer for surer in kept if guess.repeats(surer)), None):
            surer.polarity += guess.polarity
            surer.filled += guess.filled * bool(guess.target & surer.target)
        else:
            kept.append(guess)
    for guess in kept:
        probability = float(guess.polarity.max() / max(guess.polarity.sum(), 1))
        category = int(guess.categories.argmax()) if guess.categories.size else None
        if category is not None:
            probability *= 1 / float(np.exp(guess.categories - guess.categories.max()).sum())
        if probability > threshold:
            name = kinds[int(guess.polarity.argmax())]
            # Guesses that leave the target implicit vouch for the opinion, but not for a target.
            doubtful = guess.expression and guess.filled < min(threshold, 0.5)
            target: frozenset[int] = frozenset() if doubtful else guess.target
            opinion = TokenOpinion(guess.holder, target, guess.expression, name)
            yield opinion, category, probability


def _guesses(scores: PairScores, least: float, holders: bool) -> Iterator[Guess]:
    """The likeliest first."""
    filled, polarity = scores.filled.sigmoid().numpy(), scores.polarity.softmax(-1).numpy()
    ends, category = scores.ends.argmax(1).tolist(), scores.category.numpy()
    holder_of = scores.holder.argmax(1).tolist()

    def words(first: int, role: int) -> frozenset[int]:
        return frozenset(() if first == IMPLICIT else range(first - 1, ends[first][role]))

    likely = np.argwhere(filled > least).tolist()
    for row, column in sorted(likely, key=lambda pair: -filled[*pair])[:_MOST_GUESSES]:
        yield Guess(
            words(holder_of[row] if holders else IMPLICIT, HOLDER),
            words(column, TARGET),
            words(row, EXPRESSION),
            float(filled[row, column]),
            filled[row, column] * polarity[row, column],
            category[row, 0] + category[column, 1],
        )
