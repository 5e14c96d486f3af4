"""What the JSON formats with an object for each sentence, and no ids, share."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.entries import Entry
from absahub.errors import AbsahubError
from absahub.tables.json_objects import open_json


def json_entries(path: Path, fill: Callable[[Entry, dict[str, Any]], None]) -> Iterator[Entry]:
    """An entry for each object. One that `fill` refuses has a `problem`."""
    for row in open_json(path):
        where, id = f"{path}, row {row.number}", f"{path.stem}-{row.number}"
        entry = Entry(where, id, "", problem=row.problem)
        try:
            if not row.problem:
                fill(entry, row.values)
        except AbsahubError as error:
            entry.problem = str(error)
        yield entry
