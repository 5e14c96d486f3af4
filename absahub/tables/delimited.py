"""CSV and TSV: find the dialect, then let `csv` read the rows."""

import csv
import logging
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

from absahub.tables.rows import (
    HEAD_ROWS,
    MAX_ROW_CHARACTERS,
    TOO_LONG,
    Record,
    Row,
    Table,
    count_expected,
    count_filled,
    find_header,
    grid_table,
    is_blank,
    row_error,
)
from absahub.tables.text_files import bounded_lines, find_encoding, format_suffix, open_decoded

logger = logging.getLogger(__name__)

_ONE_COLUMN = "\x1f"  # a delimiter that no text holds
_SEP_LINE = re.compile(r'"?sep=([^"\w\r\n])"?[,;\t]*\s*', re.IGNORECASE)
_DOUBLED = re.compile(r'(^|\t)"("|[^\t"]*"")')  # in a quoted cell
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
        filled = (record for record in self.parsed() if count_filled(record.cells))
        return [self._forgiven(record) for record in islice(filled, HEAD_ROWS)]

    def records(self) -> Iterator[Record]:
        for record in self.parsed():
            if record.problem and _lines_of(record)[1:]:  # where the next row starts is unknown
                raise row_error(self.path, record.number, record.problem)
            yield self._forgiven(record)

    def _forgiven(self, record: Record) -> Record:
        as_text = self.quotes_may_be_text and record.problem not in (None, TOO_LONG)
        return record._replace(problem=None) if as_text else record

    def parsed(self) -> Iterator[Record]:
        taken: list[str] = []  # the present row's lines
        size = 0

        def take(line: str) -> str:
            nonlocal size
            taken.append(line)
            if (size := size + len(line)) > MAX_ROW_CHARACTERS:
                raise csv.Error
            return line

        with open_decoded(self.path, self.encoding, newline="") as file:
            reader = csv.reader(
                map(take, islice(bounded_lines(file), self.has_sep_line, None)),
                delimiter=self.delimiter,
                quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
                skipinitialspace=self.spaced,
                strict=True,
            )
            line = 1 + self.has_sep_line
            for number in count(1):
                try:
                    cells, problem = next(reader), None
                except StopIteration:
                    return
                except csv.Error:
                    cells = taken[0].rstrip("\r\n").split(self.delimiter)
                    problem = _BROKEN_QUOTE.format(line)
                    if len(taken[0]) > MAX_ROW_CHARACTERS:
                        cells, problem = [taken[0][:100]], TOO_LONG
                yield Record(number, cells, "".join(taken).rstrip("\r\n"), problem)
                line, size = line + len(taken), 0
                taken.clear()

    def holds_rows(self, record: Record) -> bool:
        """Whether two stray quotes seem to have paired up: each line between them is a row."""
        if len(lines := _lines_of(record)) < 2:
            return False
        if self.delimiter == "\t":
            tabs = {line.count("\t") for line in lines}
            return len(tabs) == 1 and min(tabs) >= max(len(record.cells) - 1, 1)
        gap = re.escape(self.delimiter) + "(?! )" * (not self.spaced)  # not a comma of prose
        return min(len(re.findall(gap, line)) for line in lines) >= max(len(record.cells) - 1, 1)


def _lines_of(record: Record) -> list[str]:
    lines = (record.raw or "").replace("\r", "\n").split("\n")
    return [line for line in lines if line.strip()]


def open_delimited(path: Path, expect: Collection[str], encoding: str | None = None) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    dialect = _find_delimiter(path, expect, find_encoding(path, encoding))
    if head := dialect.head():
        header, *body = head[find_header(head, expect) :]
        spaced = [cell.startswith(" ") for cell in header.cells[1:]]
        if format_suffix(path) == ".txt" and "text" in expect:
            regular = 2 * sum(len(r.cells) == len(header.cells) for r in body) >= len(body)
            if not (count_expected(header, expect) or (spaced and not any(spaced) and regular)):
                return _one_text_a_line(replace(dialect, delimiter=_ONE_COLUMN, quoted=False))
        if not spaced:
            dialect = replace(dialect, delimiter=_ONE_COLUMN)
        elif all(spaced):
            dialect = replace(dialect, spaced=True)
    if dialect.quotes_may_be_text and _is_unquoted(dialect):
        dialect = replace(dialect, quoted=False)
    warned = False

    def records() -> Iterator[Record]:
        nonlocal warned
        for record in dialect.records():
            if not warned and (warned := dialect.holds_rows(record)):
                logger.warning(
                    "%s, row %d: a quoted cell of %d lines seems to hold other rows. If it does, "
                    "remove the stray quote that opens it.",
                    path,
                    record.number,
                    len(_lines_of(record)),
                )
            yield record

    return grid_table(path, dialect.head(), records, expect, empty="")


def _one_text_a_line(dialect: _Dialect) -> Table:
    def rows() -> Iterator[Row]:
        for number, _, line, problem in dialect.records():
            if not is_blank(line):
                yield Row(number, {"text": "" if problem else line}, problem, problem and line)

    logger.info("%s has no header, so each line is read as a text.", dialect.path)
    return Table(dialect.path, ["text"], rows)


def _find_delimiter(path: Path, expect: Collection[str], encoding: str) -> _Dialect:
    with open_decoded(path, encoding) as file:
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
    for record in dialect.parsed():
        raw = record.raw or ""
        if record.problem or dialect.holds_rows(record):
            stray = stray or (record if record.problem != TOO_LONG else None)
        elif "\n" in raw or _DOUBLED.search(raw) or (record.number == 1 and raw.startswith('"')):
            quoting = True
    if stray and quoting:
        logger.warning("%s, row %d: stray quotes are kept as text.", dialect.path, stray.number)
    return bool(stray) and not quoting
