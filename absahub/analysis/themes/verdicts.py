"""The corrections of single findings in a filled-in check.csv, which 0.2.0 wrote."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from absahub.analysis.inputs.export import Export
from absahub.analysis.themes.sorting import Answers
from absahub.dataset_scripts.entries import fold_text
from absahub.dataset_scripts.readers.check_sheet import Verdict
from absahub.errors import AbsahubError, unknown_name
from absahub.text.words import text_key

logger = logging.getLogger(__name__)


def apply_verdicts(
    verdicts: Sequence[Verdict],
    mentions: pd.DataFrame,
    export: Export,
    answers: Answers,
    successors: Mapping[str, str | None],
    signs: Mapping[str, int],
) -> pd.DataFrame:
    """Correct `answers`, and return the corrected mentions.

    A finding is known by its words, since a later model may not give the same one.
    """
    if not verdicts:
        return mentions
    mentions, labels = mentions.copy(), {fold_text(name): name for name in signs}
    keys, confirmed = export.reviews["text"].map(text_key), []
    for verdict in verdicts:
        cells, label = verdict.cells, verdict.label or fold_text(verdict.cells["model_label"])
        if label not in labels:
            raise AbsahubError(f"{verdict.where}: {unknown_name('label', label, signs)}")
        if (review := _review_of(verdict, keys, export.reviews["row"])) is None:
            logger.warning(f"{verdict.where}: no review has these words now, so it is left out.")
            continue
        own = _mention_of(verdict, mentions[mentions["review"] == review])
        theme, sign = _theme(verdict, successors), signs[labels[label]]
        if not verdict.right:
            was = successors.get(fold_text(cells["model_theme"]))
            wrong = [(was, signs.get(cells["model_label"], 0))]
            wrong += mentions.loc[own, ["theme", "sign"]].itertuples(index=False)
            for name, side in ((name, side) for name, side in wrong if name and side):
                answers.flags[review, answers.names.index(name), int(side > 0)] = False
        if verdict.struck_out:
            mentions = mentions.drop(own)
        else:
            mentions.loc[own, ["label", "sign"]] = labels[label], sign
            mentions.loc[own, "theme"] = theme or mentions.loc[own, "theme"]
            theme = theme or next(iter(mentions.loc[own, "theme"]), None)
            if theme and sign:
                confirmed.append((review, theme, sign))
    for review, theme, sign in confirmed:
        place = review, answers.names.index(theme), int(sign > 0)
        answers.flags[place], answers.scores[place] = True, 1.0
    return mentions


def _review_of(verdict: Verdict, keys: pd.Series, rows: pd.Series) -> int | None:
    """The one in the finding's own row or, if the rows have moved, the first with its words."""
    having = keys.index[keys.str.contains(text_key(verdict.cells["text"]), regex=False)]
    row = verdict.cells["finding"].partition("-")[0].removeprefix("r")
    return next(iter([*having[rows[having].astype(str) == row], *having]), None)


def _mention_of(verdict: Verdict, mentions: pd.DataFrame) -> pd.Index:
    """The one with the finding's words or, as a later model may cut them, with more or fewer."""
    same = nested = pd.Series(True, mentions.index)
    for role, column in (("target", "aspect"), ("expression", "opinion")):
        theirs, keys = text_key(verdict.cells[column]), mentions[role].map(text_key)
        same = same & (keys == theirs)
        nested = nested & keys.map(partial(_are_nested, theirs)).astype(bool)
    return mentions.index[same if same.any() else nested][:1]


def _are_nested(first: str, second: str) -> bool:
    return first == second or (bool(first and second) and (first in second or second in first))


def _theme(verdict: Verdict, successors: Mapping[str, str | None]) -> str | None:
    """Today's name for the theme that the person confirmed or wrote."""
    name = verdict.theme or fold_text(verdict.cells["model_theme"])
    remedy = "If that theme was renamed, write its new name in this row."
    if verdict.theme and name not in successors:
        known = set(filter(None, successors.values()))
        raise AbsahubError(f"{verdict.where}: {unknown_name('theme', name, known)} {remedy}")
    if verdict.theme and not successors[name]:
        logger.warning(f"{verdict.where}: the theme {name!r} is gone, so it is not given. {remedy}")
    return successors.get(name)
