"""A random sample of the findings for a person to check, and what their answers change."""

import logging
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from absahub.analysis.entities import unescape
from absahub.dataset_scripts.entries import fold_text
from absahub.dataset_scripts.readers.check_sheet import COLUMNS, Verdict
from absahub.errors import AbsahubError, unknown_name
from absahub.stats.proportions import wilson_interval
from absahub.store.files import fingerprint

SAMPLE = 50

logger = logging.getLogger(__name__)


def _finding_id(row: int, mention: Any) -> str:
    return f"r{row}-{fingerprint([mention.context, mention.marks, mention.label])[:8]}"


def check_sheet(mentions: pd.DataFrame, rows: pd.Series) -> pd.DataFrame:
    """`rows` has each review's number in the file."""
    lines = []
    for mention in mentions.sample(min(SAMPLE, len(mentions)), random_state=0).itertuples():
        starts = (start - mention.first for start, _, is_target in mention.marks if is_target)
        start = next((len(unescape(mention.context[:start])) for start in starts), None)
        words = map(unescape, (mention.context, mention.target, mention.expression))
        answers, id = (mention.label, mention.theme), _finding_id(rows[mention.review], mention)
        lines.append((*words, *answers, "", start, *answers, id))
    return pd.DataFrame(lines, columns=COLUMNS, dtype=object)


def apply_verdicts(
    verdicts: Sequence[Verdict],
    mentions: pd.DataFrame,
    rows: pd.Series,
    signs: Mapping[str, int],
    themes: Collection[str],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The corrected mentions, and a row of accuracy for the labels, the themes and both."""
    named = {verdict.cells["finding"].partition("-")[0] for verdict in verdicts}
    near = mentions[mentions["review"].isin(rows.index[("r" + rows.astype(str)).isin(named)])]
    index_of = {_finding_id(rows[m.review], m): m.Index for m in near.itertuples()}
    matched = {index_of[id]: v for v in verdicts if (id := v.cells["finding"]) in index_of}
    if lost := [v.where for v in verdicts if v.cells["finding"] not in index_of]:
        logger.warning(
            f"{lost[0]}: this run has no such finding ({len(lost)} such in all), so it is left "
            "out. The sheet may be of another file or model; move it away to get a new one."
        )
    mentions = mentions.copy()
    for index, verdict in matched.items():
        if verdict.label:
            label = _known(verdict.where, "label", verdict.label, signs)
            mentions.loc[index, ["label", "sign"]] = label, signs[label]
        if verdict.theme:
            mentions.loc[index, "theme"] = _known(verdict.where, "theme", verdict.theme, themes)
    struck_out = [index for index, verdict in matched.items() if verdict.struck_out]
    return mentions.drop(struck_out), _accuracy(list(matched.values()))


def _known(where: str, kind: str, written: str, names: Collection[str]) -> str:
    if (name := {fold_text(name): name for name in names}.get(written)) is None:
        raise AbsahubError(f"{where}: {unknown_name(kind, written, names)}")
    return name


def _accuracy(verdicts: Sequence[Verdict]) -> pd.DataFrame:
    right = {
        "finding": sum(v.right for v in verdicts),
        "label": sum(not (v.struck_out or v.label) for v in verdicts),
        "theme": sum(not (v.struck_out or v.theme) for v in verdicts),
    }
    total = len(verdicts)
    lines = [
        (of, total, n, n / total, *wilson_interval(n, total)) for of, n in right.items() if total
    ]
    return pd.DataFrame(lines, columns=["of", "checked", "right", "accuracy", "low", "high"])
