"""What the checked reviews say of the model's accuracy, and so of every share."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from absahub.analysis.themes.files import ANY
from absahub.analysis.themes.labels import SAMPLE
from absahub.analysis.themes.scoring import SIGNS
from absahub.analysis.themes.sorting import Answers
from absahub.stats.prediction_powered import Corrected, correct

# `python -m benchmarks.theme_reader --validate` shows how often the intervals hold with these.
_LOGIT_ERROR = 2.5  # the standard deviation of a shift of a theme's logits, at the most doubt
_SAMPLE_ERROR = 1 / 400  # the `Corrected.error` that is left once `SAMPLE` reviews are checked
_OPINIONS_ERROR = 1 / 60  # assumed, for what is counted from opinions and not by the reader
Corrections = dict[tuple[str, int], Corrected]  # by theme and sign


@dataclass(frozen=True)
class Checks:
    """The arrays are (checked reviews, themes, 2). A label is NaN where it was not checked."""

    reviews: np.ndarray
    labels: np.ndarray
    scores: np.ndarray  # with `flags`, the answers of a fit that did not see the review
    flags: np.ndarray

    def overrule(self, answers: Answers) -> None:
        is_known, own = ~np.isnan(self.labels), self.reviews
        answers.flags[own] = np.where(is_known, self.labels == 1, answers.flags[own])
        answers.scores[own] = np.where(is_known, self.labels, answers.scores[own])

    def accuracy(self, names: list[str]) -> pd.DataFrame:
        """Of a theme's complaints and praise together."""
        is_known = ~np.isnan(self.labels)
        given, true = self.flags & is_known, self.labels == 1
        right, given, true = (pd.Series(a.sum((0, 2))) for a in (given & true, given, true))
        table = pd.DataFrame({"theme": names, "precision": right / given, "recall": right / true})
        table = table.assign(checked=is_known[..., 0].sum(0), found=given, labelled=true)
        return table[table["checked"] > 0].reset_index(drop=True)

    def corrections(self, answers: Answers, counted: pd.Index, unsampled: float) -> Corrections:
        """For each theme, and for any. The `unsampled` part keeps the error of unchecked data."""

        def with_any(array: np.ndarray) -> np.ndarray:
            return np.concatenate([array, array.max(1, keepdims=True)], 1)

        flags, scores = with_any(answers.flags[counted]), with_any(answers.scores[counted])
        labels = with_any(np.where(np.isnan(self.labels), self.flags, self.labels))
        held_out, is_known = with_any(self.scores), ~np.isnan(self.labels[..., 0])
        # A review says whether it complains at all only if it was checked for nearly every theme.
        is_known = np.column_stack([is_known, (~is_known).sum(1) <= 1])
        by_reader = {*answers.by_reader, ANY} if answers.by_reader else set()
        corrections = {}
        for (theme, name), (side, sign) in product(
            enumerate([*answers.names, ANY]), enumerate(SIGNS)
        ):
            own, known = (slice(None), theme, side), is_known[:, theme]
            usual = reader_error(scores[own]) if name in by_reader else _OPINIONS_ERROR
            is_checked, sample = (
                counted.isin(self.reviews[known]),
                (labels[own][known], held_out[own][known]),
            )
            weights, error = correct(flags[own], scores[own], is_checked, *sample, usual)
            corrections[name, sign] = Corrected(weights, error + known.any() * unsampled**2 * usual)
        return corrections


def unsampled_share(arrivals: np.ndarray, checked: np.ndarray, gone: int) -> float:
    """The share of the reviews that the checked ones do not stand for, as they came at other times.

    The arrays number the export in which each review came. `gone` checked ones are in none now.
    """
    if not (sample := len(checked) + gone) or not len(arrivals):
        return 0.0
    sizes = np.bincount(arrivals)
    sampled = np.bincount(checked, minlength=len(sizes))
    return float(np.maximum(sizes / len(arrivals) - sampled / sample, 0).sum())


def reader_error(scores: np.ndarray) -> float:
    """The `Corrected.error` of a share that nobody checked. It grows with the reader's doubt.

    A small shift of every logit moves the share by that shift times the mean of p(1 - p). The
    shift is larger for a theme whose reviews the reader hardly tells from the others.
    """
    scores = scores.astype(float)
    doubt, most_doubt = np.mean(scores * (1 - scores)), scores.mean() * (1 - scores.mean())
    if not doubt:
        return _SAMPLE_ERROR
    shift = _LOGIT_ERROR * doubt / most_doubt
    return _SAMPLE_ERROR + (shift * doubt) ** 2 / most_doubt


def expected_error(reviews: int) -> float:
    """What checking the whole sheet would leave of the model's error."""
    return _SAMPLE_ERROR * max(1 - SAMPLE / max(reviews, 1), 0)
