"""labels.csv: a random sample of reviews with the model's answers, for a person to correct."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from absahub.analysis.themes.files import CHECKED, OTHER, OWN_COLUMNS, ROW, TEXT, Themes
from absahub.dataset_scripts.entries import fold_text
from absahub.errors import AbsahubError
from absahub.tables import Table
from absahub.tables.columns import typed_text
from absahub.tables.rows import row_error
from absahub.text.words import text_key

SAMPLE = 200
_CELLS = "", "complaint", "praise", "both"  # by complaint + 2 * praise
_UNKNOWN = "?"  # a theme that was added after the row was checked
_ANSWERS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(("", "none", "no", "neither", "neutral", "-"), (0, 0)),
    **dict.fromkeys(("complaint", "complaints", "complain", "c", "negative"), (1, 0)),
    **dict.fromkeys(("praise", "p", "positive"), (0, 1)),
    **dict.fromkeys(("both", "b", "mixed"), (1, 1)),
    _UNKNOWN: (np.nan, np.nan),
}
_IS_CHECKED = dict.fromkeys(("yes", "y", "true", "1", "x", "ok", "done", "checked", "✓", "✔"), True)
_IS_CHECKED |= dict.fromkeys(("", "no", "n", "false", "0"), False)

logger = logging.getLogger(__name__)


class CheckedReview(NamedTuple):
    number: int  # its row in the sheet
    row: str  # its row in the export, when the sheet was written
    text: str
    cells: dict[str, str]  # by the sheet's other columns


@dataclass(frozen=True)
class Sheet:
    path: str = ""
    reviews: Sequence[CheckedReview] = field(default_factory=list)


def read_sheet(table: Table) -> Sheet:
    row, text, checked = (c if c in table.columns else table.find_column(c) for c in OWN_COLUMNS)
    if not (text and checked):
        raise AbsahubError(
            f"{table.path} lacks the column {CHECKED if text else TEXT!r}. "
            "Correct the labels.csv that `absahub analyze` wrote, and keep its columns."
        )
    reviews: dict[object, CheckedReview] = {}
    for line in table.strict():
        cells = {column: typed_text(cell) for column, cell in line.values.items()}
        if (answer := fold_text(cells[checked])) not in _IS_CHECKED:
            cause = f"checked is {cells[checked]!r:.40}. Write yes, or leave it empty."
            raise row_error(table.path, line.number, cause)
        if _IS_CHECKED[answer]:
            if not cells[text].strip():
                raise row_error(table.path, line.number, "it is checked, but has no text.")
            own = {typed_text(c): cells[c] for c in cells if c not in (row, text, checked)}
            review = CheckedReview(line.number, cells.get(row or "", ""), cells[text], own)
            reviews[review.row or line.number, review.text] = review  # a later copy outranks it
    return Sheet(str(table.path), list(reviews.values()))


def theme_successors(themes: Themes, earlier: Themes) -> dict[str, str | None]:
    """Today's name for each theme that there has been, by its folded name.

    A theme that is gone lives on in the one that has most of its examples, if there is one.
    The labels of one that was split in halves fit neither.
    """
    examples = {name: set(map(fold_text, own)) for name, own in themes.items()}
    successors: dict[str, str | None] = {}
    for name, own in earlier.items():
        old = set(map(fold_text, own))
        shared = {new: len(old & examples[new]) for new in themes}
        most = max(shared.values(), default=0)
        heirs = [new for new in themes if shared[new] == most and 2 * most >= len(old) > 0]
        successors[fold_text(name)] = heirs[0] if len(heirs) == 1 else None
    headings = {fold_text(_heading(name)): name for name in themes}
    return successors | headings | {fold_text(name): name for name in (*themes, OTHER)}


def _heading(theme: str) -> str:
    return f"{theme} (theme)" if fold_text(theme) in OWN_COLUMNS else theme


def label_array(
    sheet: Sheet, names: Sequence[str], successors: Mapping[str, str | None]
) -> np.ndarray:
    """(reviews, themes, 2): 1, 0, or NaN for a theme that the review was not checked for."""
    labels = np.full((len(sheet.reviews), len(names), 2), np.nan)
    columns = {c: successors.get(fold_text(c)) for review in sheet.reviews for c in review.cells}
    for index, review in enumerate(sheet.reviews):
        for column, cell in review.cells.items():
            if theme := columns[column]:
                if (answer := _ANSWERS.get(fold_text(cell))) is None:
                    raise AbsahubError(
                        f"{sheet.path}, row {review.number}: {column} is {cell!r:.40}. "
                        "Write complaint, praise or both, or leave it empty."
                    )
                place = index, names.index(theme)  # which merged themes share
                labels[place] = np.fmax(labels[place], answer)
    filled = {
        c for r in sheet.reviews for c, cell in r.cells.items() if fold_text(cell) in _CELLS[1:]
    }
    if gone := [
        c for c in columns if not columns[c] and (c in filled or fold_text(c) in successors)
    ]:
        logger.warning(
            f"{sheet.path}: no theme is now called {', '.join(map(repr, gone))}, so those labels "
            "are not used. If you renamed a theme, give its column the new name too."
        )
    if gone or set(names) - set(columns.values()):  # "other" then meant something else
        labels[:, names.index(OTHER)] = np.nan
    return labels


def match_reviews(sheet: Sheet, reviews: pd.DataFrame) -> list[int | None]:
    """Each checked review's index, by its text. It is None if the export no longer has it."""
    if not sheet.reviews:
        return []
    keys, wanted = reviews["text"].map(text_key), [text_key(r.text) for r in sheet.reviews]
    free: dict[str, dict[str, int]] = {key: {} for key in wanted}
    for index in keys.index[keys.isin(free)]:
        free[keys[index]][str(reviews.at[index, "row"])] = index
    # Many people write the same few words, so the row decides among those.
    same_row = [free[key].pop(r.row, None) for key, r in zip(wanted, sheet.reviews, strict=True)]
    matches = [
        free[key].pop(next(iter(free[key])), None) if index is None and free[key] else index
        for key, index in zip(wanted, same_row, strict=True)
    ]
    left = reviews[~reviews.index.isin(matches)]
    by_row = dict(zip(left["row"].astype(str), left.index, strict=True))
    for place, (key, review) in enumerate(zip(wanted, sheet.reviews, strict=True)):
        is_open = matches[place] is None and review.row in by_row
        if is_open and key in _garbled_keys(left.at[by_row[review.row], "text"]):
            matches[place] = by_row.pop(review.row)
    if lost := matches.count(None):
        logger.warning(
            f"{sheet.path}: the export lacks the text of {lost} of the {len(matches)} checked "
            "reviews. They are still learnt from, and taken to be like its own."
        )
    return matches


def _garbled_keys(text: str) -> list[str]:
    """Those of the text once a spreadsheet has saved it as Windows-1252, or opened it as that."""
    saved = (text.encode(encoding, "replace") for encoding in ("cp1252", "utf-8"))
    return [text_key(own.decode("cp1252", "ignore")) for own in saved]


def random_order(texts: pd.Series) -> pd.Index:
    """By a hash of the text, so that a grown export keeps most of the sample."""
    keyed = pd.DataFrame({"text": texts, "repeat": texts.groupby(texts).cumcount()})
    return pd.util.hash_pandas_object(keyed, index=False).sort_values(kind="stable").index


def sheet_table(
    rows: Sequence[object],
    texts: Sequence[str],
    labels: np.ndarray,
    names: Sequence[str],
    checked: int,
) -> pd.DataFrame:
    """The first `checked` of the reviews are marked so."""
    codes = np.nan_to_num(labels[..., 0] + 2 * labels[..., 1], nan=len(_CELLS)).astype(int)
    table = pd.DataFrame(
        np.array([*_CELLS, _UNKNOWN], object)[codes], columns=list(map(_heading, names))
    )
    table.insert(0, ROW, pd.Series(rows, dtype=object))
    table.insert(1, TEXT, pd.Series(texts, dtype=object))
    return table.assign(**{CHECKED: np.where(table.index < checked, "yes", "")})
