"""The small formats of labelled aspects.

- Three lines: a sentence with `$T$` for its aspect, the aspect, and the label.
- ARTS: one JSON object, from each key to `{sentence, term, polarity, id, from, to}`.
- TSA: JSON of `{text, targets: [{location: {begin, end}, sentiment}]}`, in characters.
- SentiHood: JSON whose opinions name a location and give no offsets.
- Mitchell's tweets: a token on each line, ending in `O`, or in `B-` or `I-` and a polarity.
"""

import html
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.entries import MISPLACED, Entry, Mention, json_entries
from absahub.errors import AbsahubError
from absahub.tables import open_text
from absahub.tables.columns import cell_text
from absahub.text.words import MAX_TEXT_CHARACTERS

PLACEHOLDER = "$T$"
_LABELS = {"-1": "negative", "0": "neutral", "1": "positive"}


def read_three_line(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    with open_text(path, encoding=encoding) as file:
        lines = ((number, line.strip()) for number, line in enumerate(file, 1) if line.strip())
        while block := list(islice(lines, 3)):
            yield _three_line_entry(path, block[0][0], [line for _, line in block])


def _three_line_entry(path: Path, number: int, lines: list[str]) -> Entry:
    where, id = f"{path}, line {number}", f"{path.stem}-{number}"
    if [PLACEHOLDER in line for line in lines] != [True, False, False]:
        raise AbsahubError(
            f"{where}: expected three lines, a sentence with {PLACEHOLDER} in it, the aspect and "
            f"the label, but found {[line[:60] for line in lines]}. Add what is missing."
        )
    template, term, label = (line.replace("-LRB-", "(").replace("-RRB-", ")") for line in lines)
    if template.count(PLACEHOLDER) * len(term) > MAX_TEXT_CHARACTERS:
        problem = f"the text is over the limit of {MAX_TEXT_CHARACTERS:,} characters. Shorten it."
        return Entry(where, id, template, problem=problem)
    start = template.index(PLACEHOLDER)  # later ones are mentions of the same target
    mention = Mention(where, term, start, None, _LABELS.get(label, label))
    entry = Entry(where, id, template.replace(PLACEHOLDER, term), [mention])
    if label not in _LABELS and label.lstrip("+-").replace(".", "").isdigit():
        entry.problem = (
            f"the label is {label}, but this format's numbers are -1 (negative), 0 (neutral) and "
            "1 (positive). Write other labels as names."
        )
    return entry


def read_arts(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    try:
        with open_text(path, encoding=encoding) as file:
            instances = json.load(file, object_pairs_hook=tuple)  # which keeps repeated keys
    except (json.JSONDecodeError, RecursionError) as error:
        raise AbsahubError(f"{path} is not valid JSON: {error}. Mend it there.") from None
    for id, pairs in instances:
        yield _arts_entry(f"{path}, instance {id}", id, dict(pairs) if type(pairs) is tuple else {})


def _arts_entry(where: str, id: str, item: dict[str, Any]) -> Entry:
    match item:
        case {"sentence": str(text), "term": str(term), "from": int(start), "to": int(end)}:
            unit = str(item.get("id") or id.partition("_adv")[0])
            unusable = None if text[start:end] == term else MISPLACED
            label = str(item.get("polarity") or "") or None
            mention = Mention(where, term, start, end, label)
            return Entry(where, id, text, [mention], unusable=unusable, unit=unit)
    problem = "an ARTS instance needs sentence, term, polarity, and the offsets from and to."
    return Entry(where, id, "", problem=problem)


def read_tsa(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    return json_entries(path, _fill_tsa)


def _fill_tsa(entry: Entry, item: dict[str, Any]) -> None:
    match item:
        case {"text": str(text), "targets": list(targets)}:
            entry.text = text
            entry.mentions = [_tsa_mention(entry.where, target) for target in targets]
        case _:
            raise AbsahubError("a TSA sentence needs its text and a list, targets.")


def _tsa_mention(where: str, target: Any) -> Mention:
    match target:
        case {"location": {"begin": int(start), "end": int(end)}}:
            term, label = (cell_text(target.get(key)) or None for key in ("text", "sentiment"))
            return Mention(where, term, start, end, label)
    raise AbsahubError(f"the target {target!r:.80} needs a location, with a begin and an end.")


def read_sentihood(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    for item in json.loads(path.read_text(encoding or "utf-8")):
        where, text = f"{path}, sentence {item['id']}", item["text"]
        opinions = [(o["target_entity"], o["sentiment"].lower()) for o in item["opinions"]]
        # A plain search, since some locations are glued to the next word.
        mentions = [Mention(where, at, text.index(at), None, label) for at, label in opinions]
        yield Entry(where, str(item["id"]), text, mentions)


def read_mitchell(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    tweets = path.read_text(encoding or "utf-8").strip("\n").split("\n\n")
    for number, tweet in enumerate(tweets, 1):
        where, text = f"{path}, tweet {number}", ""
        mentions: list[Mention] = []
        for line in tweet.split("\n"):  # splitlines() would cut at control characters in tokens
            token, *_, tag = line.split("\t")
            start = len(text)
            text += _repair(token) + " "
            if tag.startswith("B-"):
                mentions.append(Mention(where, None, start, len(text) - 1, tag[2:]))
            elif tag.startswith("I-"):
                mentions[-1] = mentions[-1]._replace(end=len(text) - 1)
        yield Entry(where, f"{path.stem}-{number}", text[:-1], mentions)


def _repair(token: str) -> str:
    """Undo UTF-8 that was encoded twice, and HTML entities."""
    with suppress(UnicodeError):
        token = token.encode("latin-1").decode("utf-8")
    return html.unescape(token) if token.endswith(";") else token
