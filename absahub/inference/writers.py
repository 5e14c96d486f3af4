"""Rows to JSON Lines, CSV and Parquet, in flat memory."""

import base64
import csv
import datetime
import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
from pyarrow import parquet

from absahub.dataset_scripts import InputRows
from absahub.inference.chunks import count_characters
from absahub.tables import spreadsheet_safe
from absahub.tables.rows import fold

Record = Mapping[str, Any]

_GROUP_ROWS, _GROUP_CHARACTERS = 2048, 4_000_000  # a Parquet row group ends at either
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # to `splitlines`
_EXACT_INTEGER = 2**53
_ARROW_TYPES = {
    frozenset([bool]): pa.bool_(),
    frozenset([int]): pa.int64(),
    frozenset(["long"]): pa.int64(),
    frozenset([int, "long"]): pa.int64(),
    frozenset([float]): pa.float64(),
    frozenset([int, float]): pa.float64(),
    frozenset([datetime.datetime]): pa.timestamp("us"),
}


def kept_names(columns: Sequence[str], added: Collection[str]) -> dict[str, str]:
    """The output's name for each input column: `input_<name>` where an added one has its own."""
    ours = set(map(fold, added))
    taken = ours | set(map(fold, columns))
    names = {}
    for column in columns:
        name = column
        if fold(column) in ours:
            while fold(name) in taken:
                name = f"input_{name}"
            taken.add(fold(name))
        names[column] = name
    return names


def _plain(value: Any) -> Any:
    """What JSON can hold. Spreadsheets and Parquet also have dates, decimals, bytes and NaN."""
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case bytes():
            return base64.b64encode(value).decode()
        case datetime.date() | datetime.time():
            return value.isoformat()
    return str(value)


def _json(value: Any) -> str:
    return json.dumps(_plain(value), ensure_ascii=False)


def as_text(value: Any) -> str | None:
    plain = _plain(value)
    return plain if isinstance(plain, str | None) else _json(plain)


def write_json_lines(file: TextIO, records: Iterable[Record]) -> None:
    for record in records:
        line = _json(record)
        file.write((line if line.isascii() else line.translate(_LINE_BREAKS)) + "\n")


class CsvTable:
    """No cell that it writes is a formula. Lists and objects become JSON."""

    def __init__(self, file: TextIO, columns: Sequence[str]) -> None:
        self._writer, self._columns = csv.writer(file), columns
        self._writer.writerow(map(spreadsheet_safe, columns))

    def add(self, record: Record) -> None:
        self._writer.writerow(spreadsheet_safe(as_text(record.get(c))) for c in self._columns)


@contextmanager
def csv_table(path: Path, columns: Sequence[str], encoding: str = "utf-8") -> Iterator[CsvTable]:
    with path.open("w", encoding=encoding, newline="") as file:
        yield CsvTable(file, columns)


def column_types(rows: InputRows) -> dict[str, pa.DataType]:
    """A Parquet file's own types. Other columns are text, unless all their cells are of a kind."""
    kinds: dict[str, set[object]] = defaultdict(set)
    for row in rows:
        for column, cell in row.values.items():
            if cell is not None:
                kinds[column].add(_kind(cell))
    types = {c: _ARROW_TYPES.get(frozenset(kinds[c]), pa.string()) for c in rows.columns}
    if rows.table.path.suffix.lower() in (".parquet", ".pq"):
        stored = {field.name.strip(): field.type for field in parquet.read_schema(rows.table.path)}
        types = {column: stored.get(column, kind) for column, kind in types.items()}
    return types


def _kind(cell: object) -> object:
    if isinstance(cell, int) and abs(cell) > _EXACT_INTEGER:  # a float would round it
        return "long" if abs(cell) < 2**63 else str
    return type(cell)


def write_parquet(path: Path, types: Mapping[str, pa.DataType], records: Iterable[Record]) -> None:
    schema = pa.schema(types)
    with parquet.ParquetWriter(path, schema) as writer:
        for group in _row_groups(records):
            arrays = [_array([record[f.name] for record in group], f.type) for f in schema]
            writer.write_table(pa.Table.from_arrays(arrays, schema=schema))


def _row_groups(records: Iterable[Record]) -> Iterator[list[Record]]:
    group, characters = [], 0
    for record in records:
        group.append(record)
        characters += count_characters(record)
        if len(group) >= _GROUP_ROWS or characters >= _GROUP_CHARACTERS:
            yield group
            group, characters = [], 0
    if group:
        yield group


def _array(cells: list[Any], kind: pa.DataType) -> pa.Array:
    return pa.array(list(map(as_text, cells)) if kind == pa.string() else cells, kind)
