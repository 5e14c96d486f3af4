"""Records whose opinions are strings, as generative systems and their corpora have them."""

from collections.abc import Iterator, Mapping
from typing import Any

from absahub.dataset_scripts.entries import Entry
from absahub.dataset_scripts.readers.opinion_tuples import fill_quoted, quoted_opinion
from absahub.errors import AbsahubError, unknown_name
from absahub.records import QuotedOpinion
from absahub.tables import Table
from absahub.tables.columns import cell_text, find_roles

# Each of a field's names is recognised, and serves as its role in `--column`.
_FIELDS = {
    "target": ("target", "aspect", "aspect_term", "term"),
    "expression": ("expression", "opinion", "opinion_term"),
    "polarity": ("polarity", "label", "sentiment"),
    "category": ("category", "aspect_category"),
}
_ROLES = ("text", "opinions", *(name for names in _FIELDS.values() for name in names))


def quoted_column(table: Table, columns: Mapping[str, str]) -> str | None:
    """The column of opinions, if those are objects with no spans in them."""
    name = columns.get("opinions", "opinions")
    column = name if name in table.columns else table.find_column(name)
    first = next(_opinions_in(table, column), None) if column else None
    if isinstance(first, dict) and not any(isinstance(v, list | dict) for v in first.values()):
        return column
    if "opinions" in columns:
        raise AbsahubError(
            f"{table.path} has no column {name!r} that lists opinions as strings, such as "
            '[{"target": "soup", "expression": "cold", "polarity": "negative"}]. '
            f"Its columns are: {', '.join(table.columns)}."
        )
    return None


def _opinions_in(table: Table, column: str) -> Iterator[Any]:
    cells = (row.values[column] for row in table if not row.problem)
    return (item for cell in cells if isinstance(cell, list) for item in cell)


def quoted_entries(table: Table, column: str, columns: Mapping[str, str]) -> Iterator[Entry]:
    for role in columns.keys() - {*_ROLES}:
        raise unknown_name("role for opinions as strings", role, _ROLES)
    text = find_roles(table, {"text": columns["text"]} if "text" in columns else {})["text"]
    items = (item for item in _opinions_in(table, column) if isinstance(item, dict))
    keys = _keys(table, {key for item in items for key in item}, columns)
    id, split = table.find_column("id"), table.find_column("split")
    for number, row in enumerate(table, 1):
        where = f"{table.path}, row {row.number}"
        entry = Entry(where, f"{table.path.stem}-{number}", "", opinions=[], problem=row.problem)
        entry.unlabelled = ["holder", "implicit_target", "implicit_expression"]
        entry.unlabelled += [] if "expression" in keys else ["expression"]
        with entry.recording_problems():
            if not row.problem:
                entry.text = cell_text(row.values[text])
                entry.id = (cell_text(row.values[id]) if id else "") or entry.id
                entry.split = str(row.values[split]) if split else None
                fill_quoted(entry, read_quoted(row.values[column] or [], keys))
        yield entry


def _keys(table: Table, present: set[str], columns: Mapping[str, str]) -> dict[str, str]:
    """The key of each field that the opinions have."""
    keys = {}
    for field, names in _FIELDS.items():
        named = [columns[role] for role in names if role in columns]
        if found := [key for key in named or names if key in present]:
            keys[field] = found[0]
        elif any(named) or field in ("target", "polarity"):
            raise AbsahubError(
                f"The opinions of {table.path} have no {(named or names)[0]!r} for the {field}. "
                f"Their fields are: {', '.join(sorted(present))}. Use --column {field}=NAME."
            )
    return keys


def read_quoted(items: object, keys: Mapping[str, str]) -> list[QuotedOpinion]:
    """`keys` gives the objects' own name for each field."""
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise AbsahubError(f"{items!r:.60} must be a list of objects.")
    return [
        quoted_opinion(*(cell_text(item.get(keys.get(field))) for field in _FIELDS))
        for item in items
    ]
