"""The one reading layer for users' tables: training data, texts to predict on, and scores."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import TypeVar

from absahub.errors import AbsahubError
from absahub.tables.binary import open_parquet, open_xlsx
from absahub.tables.delimited import open_delimited
from absahub.tables.json_objects import open_json
from absahub.tables.rows import Row, Table
from absahub.tables.text_files import existing_file, format_suffix, open_text

__all__ = [
    "DATA_SUFFIXES",
    "TABLE_SUFFIXES",
    "Row",
    "Table",
    "open_table",
    "open_text",
    "spreadsheet_safe",
]

_DELIMITED = (".csv", ".tsv", ".tab", ".txt")
_JSON = (".json", ".jsonl", ".ndjson")
_XLSX = (".xlsx", ".xlsm")
_PARQUET = (".parquet", ".pq")
TABLE_SUFFIXES = _DELIMITED + _JSON + _XLSX + _PARQUET
DATA_SUFFIXES = (*TABLE_SUFFIXES, ".xml", ".gold", ".raw", ".seg")  # with the corpora's formats

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?%?", re.ASCII)
_Cell = TypeVar("_Cell")


def open_table(
    path: str | Path, *, expect: Collection[str] = (), encoding: str | None = None
) -> Table:
    """Open a CSV, TSV, xlsx, JSON, JSON Lines or Parquet file, whose rows are then streamed.

    A text format may be gzipped, as reviews.csv.gz.

    `expect` holds header names that the caller knows. Any one of them tells the header from a
    title above it, and the delimiter from the commas in a text. None of them is required.
    `encoding` is that of a text file with no byte-order mark.
    """
    path = existing_file(path)
    suffix = format_suffix(path)
    if suffix in _DELIMITED:
        return open_delimited(path, expect, encoding)
    if suffix in _JSON:
        return open_json(path, expect, encoding)
    if path.suffix.lower() in _XLSX:
        return open_xlsx(path, expect)
    if path.suffix.lower() in _PARQUET:
        return open_parquet(path)
    raise AbsahubError(
        f"{path} is not named as a table that absahub reads. "
        "Save it as .csv, .tsv, .xlsx, .json, .jsonl or .parquet."
    )


def spreadsheet_safe(value: _Cell) -> _Cell | str:
    """A CSV cell, with an apostrophe before any text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value
