"""ARTS: one JSON object, from each key to `{sentence, term, polarity, id, from, to}`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.entries import MISPLACED, Entry, Mention
from absahub.errors import AbsahubError
from absahub.tables import open_text


def read_arts(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    try:
        with open_text(path, encoding=encoding) as file:
            instances = json.load(file, object_pairs_hook=tuple)  # which keeps repeated keys
    except (json.JSONDecodeError, RecursionError) as error:
        raise AbsahubError(f"{path} is not valid JSON: {error}. Mend it there.") from None
    for id, pairs in instances:
        yield _entry(f"{path}, instance {id}", id, dict(pairs) if type(pairs) is tuple else {})


def _entry(where: str, id: str, item: dict[str, Any]) -> Entry:
    match item:
        case {"sentence": str(text), "term": str(term), "from": int(start), "to": int(end)}:
            unit = str(item.get("id") or id.partition("_adv")[0])
            unusable = None if text[start:end] == term else MISPLACED
            label = str(item.get("polarity") or "") or None
            mention = Mention(where, term, start, end, label)
            return Entry(where, id, text, [mention], unusable=unusable, unit=unit)
    problem = "an ARTS instance needs sentence, term, polarity, and the offsets from and to."
    return Entry(where, id, "", problem=problem)
