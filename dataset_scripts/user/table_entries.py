"""Tables as entries: a row for each aspect, or a row for each sentence with a nested list."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from absahub.dataset_scripts.entries import Entry, Mention, fill_optional, with_category
from absahub.dataset_scripts.user.locating import start_of_nth
from absahub.errors import AbsahubError
from absahub.records import Opinion, Span
from absahub.tables import Row, Table
from absahub.tables.columns import cell_offset, cell_text

_NESTED_ROLES = {role: role for role in ("aspect", "label", "start", "end")}


def nested_column(table: Table, roles: Mapping[str, str], name: str) -> str | None:
    """The column of this name, if it holds lists and the table has no aspect column."""
    column = None if "aspect" in roles else table.find_column(name)
    cells = (row.values[column] for row in table) if column else ()
    first = next((cell for cell in cells if cell is not None), None)
    return column if isinstance(first, list) else None


def stored_label_names(table: Table, roles: Mapping[str, str]) -> list[str]:
    """The names of a `ClassLabel`, which `datasets` keeps in a Parquet file's metadata."""
    if table.path.suffix.lower() not in (".parquet", ".pq"):
        return []
    from pyarrow.parquet import read_schema

    try:
        features = json.loads(read_schema(table.path).metadata[b"huggingface"])["info"]["features"]
        if "label" in roles and {"aspect", "category"} & set(roles):
            return list(features[roles["label"]]["names"])
        aspects = features["aspects"]
        item = aspects[0] if isinstance(aspects, list) else aspects["feature"]
        return list(item["label"]["names"])
    except (LookupError, TypeError, ValueError):  # another program wrote it, or labels are text
        return []


def table_entries(table: Table, roles: Mapping[str, str]) -> Iterator[Entry]:
    """An entry for each row. A malformed row has a `problem`."""
    names = stored_label_names(table, roles)
    aspects, opinions = (nested_column(table, roles, name) for name in ("aspects", "opinions"))
    id = table.find_column("id") if aspects or opinions else None  # a flat row's is no sentence's
    split = table.find_column("split")

    def fill(entry: Entry, row: Row) -> None:
        entry.text = cell_text(row.values[roles["text"]])
        entry.id = (cell_text(row.values[id]) if id else "") or entry.id
        entry.split = str(row.values[split]) if split else None
        if aspects:
            entry.mentions = nested_mentions(entry.where, entry.text, row.values[aspects], names)
        elif opinions:
            entry.opinions = [_opinion(item) for item in _items(row.values[opinions])]
            fill_optional(entry, row.values)
        else:
            mention = _mention(entry.where, row.values, roles, names)
            ordinal = cell_offset(row.values[roles["ordinal"]]) if "ordinal" in roles else None
            if mention.term and ordinal is not None:
                start = start_of_nth(entry.text, mention.term.strip(), ordinal)
                mention = mention._replace(start=start)
            if "category" in roles and mention.label and not mention.category:
                raise AbsahubError("the category is blank. Fill it in, or remove the row.")
            if mention.term or mention.category or mention.label or mention.start is not None:
                entry.mentions = [mention]

    for number, row in enumerate(table, 1):
        where = f"{table.path}, row {row.number}"
        entry = Entry(where, f"{table.path.stem}-{number}", "", problem=row.problem)
        with entry.recording_problems():
            if not row.problem:
                fill(entry, row)
        yield entry


def nested_mentions(
    where: str, text: str, cell: object, names: Sequence[str], bare: str = "aspect"
) -> list[Mention]:
    """A list of objects of `aspect`, `start`, `end`, `category` and `label`, or of `bare` strings.

    A category counts only where it stands alone, or has the whole text as its span.
    """
    mentions = []
    for given in _items(cell):
        item = given if isinstance(given, dict) else {bare: given}
        mention = _mention(where, item, _NESTED_ROLES, names)
        if not mention.term and (mention.start, mention.end) in ((None, None), (0, len(text))):
            mention = _mention(where, item, _NESTED_ROLES | {"category": "category"}, names)
        if not (mention.term or mention.category) and None in (mention.start, mention.end):
            raise AbsahubError(f"{item!r:.80} needs the key aspect, or start and end, or category.")
        mentions.append(mention)
    return mentions


def _items(cell: object) -> list[Any]:
    if not isinstance(cell, list | None):
        raise AbsahubError(f"{cell!r:.60} must be a list.")
    return cell or []


def _mention(
    where: str, values: Mapping[str, Any], roles: Mapping[str, str], names: Sequence[str]
) -> Mention:
    cells = {role: values.get(column) for role, column in roles.items()}
    term, label = cell_text(cells.get("aspect")), cells.get("label")
    if names and isinstance(label, int):
        label = names[label] if 0 <= label < len(names) else None  # -1 stands for no label
    start, end = cell_offset(cells.get("start")), cell_offset(cells.get("end"))
    label, category = (cell_text(cell).strip() or None for cell in (label, cells.get("category")))
    return Mention(where, term if term.strip() else None, start, end, label, None, category)


def _opinion(item: Any) -> Opinion:
    match item:
        case {"holder": holder, "target": target, "expression": words, "polarity": polarity}:
            opinion = Opinion(
                holder=_spans(holder),
                target=_spans(target),
                expression=_spans(words),
                polarity=cell_text(polarity).strip().lower() or None,
            )
            return with_category(opinion, item.get("category"))
    raise AbsahubError(f"the opinion {item!r:.80} needs holder, target, expression and polarity.")


def _spans(cell: object) -> list[Span]:
    spans: list[Span] = []
    for item in _items(cell):
        match item:
            case {"start": int(start), "end": int(end)} if 0 <= start <= end < 10**9:
                spans.append({"start": start, "end": end})
            case _:
                raise AbsahubError(f"the span {item!r:.60} needs a start and a later end.")
    return spans
