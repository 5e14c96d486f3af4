"""SentiHood's JSON, whose opinions name a location and give no offsets."""

import json
from collections.abc import Iterator
from pathlib import Path

from absahub.dataset_scripts.entries import Entry, Mention


def read_sentihood(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    for item in json.loads(path.read_text(encoding or "utf-8")):
        where, text = f"{path}, sentence {item['id']}", item["text"]
        opinions = [(o["target_entity"], o["sentiment"].lower()) for o in item["opinions"]]
        # A plain search, since some locations are glued to the next word.
        mentions = [Mention(where, at, text.index(at), None, label) for at, label in opinions]
        yield Entry(where, str(item["id"]), text, mentions)
