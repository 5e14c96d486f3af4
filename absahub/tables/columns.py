"""Which column of a user's table plays which role, and what its cells mean."""

import logging
import math
import re
from collections.abc import Mapping
from itertools import islice

from absahub.errors import AbsahubError, unknown_name
from absahub.tables import Table, spreadsheet_safe
from absahub.tables.rows import HEAD_ROWS

logger = logging.getLogger(__name__)

SYNONYMS = {
    "text": ("sentence", "review", "review_text", "content", "comment", "tweet", "body"),
    "aspect": ("aspect_term", "term", "target", "span", "entity"),
    "label": ("polarity", "sentiment", "class"),
    "start": ("from", "begin", "offset", "start_offset", "aspect_start", "char_start"),
    "end": ("to", "end_offset", "aspect_end", "char_end"),
    "category": ("aspect_category",),
    "ordinal": (),  # SetFit's: which occurrence of the aspect, counted from 0
}
_BLANKS = ("", "na", "n/a", "nan", "null")
_NUMBER = re.compile(r"[+-]?[0-9]{1,6}([.,][0-9]+)?(e[+-]?[0-9]+)?")


def expected_headers(named: Mapping[str, str]) -> list[str]:
    """The words that tell a header from a title. Those for offsets are too common to."""
    usual = [name for role in ("text", "aspect", "label") for name in (role, *SYNONYMS[role])]
    return [*filter(None, named.values()), *usual]


def find_roles(table: Table, named: Mapping[str, str]) -> dict[str, str]:
    """The column of each role that has one. In `named`, "" says that a role has none."""
    roles = {}
    for role, name in named.items():
        if role not in SYNONYMS:
            raise unknown_name("column role", role, SYNONYMS)
        column = name if name in table.columns else name and table.find_column(name)
        if column is None:
            raise AbsahubError(
                f"{table.path} has no column {name!r}, which was named for the {role}. "
                f"Its columns are: {', '.join(table.columns)}."
            )
        if column:
            table.check_not_repeated([column])
            roles[role] = column
    for role in SYNONYMS:
        if (
            role not in named
            and _is_sought(role, roles)
            and (column := _recognise(table, role, taken=set(roles.values())))
        ):
            roles[role] = column
    require(table, roles, "text")
    return roles


def _is_sought(role: str, found: Mapping[str, str]) -> bool:
    """Beside an aspect, a column named "category" is the user's own, such as a product's."""
    if role == "category":
        return not {"aspect", "end"} & found.keys()
    if role == "ordinal":
        return "aspect" in found and "start" not in found
    if role in ("aspect", "start"):
        return "category" not in found
    return role != "end" or "start" in found


def _recognise(table: Table, role: str, taken: set[str]) -> str | None:
    def fits(column: str) -> bool:
        counts = role in ("start", "end", "ordinal")
        return column not in taken and (not counts or _may_hold_counts(table, column))

    if (own := table.find_column(role)) and fits(own):
        return own
    found = [c for name in SYNONYMS[role] if (c := table.find_column(name)) and fits(c)]
    if len(found) > 1:
        raise AbsahubError(
            f"{table.path}: the columns {found[0]!r} and {found[1]!r} could both be the {role}. "
            f"Rename one to {role!r}, or name it with --column {role}=NAME."
        )
    return found[0] if found else None


def _may_hold_counts(table: Table, column: str) -> bool:
    """A column named "From" may hold senders, and one named "Start" dates."""
    cells = (row.values[column] for row in table if not row.problem)
    texts = (str(cell).strip().lower() for cell in cells if cell is not None)
    filled = list(islice((text for text in texts if text not in _BLANKS), HEAD_ROWS))
    if filled and not any(map(_NUMBER.fullmatch, filled)):
        logger.info(
            "%s: the column %r holds no offsets, and is not read as such.", table.path, column
        )
        return False
    return True


def require(table: Table, roles: Mapping[str, str], *needed: str) -> None:
    for role in needed:
        if role not in roles:
            raise AbsahubError(
                f"{table.path} has no {role} column. Its columns are: {', '.join(table.columns)}. "
                f"Rename one to {role!r}, or name it with --column {role}=NAME."
                + " If that row is no header, add one above it."
                * (role == "text")
            )


def cell_text(cell: object) -> str:
    """A cell as text: nothing for an empty one, and 7 for a spreadsheet's 7.0."""
    if isinstance(cell, list | dict | bytes):
        raise AbsahubError(f"{cell!r:.60} is not text. Give one plain value in each cell.")
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def cell_offset(cell: object) -> int | None:
    """A cell as a character offset, or None for an empty one."""
    written = cell_text(cell).strip()
    if written.lower() in _BLANKS:
        return None
    if match := re.fullmatch(r"\+?([0-9]{1,9})(?:[.,]0{1,2})?", written):
        return int(match[1])
    raise AbsahubError(f"the offset {written[:40]!r} must be a whole number, counted from 0.")


def typed_text(cell: object) -> str:
    """A cell of a table that we wrote, without the apostrophe that `spreadsheet_safe` added."""
    text = cell_text(cell)
    return text[1:] if spreadsheet_safe(text[1:]) == text else text
