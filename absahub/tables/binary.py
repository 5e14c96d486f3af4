"""Excel workbooks and Parquet files, whose cells keep their types."""

import logging
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from absahub.errors import AbsahubError
from absahub.tables.rows import (
    HEAD_ROWS,
    Record,
    Row,
    Table,
    check_columns,
    count_expected,
    count_filled,
    grid_table,
)

logger = logging.getLogger(__name__)

_MAX_SHEET_ROWS = 1_048_576  # as in Excel
_MAX_UNPACKED_BYTES = 2_000_000_000
_HARMLESS_BYTES = 20_000_000
_MAX_PACKING_RATIO = 100


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    """These libraries answer a damaged file with any of a dozen exception types."""
    try:
        yield
    except AbsahubError:
        raise
    except Exception as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise AbsahubError(
            f"{path} cannot be read as {kind} ({cause}). Save it again, or save it as CSV."
        ) from error


def open_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    with _reading(path, "Parquet"), ParquetFile(path) as file:
        columns = [name.strip() for name in file.schema_arrow.names]
    check_columns(str(path), columns)

    def rows() -> Iterator[Row]:
        with (
            _reading(path, "Parquet"),
            ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file,
        ):
            batches = file.iter_batches(batch_size=1024, use_threads=False)
            records = (record for batch in batches for record in batch.to_pylist())
            for number, record in enumerate(records, 1):
                yield Row(number, dict(zip(columns, record.values(), strict=True)))

    return Table(path, columns, rows)


def open_xlsx(path: Path, expect: Collection[str]) -> Table:
    """The first visible sheet with an expected column or, failing that, with anything in it."""
    with _reading(path, "xlsx"):
        _refuse_bomb(path)
        with _workbook(path) as book:
            heads = {
                sheet.title: head
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
                and (head := list(islice(_sheet_records(path, sheet), HEAD_ROWS)))
            }

    def fit(title: str) -> int:
        return max(count_expected(record, expect) for record in heads[title])

    title = next(filter(fit, heads), next(iter(heads), ""))
    if len(heads) > 1:
        logger.warning("%s has %d sheets with data; only %r is read.", path, len(heads), title)
    read = partial(_read_sheet, path, title)
    return grid_table(path, heads.get(title, []), read, expect, empty=None)


def _refuse_bomb(path: Path) -> None:
    # zipfile never unpacks more than a member declares, and openpyxl parses through defusedxml.
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    allowed = max(_HARMLESS_BYTES, _MAX_PACKING_RATIO * path.stat().st_size)
    if size > (limit := min(allowed, _MAX_UNPACKED_BYTES)):
        raise AbsahubError(
            f"{path} unpacks to {size:,} bytes, and the limit for a workbook of its size is "
            f"{limit:,}. Save the sheet as CSV."
        )


@contextmanager
def _workbook(path: Path, *, results: bool = False) -> Iterator[Any]:
    from openpyxl import load_workbook

    with path.open("rb") as file:
        with warnings.catch_warnings(action="ignore"):  # they concern styles, which are not read
            book = load_workbook(file, read_only=True, data_only=results, keep_links=False)
        with closing(book):
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # some writers declare too few, which would drop rows
            yield book


def _read_sheet(path: Path, title: str) -> Iterator[Record]:
    with _reading(path, "xlsx"), _workbook(path) as book:
        yield from _sheet_records(path, book[title])


def _sheet_records(path: Path, sheet: Any) -> Iterator[Record]:
    """The rows that hold something, with each formula's saved result in its place."""
    from openpyxl.utils.escape import unescape

    with ExitStack() as stack:
        results = None  # openpyxl gives formulas or results; only a sheet with both is read twice
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > _MAX_SHEET_ROWS:
                raise ValueError(f"it has more than {_MAX_SHEET_ROWS:,} rows")
            values, problem = [cell.value for cell in cells], None
            if formulas := [i for i, cell in enumerate(cells) if cell.data_type == "f"]:
                if results is None:
                    book = stack.enter_context(_workbook(path, results=True))
                    results = enumerate(book[sheet.title].iter_rows(), 1)
                saved = next(row for index, row in results if index == number)
                for i in formulas:
                    if saved[i].value is not None or saved[i].data_type == "str":
                        values[i] = saved[i].value
                    else:
                        values[i] = str(values[i])
                        problem = (
                            f"cell {cells[i].coordinate} is a formula with no saved result. "
                            "Open the file in a spreadsheet program and save it."
                        )
            if count_filled(values):
                values = [unescape(value) if isinstance(value, str) else value for value in values]
                yield Record(number, values, problem=problem)
