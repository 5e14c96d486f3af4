"""The rows that an export holds twice. Forty people who wrote the same words are not those."""

import re
from collections.abc import Collection

import pandas as pd

from absahub.tables.rows import fold

_LONG_WORDS, _LONG_BYTES = 8, 90  # the bytes are for scripts that have no spaces
_PERSON_OR_REVIEW = re.compile(
    r"(review|response|respondent|comment|feedback|submission|ticket|order|user|customer|author"
    r"|reviewer)(id|name|no|number|url)|id|uuid|guid|user|author|reviewer|email(address)?"
)
_TIME = r"\d:\d\d"
_MIDNIGHT = r"(?i)(?<![\d:])(?:0?0:00(?::00)?(?![:\d]| ?pm)|12:00(?::00)? ?am)"
_DAY = r"\d\d?[-/. ]+\w+[-/., ]+\d+|\w+ \d\d?, \d{4}|^\d{5}$|^20\d{6}$"
_ENOUGH_TO_TELL = 10  # rows, before a column in which all differ can be called an id


def is_long(text: str) -> bool:
    """So long that two people would not write it alike."""
    return len(text.split()) >= _LONG_WORDS or len(text.encode(errors="replace")) >= _LONG_BYTES


def find_repeats(cells: pd.DataFrame, texts: list[str], shared: Collection[str]) -> pd.Series:
    """For each row, the position of the row that it repeats, or else its own.

    A repeat equals an earlier row in every column, and has a long text or a cell that would tell
    two people apart. The `shared` columns, such as a shop or a rating, never would.
    """
    cells, positions = cells.map(str.strip), cells.index.to_series()
    first = positions.groupby([cells[name] for name in cells], sort=False).transform("first")
    if (first == positions).all():
        return positions
    text = cells[texts].sum(axis=1)
    is_sure = text.map(is_long)
    for name in cells.columns.difference([*texts, *shared]):
        column = cells[name]
        if _identifies(name, column[(first == positions) & (column != "") & (text != "")]):
            is_sure |= column.map(column[first == positions].value_counts()).eq(1) & (column != "")
    return first.where(is_sure, positions)


def _identifies(name: str, values: pd.Series) -> bool:
    """`values` are those of the distinct rows."""
    if _PERSON_OR_REVIEW.fullmatch(fold(name)):
        return True
    if (values.str.contains(_TIME) & ~values.str.contains(_MIDNIGHT)).any():
        return True
    is_unique = len(values) >= _ENOUGH_TO_TELL and values.is_unique
    return is_unique and not values.str.contains(_DAY).all()
