"""The rows that every table format yields, and how a grid of cells becomes a header and rows."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from absahub.errors import AbsahubError

logger = logging.getLogger(__name__)

MAX_ROW_CHARACTERS = 5_000_000
MAX_COLUMNS = 16_384  # as in Excel
HEAD_ROWS = 100  # the header is looked for among this many rows
_TITLE_ROWS = 5
_QUALTRICS = ("startdate", "responseid", "recordeddate")  # which its second row spells again
_VALUE = re.compile(r"^\W*\d[\d\W]*$|^\d{4}-\d\d|^ |:$")
_SENTENCE = re.compile(r"\w \S*\w{3}[.!]$")
TOO_LONG = f"it is longer than the limit of {MAX_ROW_CHARACTERS:,} characters. Split or remove it."


@dataclass(frozen=True, slots=True)
class Row:
    """One row, with a value for every column. If it has a `problem`, trust only `raw`.

    `number` is the row that a spreadsheet shows for CSV, TSV and xlsx, the line for JSON Lines,
    and the position, from 1, for JSON and Parquet.
    """

    number: int
    values: dict[str, Any]
    problem: str | None = None
    raw: str | None = None


@dataclass(frozen=True)
class Table:
    """A file's columns. Each iteration reads its rows anew, malformed ones included."""

    path: Path
    columns: list[str]
    _read: Callable[[], Iterable[Row]] = field(repr=False)
    repeated: Mapping[str, str] = field(default_factory=dict)  # as in {"note_2": "note"}

    def __iter__(self) -> Iterator[Row]:
        return (row for row in self._read() if row.problem or count_filled(row.values.values()))

    def with_blanks(self) -> Iterator[Row]:
        """The rows, and records that were written with nothing in them, such as {"text": ""}."""
        return iter(self._read())

    def strict(self) -> Iterator[Row]:
        """The rows, with an error at the first malformed one."""
        for row in self:
            if row.problem:
                raise row_error(self.path, row.number, row.problem)
            yield row

    def find_column(self, *names: str) -> str | None:
        """The first of these synonyms present, ignoring case, spaces, hyphens and underscores."""
        for name in names:
            found = [column for column in self.columns if fold(column) == fold(name)]
            self.check_not_repeated(found)
            if len(found) > 1:
                raise AbsahubError(
                    f"{self.path}: the columns {found[0]!r} and {found[1]!r} could both be "
                    f"{name!r}. Rename one."
                )
            if found:
                return found[0]
        return None

    def check_not_repeated(self, columns: Collection[str]) -> None:
        """A repeated column may be passed on, but none of them can be chosen by its name."""
        for name in self.repeated.values():
            if name in columns:
                raise AbsahubError(
                    f"{self.path}: several columns are named {name!r}. Rename all but one."
                )


class Record(NamedTuple):
    """A row of a grid, before its cells have names."""

    number: int
    cells: Sequence[Any]
    raw: str | None = None
    problem: str | None = None


def row_error(path: Path, number: int, cause: str) -> AbsahubError:
    return AbsahubError(f"{path}, row {number}: {cause}")


def fold(name: object) -> str:
    return re.sub(r"[\s_\-\ufeff]+", "", unicodedata.normalize("NFKC", str(name))).casefold()


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def count_filled(cells: Iterable[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def count_expected(record: Record, expect: Collection[str]) -> int:
    return len({fold(cell) for cell in record.cells if cell} & {fold(name) for name in expect})


def check_columns(where: str, columns: Sequence[str]) -> None:
    if len(columns) > MAX_COLUMNS:
        raise AbsahubError(f"{where}: there are over {MAX_COLUMNS:,} columns. Remove some.")
    for name, uses in Counter(columns).items():
        if uses > 1:
            raise AbsahubError(f"{where}: {uses} columns are named {name!r}. Rename all but one.")


def find_header(head: Sequence[Record], expect: Collection[str]) -> int:
    """The index of the header among a grid's first rows, none of which is empty."""
    if count_subheadings([record.cells for record in head[:3]]):
        return 0
    width, rows = Counter(len(record.cells) for record in reversed(head)).most_common(1)[0]
    if rows * 2 <= len(head) and rows < len(head) - 2:
        width = 1  # no width prevails, so these are texts that happen to hold delimiters
    matches = [count_expected(record, expect) for record in head]
    matches = [0 if n and _is_under_header(head, i, n) else n for i, n in enumerate(matches)]
    if any(matches):
        first = next(index for index, found in enumerate(matches) if found)
        if count_filled(head[first].cells) < width:
            # A title may hold an expected word too: "Review" above "review,stars".
            for index in range(first + 1, min(first + _TITLE_ROWS, len(head) - 1)):
                cells = head[index].cells
                prose = any(str(cell).startswith(" ") for cell in cells)  # "Nice, review"
                if count_filled(cells) == width and matches[index] >= matches[first] + prose:
                    return index
        return first
    usual = min(width, max(count_filled(record.cells) for record in head))
    for index, record in enumerate(head[:-1]):
        filled = count_filled(record.cells)
        set_apart = head[index + 1].number > record.number + 1
        if filled >= usual or (filled * 2 > usual and not set_apart):
            return index
        if len(record.cells) == usual and is_blank(record.cells[0]) and filled == usual - 1:
            return index  # the corner of a table with row names
    return 0


def count_subheadings(rows: Sequence[Sequence[Any]]) -> int:
    """How many more rows of headings a survey tool has put under the header, `rows[0]`.

    Qualtrics adds each question's wording, then its import id. SurveyMonkey adds answer options.
    """
    header, second, third = ([fold(c or "") for c in row] for row in [*rows, (), (), ()][:3])
    for count, row in ((2, third), (1, second)):
        if any(cell.startswith('{"importid":') for cell in row):
            return count
    under = dict(zip(header, second, strict=False))
    is_qualtrics = second != header and any(under.get(name) == name for name in _QUALTRICS)
    is_surveymonkey = "openendedresponse" in second or (
        under.get("respondentid") == under.get("collectorid") == ""
    )
    return int(is_qualtrics or is_surveymonkey)


def _with_answer_options(header: Record, options: Record) -> dict[int, str]:
    """The columns of a question with several answers have its name over the first one only."""
    names, question = {}, ""
    for position, (name, option) in enumerate(zip_longest(header.cells, options.cells)):
        if not is_blank(name):
            names[position] = question = str(name).strip()
        elif not is_blank(option):
            names[position] = f"{question} - {str(option).strip()}"
    return names


def _is_under_header(head: Sequence[Record], index: int, matches: int) -> bool:
    """Whether a row's expected word is a value, as "Comment" is in a column named "Type"."""
    record, above = head[index], head[:index]
    if not above:
        return False
    filled, has_values = count_filled(record.cells), _has_values(record)
    gaps = [b.number - a.number for a, b in pairwise(head[: index + 2])]
    if not has_values and (matches > 1 or (gaps[index - 1] > 1 and gaps[index:] == [1])):
        return False  # it has only names, and more than one is known or it is set apart
    if filled == 1:
        return index > _TITLE_ROWS or any(_SENTENCE.search(str(r.cells[0])) for r in above)
    return any(
        count_filled(rival.cells) >= max(filled - is_blank(rival.cells[0]), 2)
        and not _has_values(rival)
        for rival in above
    )


def _has_values(record: Record) -> bool:
    """Numbers, dates and prose are no column's name."""
    cells = [str(cell) for cell in record.cells if not is_blank(cell)]
    return any(_VALUE.search(cell) or _SENTENCE.search(cell) for cell in cells)


def grid_table(
    path: Path,
    head: Sequence[Record],
    read: Callable[[], Iterable[Record]],
    expect: Collection[str],
    *,
    empty: str | None,
) -> Table:
    """Name a grid's cells after its header. `empty` stands for those that a short row lacks."""
    if not head:
        raise AbsahubError(f"{path} is empty. It needs a header and a row for each example.")
    index = find_header(head, expect)
    header = head[index]
    subheadings = head[index + 1 :][: count_subheadings([r.cells for r in head[index:][:3]])]
    last_heading = [header, *subheadings][-1].number
    if header.problem:
        raise row_error(path, header.number, header.problem)
    if index:
        logger.warning("%s: row %d is the header; the rows above are skipped.", path, header.number)
    names = _column_names(header, head[index + 1 :])
    if subheadings:
        logger.info("%s: the survey's headings end at row %d.", path, last_heading)
        names = _with_answer_options(header, subheadings[0])
    repeated = _number_repeats(names) if len(names) <= MAX_COLUMNS else {}
    check_columns(f"{path}, row {header.number}", list(names.values()))
    for new, name in islice(repeated.items(), 1):
        logger.warning("%s: the column %r repeats, and the next is called %r.", path, name, new)
    width, warned = max(names) + 1, False

    def rows() -> Iterator[Row]:
        nonlocal warned
        for number, cells, raw, problem in read():
            lone_blank_cell = raw and width == len(cells) == 1  # as a writer quotes it: ""
            if number <= last_heading or not (problem or count_filled(cells) or lone_blank_cell):
                continue
            stray = [i for i, cell in enumerate(cells) if i not in names and not is_blank(cell)]
            if stray and not problem:
                problem = (
                    f"cell {stray[0] + 1} holds {str(cells[stray[0]])[:40]!r}, but the header has "
                    "no column there. Name the column, or quote a text that holds the delimiter."
                )
            elif len(names) > 1 and cells == header.cells:
                problem = "it repeats the header. Remove it."
            # Some writers leave out empty last cells, but a line break in a text looks the same.
            if raw and len(cells) < width and count_filled(cells) and not (problem or warned):
                warned = True
                logger.warning(
                    "%s, row %d: it has fewer cells than the header. Here and in any such row, "
                    "the last columns are read as empty.",
                    path,
                    number,
                )
            values = {name: cells[i] if i < len(cells) else empty for i, name in names.items()}
            if problem:
                raw = raw or "\t".join("" if cell is None else str(cell) for cell in cells)
            yield Row(number, values, problem, raw if problem else None)

    return Table(path, list(names.values()), rows, repeated)


def _number_repeats(names: dict[int, str]) -> dict[str, str]:
    """Rename each repeat in place, and return its old name by its new one."""
    given, uses, repeated = set(names.values()), Counter[str](), {}
    for position, name in names.items():
        uses[name] += 1
        if uses[name] > 1:
            while (new := f"{name}_{uses[name]}") in given:
                uses[name] += 1
            names[position], repeated[new] = new, name
    return repeated


def _column_names(header: Record, body: Sequence[Record]) -> dict[int, str]:
    """Names by position. An unnamed column counts if it is in use and a named one follows it."""
    names = {i: str(cell).strip() for i, cell in enumerate(header.cells) if not is_blank(cell)}
    for position in range(max(names, default=0)):
        if position not in names and any(
            count_filled(record.cells[position : position + 1]) for record in body
        ):
            names[position] = f"column_{position + 1}"
    return dict(sorted(names.items()))
