"""A random sample of the findings for a person to check, and what their answers change."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from absahub.analysis.mentions import in_cell
from absahub.analysis.themes.assigning import OTHER, Themes
from absahub.dataset_scripts.entries import fold_text
from absahub.dataset_scripts.readers.check_sheet import COLUMNS, Verdict
from absahub.errors import AbsahubError, unknown_name
from absahub.stats.proportions import wilson_interval
from absahub.store.files import fingerprint

SAMPLE = 50

logger = logging.getLogger(__name__)


def _finding_id(row: int, mention: Any) -> str:
    own = in_cell(mention)
    return f"r{row}-{fingerprint([own['context'], own['marks'], mention.label])[:8]}"


def check_sheet(mentions: pd.DataFrame, rows: pd.Series) -> pd.DataFrame:
    """`rows` has each review's number in the file."""
    lines = []
    for mention in mentions.sample(min(SAMPLE, len(mentions)), random_state=0).itertuples():
        start = next((at - mention.first for at, _, is_target in mention.marks if is_target), None)
        words = mention.context, mention.target, mention.expression
        answers, id = (mention.label, mention.theme), _finding_id(rows[mention.review], mention)
        lines.append((*words, *answers, "", start, *answers, id))
    return pd.DataFrame(lines, columns=COLUMNS, dtype=object)


def theme_successors(themes: Themes, earlier: Themes) -> dict[str, str | None]:
    """Today's name for each theme that there has been, by its folded name.

    A theme that is gone lives on in the one that has most of its examples, if there is one.
    """
    examples = {name: set(map(fold_text, own)) for name, own in themes.items()}
    successors: dict[str, str | None] = {}
    for name, own in earlier.items():
        old = set(map(fold_text, own))
        shared = {new: len(old & examples[new]) for new in themes}
        heirs = [new for new in themes if 2 * shared[new] >= len(old) > 0]
        successors[fold_text(name)] = max(heirs, key=shared.__getitem__, default=None)
    return successors | {fold_text(name): name for name in (*themes, OTHER)}


def apply_verdicts(
    verdicts: Sequence[Verdict],
    mentions: pd.DataFrame,
    rows: pd.Series,
    signs: Mapping[str, int],
    successors: Mapping[str, str | None],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The corrected mentions, and a row of accuracy for the labels, the themes and both."""
    matched = _match(verdicts, mentions, rows)
    checked = {fold_text(verdict.cells["model_theme"]) for verdict in verdicts}
    successors = dict.fromkeys(checked) | dict(successors)
    is_same_set = all(successors[name] for name in checked) and checked != {OTHER}
    offered = {OTHER, *(successors[name] for name in checked)}
    mentions, labels, scores = mentions.copy(), {fold_text(name): name for name in signs}, []
    for index, verdict in matched.items():
        if verdict.label:
            if verdict.label not in labels:
                raise AbsahubError(
                    f"{verdict.where}: {unknown_name('label', verdict.label, signs)}"
                )
            label = labels[verdict.label]
            mentions.loc[index, ["label", "sign"]] = label, signs[label]
        given = mentions.at[index, "theme"]
        meant = _theme(verdict, successors)
        if verdict.theme and meant:
            mentions.loc[index, "theme"] = meant
        # An answer vouches for a theme only among the themes that the person could choose from.
        is_judged = meant and given in (*offered, meant) and (meant != OTHER or is_same_set)
        is_opinion = not verdict.struck_out
        theme_right = (is_opinion and given == meant) if is_judged else None
        scores.append((is_opinion and not verdict.label, theme_right))
    struck_out = [index for index, verdict in matched.items() if verdict.struck_out]
    return mentions.drop(struck_out), _accuracy(scores)


def _match(
    verdicts: Sequence[Verdict], mentions: pd.DataFrame, rows: pd.Series
) -> dict[int, Verdict]:
    """Each verdict by the index of its mention."""
    named = {verdict.cells["finding"].partition("-")[0] for verdict in verdicts}
    near = mentions[mentions["review"].isin(rows.index[("r" + rows.astype(str)).isin(named)])]
    index_of = {_finding_id(rows[m.review], m): m.Index for m in near.itertuples()}
    if lost := [v.where for v in verdicts if v.cells["finding"] not in index_of]:
        logger.warning(
            f"{lost[0]}: this run has no such finding ({len(lost)} such in all), so it is left "
            "out. The sheet may be of another file or model; move it away to get a new one."
        )
    return {index_of[id]: v for v in verdicts if (id := v.cells["finding"]) in index_of}


def _theme(verdict: Verdict, successors: Mapping[str, str | None]) -> str | None:
    """Today's name for the theme that the person confirmed or wrote."""
    name = verdict.theme or fold_text(verdict.cells["model_theme"])
    remedy = "If that theme was renamed, write its new name in this row."
    if name not in successors:
        known = set(filter(None, successors.values()))
        raise AbsahubError(f"{verdict.where}: {unknown_name('theme', name, known)} {remedy}")
    if verdict.theme and not successors[name]:
        logger.warning(f"{verdict.where}: the theme {name!r} is gone, so it is not given. {remedy}")
    return successors[name]


def _accuracy(scores: Sequence[tuple[bool, bool | None]]) -> pd.DataFrame:
    """Each score says whether the label was right, and the theme if that is known."""
    answers = {
        "finding": [label and theme for label, theme in scores if theme is not None],
        "label": [label for label, _ in scores],
        "theme": [theme for _, theme in scores if theme is not None],
    }
    counts = [(of, len(own), sum(own)) for of, own in answers.items() if own]
    lines = [(of, total, n, n / total, *wilson_interval(n, total)) for of, total, n in counts]
    return pd.DataFrame(lines, columns=["of", "checked", "right", "accuracy", "low", "high"])
