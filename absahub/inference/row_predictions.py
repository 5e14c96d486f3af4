"""What `predict` adds to a row, for each kind of model."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from absahub.dataset_scripts.entries import Mention
from absahub.dataset_scripts.user.locating import place, start_of_nth
from absahub.errors import AbsahubError
from absahub.inference.chunks import ROWS_TOGETHER, Text, fault
from absahub.store.jobs import Outcome
from absahub.tables.columns import cell_offset, cell_text
from absahub.tasks import ModelKind
from absahub.text.words import find_aspect

if TYPE_CHECKING:
    from absahub.modeling.base import AbsaModel

Pipeline = Callable[..., Any]


def by_category(model: "AbsaModel") -> bool:
    """Whether rows name categories in place of aspects. A parser finds its categories itself."""
    return model.task == "aspect" and bool(model.config.categories)


def added_fields(kind: ModelKind, model: "AbsaModel") -> dict[str, pa.DataType]:
    config = model.config
    shape: dict[str, Any] = kind.adds(config.label_names) | {"status": str, "problem": str}
    if config.labels_aspects and "opinions" in shape:  # such a model's spans may be implicit
        shape["opinions"][0] |= {"category": str, "sentence": {"start": int, "end": int}}
    if config.finds_requests and "opinions" in shape:
        shape["opinions"][0] |= {"request": bool}
    if by_category(model):
        verdict = {name: shape[name] for name in shape if name not in ("aspect", "start", "end")}
        shape = {"category": str, **verdict}
    return {name: _arrow_type(field) for name, field in shape.items()}


def _arrow_type(shape: Any) -> pa.DataType:
    if isinstance(shape, dict):
        return pa.struct({name: _arrow_type(field) for name, field in shape.items()})
    if isinstance(shape, list):
        return pa.list_(_arrow_type(shape[0]))
    return {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}[shape]


def tag(pipeline: Pipeline, texts: Sequence[Text]) -> list[Outcome]:
    found = pipeline([item.text for item in texts])
    for aspects in found:
        for aspect in aspects:
            del aspect["status"]  # the row has it
    return [{"aspects": aspects, "status": "ok"} for aspects in found]


def parse(pipeline: Pipeline, pretokenized: bool, texts: Sequence[Text]) -> list[Outcome]:
    found = pipeline([item.text for item in texts], pretokenized=pretokenized)
    return [{"opinions": opinions, "status": "ok"} for opinions in found]


def read_themes(pipeline: Pipeline, texts: Sequence[Text]) -> list[Outcome]:
    return [{"themes": found, "status": "ok"} for found in pipeline([item.text for item in texts])]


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


def classify_categories(pipeline: Pipeline, column: str, texts: Sequence[Text]) -> list[Outcome]:
    requests = [{"text": t.text, "categories": [cell_text(t.cells[column]).strip()]} for t in texts]
    blank = {"category": None, **fault("not_found", "no category is given.")}
    return [found if found["status"] == "ok" else dict(blank) for [found] in pipeline(requests)]


def _locate(item: Text, roles: Mapping[str, str]) -> Outcome:
    """The aspect and its offsets, with a status only if they are at fault."""
    cells = {role: item.cells[column] for role, column in roles.items()}
    try:
        term = cell_text(cells.get("aspect")).strip() or None
    except AbsahubError as error:
        return fault("malformed", error)
    try:
        start, end = cell_offset(cells.get("start")), cell_offset(cells.get("end"))
        if term and (ordinal := cell_offset(cells.get("ordinal"))) is not None:
            start = start_of_nth(item.text, term, ordinal)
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
