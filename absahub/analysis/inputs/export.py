"""A file of reviews as tables. It is read before the model runs, so a wrong column fails early."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd
from datasets import Dataset

from absahub.analysis.inputs.dates import read_dates
from absahub.analysis.inputs.passages import Passage, join_passages
from absahub.analysis.inputs.ratings import read_ratings
from absahub.analysis.inputs.repeats import find_repeats
from absahub.dataset_scripts import open_rows
from absahub.dataset_scripts.entries import fold_text
from absahub.dataset_scripts.user.files import find_format
from absahub.errors import AbsahubError, unknown_name
from absahub.inference.writers import as_text, write_json_lines
from absahub.tables import Row, Table, open_table
from absahub.tables.columns import SYNONYMS, expected_headers, find_roles
from absahub.tables.rows import HEAD_ROWS, count_subheadings, fold
from absahub.text.languages import detect_languages
from absahub.text.markup import unescape
from absahub.text.privacy import mask_contacts

MAX_GROUPS = 5000
_SIGNS = {"text": 0, "liked": 1, "disliked": -1}
_USUAL_NAMES = {
    "liked": "liked likes pros review_pros positive positives positive_review review_positive "
    "what_did_you_like? what_do_you_like_best? vorteile",
    "disliked": "disliked dislikes cons review_cons negative negatives negative_review "
    "review_negative what_did_you_dislike? what_do_you_dislike? nachteile",
}
_NO_TEXT = re.compile(r"[\W\d]*(yes|no|true|false|y|n|e[+-]?\d+)?", re.IGNORECASE)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ColumnOptions:
    """`texts` names the columns of the roles text, liked and disliked."""

    texts: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    group_by: Sequence[str] = ()
    date: str | None = None
    date_order: str | None = None
    rating: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Export:
    """`rows`, `passages` and both tables have an entry for each row of the file."""

    table: Table
    text_columns: list[str]
    rows: list[Row]
    passages: list[list[Passage]]
    # row, text (the passages joined, with contact details masked), language, repeat_of (0 for
    # none), and date and rating if they were asked for
    reviews: pd.DataFrame
    groups: pd.DataFrame  # a column for each --group-by


def read_export(file: Path, options: ColumnOptions) -> Export:
    named = {r: [n] if isinstance(n, str) else list(n) for r, n in options.texts.items() if n}
    table = _open(file, named, options.encoding)
    signs = _text_columns(table, named)
    group_by = [_find_column(table, "--group-by", name) for name in options.group_by]
    date = options.date and _find_column(table, "--date", options.date)
    rating = options.rating and _find_column(table, "--rating", options.rating)
    if not (rows := list(table.with_blanks())):
        raise AbsahubError(f"{file} has a header but no review. Add a row for each.")
    lines = [[as_text(row.values[name]) or "" for name in table.columns] for row in rows]
    cells = pd.DataFrame(lines, columns=table.columns, dtype=object)
    cells.loc[[bool(row.problem) for row in rows]] = ""

    reviews = pd.DataFrame({"row": [row.number for row in rows]})
    if date:
        reviews["date"] = pd.to_datetime(read_dates(list(cells[date]), date, options.date_order))
    if rating:
        reviews["rating"] = read_ratings(list(cells[rating]), rating)
    groups = pd.DataFrame({name: _groups(cells[name], name) for name in group_by}, reviews.index)
    joined = [join_passages(line, signs) for line in cells[list(signs)].to_dict("records")]
    passages = [own for _, own in joined]
    reviews["text"] = pd.Series([mask_contacts(text) for text, _ in joined], dtype=object)
    reviews["language"] = detect_languages(["\n".join(p.text for p in own) for own in passages])
    first = find_repeats(cells, list(signs), shared=[*group_by, *filter(None, [rating])])
    reviews["repeat_of"] = first.map(reviews["row"]).where(first != first.index, 0)
    return Export(table, list(signs), rows, passages, reviews, groups)


def _open(file: Path, named: Mapping[str, list[str]], encoding: str | None) -> Table:
    for role in named.keys() - _SIGNS.keys():
        raise unknown_name("column role", role, _SIGNS)
    if find_format(file, encoding) != "table":  # a corpus's own format
        text = {"text": named["text"][0]} if "text" in named else {}
        return open_rows(file, columns=text, by_aspect=False, encoding=encoding).table
    given = [name for names in named.values() for name in names]
    usual = ["liked", "disliked", "pros", "cons", "positive_review", "negative_review"]
    return open_table(file, expect=[*given, *expected_headers({}), *usual], encoding=encoding)


def _text_columns(table: Table, named: Mapping[str, list[str]]) -> dict[str, int]:
    """Each one's sign. Those that the user names are the only ones."""
    role_of = {fold(name): role for role, names in _USUAL_NAMES.items() for name in names.split()}
    usual = {name: _SIGNS[role_of[fold(name)]] for name in table.columns if fold(name) in role_of}
    unused = {role: "" for role in SYNONYMS if role != "text"}
    if named:
        pairs = ((name, _SIGNS[role]) for role, names in named.items() for name in names)
        found = {find_roles(table, {"text": name, **unused})["text"]: sign for name, sign in pairs}
        return {name: sign or usual.get(name, 0) for name, sign in found.items()}
    signs = {name: sign for name, sign in usual.items() if _holds_text(table, name)}
    if not signs or table.find_column("text", *SYNONYMS["text"]):
        # Beside a text, only a pair counts: a lone "positive" is more likely a label.
        pair = signs if len(set(signs.values())) == 2 else {}
        signs = {find_roles(table, unused)["text"]: 0} | pair
    for name, sign in signs.items():
        if fold(name) != "text":
            role = {0: "the text", 1: "what was liked", -1: "what was disliked"}[sign]
            logger.info(f"The column {name!r} is read as {role}.")
    return signs


def _holds_text(table: Table, column: str) -> bool:
    """A column named "likes" may hold counts."""
    cells = filter(None, (as_text(row.values[column]) for row in table))
    return not all(map(_NO_TEXT.fullmatch, islice(cells, HEAD_ROWS)))


def _find_column(table: Table, option: str, name: str) -> str:
    column = name if name in table.columns else table.find_column(name)
    if column is None:
        raise unknown_name(f"{option} column", name, table.columns)
    return column


def _groups(cells: Sequence[str], column: str) -> list[str]:
    """Spellings that differ in case, spacing, width or a last stop are one, named by the first."""
    names: dict[str, str] = {}
    shown = {cell: " ".join(unescape(cell).split()) or "(blank)" for cell in cells}
    keys = {cell: fold_text(normalize("NFKC", name)).rstrip(".") for cell, name in shown.items()}
    group_of = {cell: names.setdefault(keys[cell], name) for cell, name in shown.items()}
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
    cells = cells.where(cells.notna(), None)
    headings = count_subheadings([list(cells), *cells[:2].map(as_text).fillna("").to_numpy()])
    file = folder / "reviews.jsonl"
    with file.open("w", encoding="utf-8", errors="replace") as lines:
        lines.write("\n" * headings)  # a blank line is no row
        write_json_lines(lines, cells[headings:].to_dict("records"))
    return file
