"""CSV and TSV: find the dialect, then read on past any row whose quotes are broken."""

import csv
import logging
import re
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from absahub.tables.rows import (
    HEAD_ROWS,
    MAX_ROW_CHARACTERS,
    TOO_LONG,
    Record,
    Table,
    count_expected,
    count_filled,
    find_header,
    grid_table,
    row_error,
)
from absahub.tables.text_files import bounded_lines, find_encoding

logger = logging.getLogger(__name__)

_ONE_COLUMN = "\x1f"  # a delimiter that no text holds
_SEP_LINE = re.compile(r'"?sep=([^"\w\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_MAX_REREAD_LINES = 2_000_000  # broken quotes in row after row would take quadratic time
_BROKEN_QUOTE = (
    "a quoted cell that opens on line {} is not closed, or has text after its closing quote. "
    'Close it, and double each quote inside it ("").'
)


@dataclass(frozen=True)
class _Dialect:
    path: Path
    encoding: str
    delimiter: str
    has_sep_line: bool = False
    spaced: bool = False  # "text, label": the space after a delimiter belongs to it
    quoted: bool = True

    @property
    def quotes_may_be_text(self) -> bool:
        """Such files are often written with no quoting at all."""
        return self.delimiter in ("\t", _ONE_COLUMN)

    def head(self) -> list[Record]:
        filled = (record for record in self.records() if count_filled(record.cells))
        return list(islice(filled, HEAD_ROWS))

    def records(self) -> Iterator[Record]:
        for record in self.strict_records():
            if record.problem and record.problem != TOO_LONG and self.quotes_may_be_text:
                record = record._replace(problem=None)
            yield record

    def strict_records(self) -> Iterator[Record]:
        """A row with broken quotes is cut to its first line; the other lines are read again."""
        with self.path.open(encoding=self.encoding, newline="") as file:
            lines = _Lines(islice(bounded_lines(file), self.has_sep_line, None))
            reader = csv.reader(
                lines,
                delimiter=self.delimiter,
                quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
                skipinitialspace=self.spaced,
                strict=True,
            )
            number, line = 1, 1 + self.has_sep_line
            while True:
                lines.start_row()
                problem = None
                try:
                    cells = next(reader)
                    if self._swallowed_rows(lines.taken, len(cells)):
                        raise csv.Error
                except StopIteration:
                    return
                except csv.Error:
                    first = lines.keep_first()
                    too_long = len(first) > MAX_ROW_CHARACTERS
                    problem = TOO_LONG if too_long else _BROKEN_QUOTE.format(line)
                    cells = [first[:100]] if too_long else self._split(first)
                    if lines.reread > _MAX_REREAD_LINES:
                        raise row_error(self.path, number, problem) from None
                yield Record(number, cells, "".join(lines.taken).rstrip("\r\n"), problem)
                number, line = number + 1, line + len(lines.taken)

    def _split(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.delimiter)

    def _swallowed_rows(self, lines: list[str], width: int) -> bool:
        """Whether two stray quotes paired up: each line between them is a whole row of tabs."""
        if len(lines) == 1 or self.delimiter != "\t":
            return False
        tabs = {line.count("\t") for line in lines if line.strip()}
        return len(tabs) == 1 and min(tabs) >= max(width - 1, 1)


class _Lines:
    """Feeds `csv.reader`, and remembers the current row's lines so that they can be given back."""

    def __init__(self, source: Iterator[str]) -> None:
        self._source = source
        self._given_back: deque[str] = deque()
        self.reread = 0
        self.start_row()

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._given_back.popleft() if self._given_back else next(self._source)
        self.taken.append(line)
        self._size += len(line)
        if self._size > MAX_ROW_CHARACTERS:
            raise csv.Error
        return line

    def start_row(self) -> None:
        self.taken: list[str] = []
        self._size = 0

    def keep_first(self) -> str:
        self.reread += len(self.taken) - 1
        self._given_back.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]
        return self.taken[0]


def open_delimited(path: Path, expect: Collection[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    dialect = _find_delimiter(path, expect)
    if head := dialect.head():
        header = head[find_header(head, expect)]
        if len(header.cells) == 1:
            dialect = replace(dialect, delimiter=_ONE_COLUMN)
        elif all(cell.startswith(" ") for cell in header.cells[1:]):
            dialect = replace(dialect, spaced=True)
    if dialect.quotes_may_be_text and _is_unquoted(dialect):
        dialect = replace(dialect, quoted=False)
    return grid_table(path, dialect.head(), dialect.records, expect, empty="")


def _find_delimiter(path: Path, expect: Collection[str]) -> _Dialect:
    encoding = find_encoding(path)
    with path.open(encoding=encoding) as file:
        if declared := _SEP_LINE.fullmatch(file.readline(1000)):
            return _Dialect(path, encoding, declared[1], has_sep_line=True)

    def fit(dialect: _Dialect) -> tuple[int, bool, float]:
        head = dialect.head()
        if not head:
            return 0, False, 0
        header, *body = head[find_header(head, expect) :]
        width = len(header.cells)
        regular = sum(len(record.cells) == width and not record.problem for record in body)
        return count_expected(header, expect), width > 1, regular / len(head)

    # On a tie the rarer character wins: "0,81;0,79" holds decimal commas.
    return max((_Dialect(path, encoding, delimiter) for delimiter in "\t;,|"), key=fit)


def _is_unquoted(dialect: _Dialect) -> bool:
    """Whether the file has stray quotes and no sign of a writer that quotes its cells."""
    stray, quoting = None, False
    for record in dialect.strict_records():
        raw = record.raw or ""
        if record.problem:
            stray = stray or (record if record.problem != TOO_LONG else None)
        elif "\n" in raw or '""' in raw or (record.number == 1 and raw.startswith('"')):
            quoting = True
    if stray and quoting:
        logger.warning("%s, row %d: stray quotes are kept as text.", dialect.path, stray.number)
    return bool(stray) and not quoting
