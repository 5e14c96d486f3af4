"""What `predict` adds to a row, for each task."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any

import pyarrow as pa

from absahub.bulk.chunks import ROWS_TOGETHER, Text, fault
from absahub.bulk.outputs import Outcome
from absahub.dataset_scripts.entries import Mention
from absahub.dataset_scripts.user.locating import place
from absahub.errors import AbsahubError
from absahub.records import Task
from absahub.tables.columns import cell_offset, cell_text
from absahub.text.words import find_aspect

Pipeline = Callable[..., Any]


def added_fields(task: Task, labels: Sequence[str]) -> dict[str, pa.DataType]:
    text, number = pa.string(), pa.float64()
    span = {"start": pa.int64(), "end": pa.int64()}
    scores = pa.struct(dict.fromkeys(labels, number))
    aspect = {"aspect": text, **span, "label": text, "score": number, "scores": scores}
    aspect["window"] = pa.struct(span)
    quoted = pa.list_(pa.struct({**span, "text": text}))
    opinion = dict.fromkeys(("holder", "target", "expression"), quoted)
    opinion |= {"polarity": text, "score": number}
    found = {
        "aspect": aspect,
        "tagging": {"aspects": pa.list_(pa.struct(aspect))},
        "structured": {"opinions": pa.list_(pa.struct(opinion))},
    }
    return found[task] | {"status": text, "problem": text}


def tag(pipeline: Pipeline, texts: Sequence[Text]) -> list[Outcome]:
    found = pipeline([item.text for item in texts])
    for aspects in found:
        for aspect in aspects:
            del aspect["status"]  # the row has it
    return [{"aspects": aspects, "status": "ok"} for aspects in found]


def parse(pipeline: Pipeline, pretokenized: bool, texts: Sequence[Text]) -> list[Outcome]:
    found = pipeline([item.text for item in texts], pretokenized=pretokenized)
    return [{"opinions": opinions, "status": "ok"} for opinions in found]


def classify(pipeline: Pipeline, roles: Mapping[str, str], texts: Sequence[Text]) -> list[Outcome]:
    """Adjacent rows with the same text are one sentence to the model, as in training."""
    outcomes = [_locate(item, roles) for item in texts]
    located = [(t.text, o) for t, o in zip(texts, outcomes, strict=True) if "status" not in o]
    requests: list[dict[str, Any]] = []
    for text, rows in groupby(located, key=lambda pair: pair[0]):
        spans = [{"start": outcome["start"], "end": outcome["end"]} for _, outcome in rows]
        for first in range(0, len(spans), ROWS_TOGETHER):
            requests.append({"text": text, "aspects": spans[first : first + ROWS_TOGETHER]})
    findings = (finding for sentence in pipeline(requests) for finding in sentence)
    for (_, outcome), finding in zip(located, findings, strict=True):
        outcome |= finding | {"aspect": outcome["aspect"] or finding["aspect"]}
    return outcomes


def _locate(item: Text, roles: Mapping[str, str]) -> Outcome:
    """The aspect and its offsets, with a status only if they are at fault."""
    cells = {role: item.cells[column] for role, column in roles.items()}
    try:
        term = cell_text(cells.get("aspect")).strip() or None
    except AbsahubError as error:
        return fault("malformed", error)
    try:
        start, end = cell_offset(cells.get("start")), cell_offset(cells.get("end"))
        if start is not None:
            placed = place(item.text, Mention("", term, start, end, None), start)
            return {"aspect": term, "start": placed.start, "end": placed.end}
    except AbsahubError as error:
        return {"aspect": term, **fault("bad_offsets", error)}
    if term is None:
        return fault("not_found", "no aspect is given.")
    if span := find_aspect(item.text, term):
        return {"aspect": term, **span}
    return {"aspect": term, **fault("not_found", "the aspect is not in the text as whole words.")}
