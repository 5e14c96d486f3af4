"""A file of reviews as tables. It is read before the model runs, so a wrong column fails early."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from datasets import Dataset

from absahub.analysis.entities import unescape
from absahub.analysis.inputs.dates import read_dates
from absahub.analysis.inputs.ratings import read_ratings
from absahub.dataset_scripts import InputRows
from absahub.dataset_scripts.entries import fold_text
from absahub.errors import AbsahubError, unknown_name
from absahub.inference.writers import as_text, write_json_lines

MAX_GROUPS = 5000
_LONG_TEXT_WORDS = 8  # many people write "Very good food"; two seldom write the same eight words


@dataclass(frozen=True)
class ColumnOptions:
    group_by: Sequence[str] = ()
    date: str | None = None
    date_order: str | None = None
    rating: str | None = None


@dataclass(frozen=True)
class Export:
    """Both tables have a line for each row of the file."""

    rows: InputRows
    reviews: pd.DataFrame  # row, text, repeat_of (0 for none), and date and rating if asked for
    groups: pd.DataFrame  # a column for each --group-by


def _find_column(rows: InputRows, option: str, name: str) -> str:
    column = name if name in rows.columns else rows.table.find_column(name)
    if column is None:
        raise unknown_name(f"{option} column", name, rows.columns)
    return column


def read_export(rows: InputRows, options: ColumnOptions) -> Export:
    group_by = [_find_column(rows, "--group-by", name) for name in options.group_by]
    date = options.date and _find_column(rows, "--date", options.date)
    rating = options.rating and _find_column(rows, "--rating", options.rating)
    cells: dict[str, list[str]] = {name: [] for name in (*group_by, date, rating) if name}
    first_rows: dict[int, int] = {}
    lines = []
    for row in rows:
        for column, own in cells.items():
            own.append(as_text(row.values[column]) or "")
        text = as_text(row.values[rows.roles["text"]]) or ""
        folded = fold_text(unescape(text))
        others = [cell for column, cell in row.values.items() if column != rows.roles["text"]]
        key = hash(folded if folded.count(" ") + 1 >= _LONG_TEXT_WORDS else (folded, repr(others)))
        first = row.number if row.problem else first_rows.setdefault(key, row.number)
        lines.append((row.number, text, first * (first != row.number)))
    if not lines:
        raise AbsahubError(f"{rows.table.path} has a header but no review. Add a row for each.")
    reviews = pd.DataFrame(lines, columns=["row", "text", "repeat_of"], dtype=object)
    reviews = reviews.astype({"row": int, "repeat_of": int})
    if date:
        reviews["date"] = pd.to_datetime(read_dates(cells[date], date, options.date_order))
    if rating:
        reviews["rating"] = read_ratings(cells[rating], rating)
    groups = {column: _groups(cells[column], column) for column in group_by}
    return Export(rows, reviews, pd.DataFrame(groups, index=reviews.index))


def _groups(cells: Sequence[str], column: str) -> list[str]:
    """Spellings that differ in case or spacing are one group, named by the first."""
    names: dict[str, str] = {}
    shown = {cell: " ".join(unescape(cell).split()) or "(blank)" for cell in cells}
    group_of = {cell: names.setdefault(fold_text(name), name) for cell, name in shown.items()}
    if len(names) > MAX_GROUPS:
        raise AbsahubError(
            f"The column {column!r} has {len(names):,} different values, and at most "
            f"{MAX_GROUPS:,} groups can be compared. Give --group-by a coarser column."
        )
    return [group_of[cell] for cell in cells]


def save_frame(reviews: Any, folder: Path) -> Path:
    """A DataFrame or a Dataset as a file, in which a row's number is its position from 1."""
    if isinstance(reviews, Dataset):
        reviews = reviews.to_pandas()
    if not isinstance(reviews, pd.DataFrame):
        raise AbsahubError(
            f"The reviews are a {type(reviews).__name__}. Give a file's path, a pandas DataFrame "
            "or one split of a Dataset."
        )
    if reviews.empty or reviews.columns.has_duplicates:
        raise AbsahubError("The table of reviews is empty, or has two columns of one name.")
    cells = reviews.rename(columns=str).astype(object)
    file = folder / "reviews.jsonl"
    with file.open("w", encoding="utf-8", errors="replace") as lines:
        write_json_lines(lines, cells.where(cells.notna(), None).to_dict("records"))
    return file
