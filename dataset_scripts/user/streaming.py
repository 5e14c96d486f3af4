"""Any supported file as a stream of plain rows, to predict on."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from absahub.dataset_scripts.entries import Entry, Mention
from absahub.dataset_scripts.examples import target_mention
from absahub.dataset_scripts.readers import READERS, TOKENISED_FORMATS
from absahub.dataset_scripts.readers.aspects import read_three_line
from absahub.dataset_scripts.readers.semeval_xml import read_semeval_categories, read_semeval_xml
from absahub.dataset_scripts.user.files import find_format, is_semeval_json
from absahub.dataset_scripts.user.table_entries import (
    nested_column,
    nested_mentions,
    stored_label_names,
)
from absahub.errors import AbsahubError
from absahub.tables import Row, Table, open_table
from absahub.tables.columns import cell_text, expected_headers, find_roles
from absahub.text.words import MAX_ASPECTS

_ASPECT_ROLES = ("aspect", "start", "end", "label")
_CATEGORY_ROLES = ("category", "label")
_TOO_MANY = f"it has more aspects than the limit of {MAX_ASPECTS:,}. Split it."


@dataclass(frozen=True)
class InputRows:
    """A file's rows, read anew by each iteration. A malformed one has a `problem`."""

    table: Table
    roles: Mapping[str, str]  # the column of "text", and of aspect, start, end and label if any
    pretokenized: bool = False  # each text is one sentence, with spaces between its tokens

    @property
    def columns(self) -> list[str]:
        return self.table.columns

    def __iter__(self) -> Iterator[Row]:
        return self.table.with_blanks()


def open_rows(
    path: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    by_aspect: bool = True,
    by_category: bool = False,
    encoding: str | None = None,
) -> InputRows:
    """Stream a file of any supported format, in flat memory. Only the text is required.

    A table's rows come as they are, unchecked. Where a sentence holds several aspects (XML,
    nested records), `by_aspect` gives a row for each, or one with no aspect if it has none.
    `by_category` does the same for its categories instead.
    """
    # The roles of the columns that each aspect or category of a sentence gets, in a row of its own.
    row_roles = _CATEGORY_ROLES if by_category else _ASPECT_ROLES if by_aspect else ()
    path = Path(path).expanduser()
    match find_format(path, encoding):
        case "semeval-xml":
            return _entry_rows(
                path,
                read_semeval_categories if by_category else read_semeval_xml,
                row_roles,
                encoding,
            )
        case "three-line":
            return _entry_rows(path, read_three_line, row_roles, encoding)
        case "tsa" if not row_roles:
            pass  # a table with a text column, whose other columns are kept
        case "memd" if (columns or {}).get("text"):
            pass
        case format if format != "table":
            rows = _entry_rows(path, READERS[format], row_roles, encoding)
            return replace(rows, pretokenized=format in TOKENISED_FORMATS)
    table = open_table(path, expect=expected_headers(columns or {}), encoding=encoding)
    roles = find_roles(table, columns or {})
    for name in ("categories", "aspects") if by_category else ("aspects",):
        if row_roles and (nested := nested_column(table, roles, name)):
            return _unnested_rows(table, roles, nested, row_roles)
    return InputRows(table, roles, is_semeval_json(table))


def _entry_rows(
    path: Path,
    read: Callable[[Path, str | None], Iterable[Entry]],
    row_roles: Sequence[str],
    encoding: str | None,
) -> InputRows:
    roles = {role: role for role in ("text", *row_roles)}

    def rows() -> Iterator[Row]:
        for number, entry in enumerate(read(path, encoding), 1):
            if row_roles and entry.opinions:
                entry.mentions = _subjects(entry, row_roles)
            if row_roles and len(entry.mentions) > MAX_ASPECTS:
                entry.mentions, entry.problem = [], _TOO_MANY
            for cells in _cells(entry.text, entry.mentions, row_roles) if row_roles else [[]]:
                values = dict(zip(["id", *roles], [entry.id, entry.text, *cells], strict=True))
                yield Row(number, values, entry.problem, entry.text if entry.problem else None)

    return InputRows(Table(path, ["id", *roles], rows), roles)


def _subjects(entry: Entry, row_roles: Sequence[str]) -> list[Mention]:
    """What the opinions are about, each once: their categories, or their explicit targets."""
    if "category" in row_roles:
        labelled = ((o["polarity"], o.get("category")) for o in entry.opinions or ())
        return [Mention("", None, None, None, p, None, c) for p, c in dict.fromkeys(labelled) if c]
    mentions = (target_mention(entry.text, opinion) for opinion in entry.opinions or ())
    return [mention for mention in dict.fromkeys(mentions) if not mention.unusable]


def _unnested_rows(
    table: Table, roles: Mapping[str, str], nested: str, row_roles: Sequence[str]
) -> InputRows:
    names = stored_label_names(table, roles)
    kept = [column for column in table.columns if column != nested]
    added = {role: f"{nested}.{role}" if role in kept else role for role in row_roles}

    def rows() -> Iterator[Row]:
        for row in table.with_blanks():
            text, mentions, problem, raw = "", [], row.problem, row.raw
            try:
                text = cell_text(row.values[roles["text"]])
                mentions = nested_mentions("", text, row.values[nested], names, row_roles[0])
            except AbsahubError as error:
                problem, raw = str(error), str(row.values)
            if len(mentions) > MAX_ASPECTS:
                mentions, problem, raw = [], _TOO_MANY, text
            own = {column: row.values[column] for column in kept}
            for cells in _cells(text, mentions, row_roles):
                values = own | dict(zip(added.values(), cells, strict=True))
                yield Row(row.number, values, problem, raw)

    unnested = Table(table.path, [*kept, *added.values()], rows)
    return InputRows(unnested, {"text": roles["text"], **added})


def _cells(text: str, mentions: Sequence[Mention], roles: Sequence[str]) -> list[list[object]]:
    cells: list[list[object]] = []
    for _, term, start, end, label, _, category in mentions:
        if start is not None:
            term = term or text[start:end]
            end = start + len(term) if end is None else end
        known = {"aspect": term, "start": start, "end": end, "label": label, "category": category}
        cells.append([known[role] for role in roles])
    return cells or [[None] * len(roles)]
