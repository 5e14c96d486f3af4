"""TSA's JSON: `{text, targets: [{location: {begin, end}, sentiment}]}`, in characters."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.entries import Entry, Mention
from absahub.dataset_scripts.readers.json_rows import json_entries
from absahub.errors import AbsahubError
from absahub.tables.columns import cell_text


def read_tsa(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    return json_entries(path, _fill)


def _fill(entry: Entry, item: dict[str, Any]) -> None:
    match item:
        case {"text": str(text), "targets": list(targets)}:
            entry.text = text
            entry.mentions = [_mention(entry.where, target) for target in targets]
        case _:
            raise AbsahubError("a TSA sentence needs its text and a list, targets.")


def _mention(where: str, target: Any) -> Mention:
    match target:
        case {"location": {"begin": int(start), "end": int(end)}}:
            term, label = (cell_text(target.get(key)) or None for key in ("text", "sentiment"))
            return Mention(where, term, start, end, label)
    raise AbsahubError(f"the target {target!r:.80} needs a location, with a begin and an end.")
