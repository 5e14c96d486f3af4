"""What the checked reviews say of the model's accuracy, and so of every share."""

from dataclasses import dataclass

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

    def corrections(self, answers: Answers, counted: pd.Index) -> Corrections:
        """For each theme, and for any."""

        def with_any(array: np.ndarray) -> np.ndarray:
            return np.concatenate([array, array.max(1, keepdims=True)], 1)

        flags, scores = with_any(answers.flags[counted]), with_any(answers.scores[counted])
        labels = with_any(np.where(np.isnan(self.labels), self.flags, self.labels))
        errors, is_known = labels - with_any(self.scores), ~np.isnan(self.labels[..., 0])
        # A review says whether it complains at all only if it was checked for nearly every theme.
        is_known = np.column_stack([is_known, (~is_known).sum(1) <= 1])
        by_reader = {*answers.by_reader, ANY} if answers.by_reader else set()
        return {
            (name, sign): correct(
                flags[:, theme, side],
                scores[:, theme, side],
                counted.isin(self.reviews[is_known[:, theme]]),
                errors[is_known[:, theme], theme, side],
                reader_error(scores[:, theme, side]) if name in by_reader else _OPINIONS_ERROR,
            )
            for theme, name in enumerate([*answers.names, ANY])
            for side, sign in enumerate(SIGNS)
        }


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
