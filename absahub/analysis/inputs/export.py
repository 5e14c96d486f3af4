"""Files of reviews as tables. They are read before the model runs, so a mistake shows early."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice, pairwise, product
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from absahub.analysis.inputs.dates import read_dates
from absahub.analysis.inputs.matching import match_reviews, review_hashes
from absahub.analysis.inputs.passages import Passage, join_passages
from absahub.analysis.inputs.ratings import read_ratings
from absahub.analysis.inputs.repeats import find_repeats
from absahub.dataset_scripts import open_rows
from absahub.dataset_scripts.entries import fold_text
from absahub.dataset_scripts.user.files import find_format
from absahub.errors import AbsahubError, unknown_name
from absahub.inference.writers import as_text, kept_names, write_json_lines
from absahub.tables import Row, Table, open_table
from absahub.tables.columns import SYNONYMS, expected_headers, find_roles
from absahub.tables.rows import HEAD_ROWS, count_subheadings, fold
from absahub.text.languages import detect_languages
from absahub.text.markup import unescape
from absahub.text.privacy import mask_contacts

MAX_GROUPS = 5000
_FILE = "file"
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
    """`rows`, `passages` and the first two tables have an entry for each row of the files.

    Several files are read as one, with the rows numbered on. A review that a later file has too is
    only there.
    """

    files: list[Path]
    columns: list[str]
    text_columns: list[str]
    rows: list[Row]
    passages: list[list[Passage]]
    # row, text (the passages joined, with contact details masked), language, repeat_of (0 for
    # none), and date and rating if they were asked for
    reviews: pd.DataFrame
    groups: pd.DataFrame  # a column for each --group-by
    hashes: pd.DataFrame  # of the reviews that have words and are no repeats, to know them again
    overlap: int  # the number of rows that were left out for a later file's


def read_export(files: Sequence[Path], options: ColumnOptions) -> Export:
    named = {r: [n] if isinstance(n, str) else list(n) for r, n in options.texts.items() if n}
    tables = [_open(file, named, options.encoding) for file in files]
    signs = _text_columns(tables[0], named)
    for name, sign in signs.items():
        if not named and fold(name) != "text":
            role = {0: "the text", 1: "what was liked", -1: "what was disliked"}[sign]
            logger.info(f"The column {name!r} is read as {role}.")
    whole, sizes = _joined(tables)
    group_by = [_find_column(whole, "--group-by", name) for name in options.group_by]
    date = options.date and _find_column(whole, "--date", options.date)
    rating = options.rating and _find_column(whole, "--rating", options.rating)
    _check_in_each(tables, [*signs, *group_by, *filter(None, [date, rating])])
    rows = list(whole.with_blanks())
    lines = [[as_text(row.values[name]) or "" for name in whole.columns] for row in rows]
    cells = pd.DataFrame(lines, columns=whole.columns, dtype=object)
    cells.loc[[bool(row.problem) for row in rows]] = ""

    reviews = pd.DataFrame({"row": [row.number for row in rows]})
    if date:
        reviews["date"] = pd.to_datetime(read_dates(list(cells[date]), date, options.date_order))
    if rating:
        reviews["rating"] = read_ratings(list(cells[rating]), rating)
    groups = pd.DataFrame({name: _groups(cells[name], name) for name in group_by}, reviews.index)
    joined = [join_passages(line, signs) for line in cells[list(signs)].to_dict("records")]
    texts = pd.Series(["\n".join(p.text for p in own) for _, own in joined], dtype=object)
    reviews["text"] = pd.Series([mask_contacts(text) for text, _ in joined], dtype=object)
    reviews["language"] = detect_languages(list(texts))

    def hashes(among: pd.Index, columns: Sequence[str]) -> pd.DataFrame:
        beside = cells.loc[among, [name for name in columns if name not in signs]]
        return review_hashes(list(texts[among]), beside, reviews["date"][among] if date else None)

    ends = np.cumsum([0, *sizes])
    parts = [cells[start:end] for start, end in pairwise(ends)]
    shared = [*group_by, *filter(None, [rating])]
    first = pd.concat(find_repeats(part, list(signs), shared) for part in parts)
    reviews["repeat_of"] = first.map(reviews["row"]).where(first != first.index, 0)
    is_review = (first == first.index) & (texts != "")
    common = [name for name in whole.columns if all(_has(table, name) for table in tables)]
    each = [hashes(part.index[is_review[part.index]], common) for part in parts]
    is_kept = ~first.isin(_in_later_files(each, group_by))
    kept = first.index[is_kept]
    counted = each[0] if len(each) == 1 else hashes(first.index[is_kept & is_review], common)
    return Export(
        list(files),
        whole.columns,
        list(signs),
        [rows[n] for n in kept],
        [joined[n][1] for n in kept],
        reviews[is_kept].reset_index(drop=True),
        groups[is_kept].reset_index(drop=True),
        counted.set_axis(kept.get_indexer(counted.index)),
        overlap=len(rows) - len(kept),
    )


def _joined(tables: Sequence[Table]) -> tuple[Table, list[int]]:
    """One table, with a column that names the file if there are several, and each one's size."""
    spelt: dict[str, str] = {}
    for table in reversed(tables):
        spelt |= {fold(name): name for name in table.columns}
    first = tables[0].columns
    columns = [*first, *(name for name in spelt.values() if name not in first)]
    source = [kept_names([_FILE], columns)[_FILE]] * (len(tables) > 1)
    rows, sizes = list[Row](), []
    for table in tables:
        if not (own := list(table.with_blanks())):
            raise AbsahubError(f"{table.path} has a header but no review. Add a row for each.")
        sizes.append(len(own))
        if source:
            # A later file's header takes no number, as if its rows were pasted below the others.
            shift = rows[-1].number + 1 - own[0].number if rows else 0
            names = {name: name if name in first else spelt[fold(name)] for name in table.columns}
            blank = dict.fromkeys(columns) | {source[0]: table.path.name}
            values = (blank | {names[name]: v for name, v in row.values.items()} for row in own)
            own = [
                Row(r.number + shift, v, r.problem, r.raw) for r, v in zip(own, values, strict=True)
            ]
        rows += own
    return Table(tables[0].path, [*columns, *source], lambda: rows, tables[0].repeated), sizes


def _has(table: Table, column: str) -> bool:
    return fold(column) in map(fold, table.columns)


def _check_in_each(tables: Sequence[Table], columns: Sequence[str]) -> None:
    for table, name in product(tables, columns):
        if not _has(table, name) and any(_has(other, name) for other in tables):
            raise AbsahubError(
                f"{table.path} has no column {name!r}, as the other reviews do. Its columns are: "
                f"{', '.join(table.columns)}. Give the column one name in all the files."
            )


def _in_later_files(hashes: Sequence[pd.DataFrame], group_by: Sequence[str]) -> set[int]:
    """The positions of the reviews that a later file has too, perhaps edited."""
    matches = (match_reviews(old, new, group_by) for old, new in combinations(hashes, 2))
    return {position for own in matches for position in (*own.same["old"], *own.edited["old"])}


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
    signs = {name: sign for name, sign in usual.items() if holds_text(table, name)}
    if not signs or table.find_column("text", *SYNONYMS["text"]):
        # Beside a text, only a pair counts: a lone "positive" is more likely a label.
        pair = signs if len(set(signs.values())) == 2 else {}
        signs = {find_roles(table, unused)["text"]: 0} | pair
    return signs


def holds_text(table: Table, column: str) -> bool:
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
    if hasattr(reviews, "to_pandas"):  # a Dataset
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
