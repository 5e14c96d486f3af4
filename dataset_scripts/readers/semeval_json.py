"""The JSON form of SemEval-2022 Task 10, structured sentiment, read and written."""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.entries import Entry, fill_optional, to_sentence, with_category
from absahub.errors import AbsahubError
from absahub.records import Opinion, Sentence, Span
from absahub.store.files import atomic_path
from absahub.tables.json_objects import open_json
from absahub.tables.text_files import existing_file

logger = logging.getLogger(__name__)

_ROLES = ("Source", "Target", "Polar_expression")
_OFFSETS = re.compile(r"(\d{1,9}):(\d{1,9})")
_MOST_IDS_SHOWN = 50


def read_semeval_json(
    path: str | os.PathLike[str], *, encoding: str | None = None
) -> list[Sentence]:
    """Sentences with `id`, `text` and `opinions`.

    Offsets stay as the file gives them, even where they disagree with the text; that gets a
    warning. Polarities become lower case.
    """
    return [to_sentence(entry) for entry in read_semeval_entries(Path(path), encoding)]


def write_semeval_json(sentences: Iterable[Sentence], path: str | os.PathLike[str]) -> None:
    """Write a file for the official scorer. A sentence with no `id` gets its number, from 1."""
    items = (
        {
            "sent_id": sentence.get("id", str(number)),
            "text": sentence["text"],
            "opinions": [_written(o, sentence["text"]) for o in sentence.get("opinions", [])],
            **{k: v for k in ("unlabelled", "quoted") if (v := sentence.get(k)) is not None},
        }
        for number, sentence in enumerate(sentences, 1)
    )
    with atomic_path(Path(path)) as scratch, scratch.open("w", newline="") as file:
        file.write("[")
        for index, item in enumerate(items):
            file.write((",\n" if index else "\n") + json.dumps(item))
        file.write("\n]\n")


def _written(opinion: Opinion, text: str) -> dict[str, Any]:
    roles = opinion["holder"], opinion["target"], opinion["expression"]
    fields = {
        role: [
            [text[span["start"] : span["end"]] for span in spans],
            [f"{span['start']}:{span['end']}" for span in spans],
        ]
        for role, spans in zip(_ROLES, roles, strict=True)
    }
    polarity = opinion["polarity"]
    written = {**fields, "Polarity": polarity and polarity.capitalize(), "Intensity": None}
    return {**written, "Category": category} if (category := opinion.get("category")) else written


def read_semeval_entries(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    disagreeing: list[str] = []
    for row in open_json(existing_file(path), encoding=encoding).strict():
        entry, agrees = _entry(f"{path}, row {row.number}", row.values)
        if not agrees:
            disagreeing.append(entry.id)
        yield entry
    if disagreeing:
        more = len(disagreeing) - _MOST_IDS_SHOWN
        logger.warning(
            "%s: text disagrees with its offsets, and the offsets are used, in sentence %s%s.",
            path,
            ", ".join(disagreeing[:_MOST_IDS_SHOWN]),
            f" and {more:,} more" if more > 0 else "",
        )


def _entry(where: str, item: dict[str, Any]) -> tuple[Entry, bool]:
    """The sentence, and whether every quoted string is what its offsets select."""
    id, text, items = item.get("sent_id"), item.get("text"), item.get("opinions") or []
    if not (isinstance(id, str | int) and isinstance(text, str) and isinstance(items, list)):
        raise AbsahubError(
            f"{where}: a SemEval-2022 sentence needs sent_id, text and a list of opinions."
        )
    where = f"{where} (sentence {id})"
    opinions: list[Opinion] = []
    agrees = True
    for given in items:
        if not isinstance(given, dict) or not given.keys() >= {*_ROLES, "Polarity"}:
            raise AbsahubError(f"{where}: an opinion needs {', '.join(_ROLES)} and Polarity.")
        if not isinstance(given["Polarity"], str | None):
            raise AbsahubError(f"{where}: Polarity is {given['Polarity']!r}; it must be a name.")
        holder, target, expression = roles = [_spans(where, role, given[role]) for role in _ROLES]
        for role, spans in zip(_ROLES, roles, strict=True):
            agrees &= given[role][0] == [text[span["start"] : span["end"]] for span in spans]
            agrees &= all(span["end"] <= len(text) for span in spans)
        polarity = (given["Polarity"] or "").strip().lower() or None
        opinions.append(
            Opinion(holder=holder, target=target, expression=expression, polarity=polarity)
        )
    entry = Entry(where, str(id), text, opinions=opinions)
    try:
        fill_optional(entry, item)
        for opinion, given in zip(opinions, items, strict=True):
            with_category(opinion, given.get("Category", given.get("category")))
    except AbsahubError as error:
        raise AbsahubError(f"{where}: {error}") from None
    return entry, agrees


def _spans(where: str, role: str, given: object) -> list[Span]:
    match given:
        case [list(), list(offsets)]:
            found = [match for offset in offsets if (match := _OFFSETS.fullmatch(str(offset)))]
            if len(found) == len(offsets):
                return [{"start": int(match[1]), "end": int(match[2])} for match in found]
    raise AbsahubError(
        f'{where}: {role} is {given!r:.80}. Write it as [["the bed"], ["0:7"]], or as [[], []].'
    )
