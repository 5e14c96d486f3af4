"""Rows in chunks, and an outcome for every row of a chunk, however bad the row is."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from absahub.errors import AbsahubError
from absahub.store.jobs import Outcome
from absahub.tables import Row
from absahub.tables.columns import cell_text
from absahub.text.words import check_limits, split_words

CHUNK_ROWS = 512
CHUNK_CHARACTERS = 100_000
ROWS_TOGETHER = 64  # the most rows of one text that a model reads as one sentence


class Text(NamedTuple):
    """A row whose text can be read."""

    text: str
    cells: dict[str, Any]


Work = Callable[[Sequence[Text]], list[Outcome]]


def chunks(rows: Iterable[Row], text_column: str) -> Iterator[list[Row]]:
    """The cuts depend on the rows alone, so every run of a job makes the same batches.

    They fall between texts where they can, since some methods look at an aspect's neighbours.
    """
    chunk: list[Row] = []
    characters = repeats = 0
    for row in rows:
        same = chunk and row.values[text_column] == chunk[-1].values[text_column]
        repeats = (repeats + 1) % ROWS_TOGETHER if same else 0
        if not repeats and (len(chunk) >= CHUNK_ROWS or characters >= CHUNK_CHARACTERS):
            yield chunk
            chunk, characters = [], 0
        chunk.append(row)
        characters += count_characters(row.values)
    if chunk:
        yield chunk


def count_characters(cells: Mapping[str, Any]) -> int:
    return sum(len(cell) for cell in cells.values() if isinstance(cell, str))


def fault(status: str, problem: object) -> Outcome:
    return {"status": status, "problem": str(problem)}


def outcomes_of(chunk: Sequence[Row], text_column: str, work: Work) -> list[Outcome]:
    screened = [_screen(row, text_column) for row in chunk]
    worked = iter(_isolating_faults(work, [item for item in screened if isinstance(item, Text)]))
    outcomes = [next(worked) if isinstance(item, Text) else item for item in screened]
    for row, outcome in zip(chunk, outcomes, strict=True):
        if "problem" in outcome:
            outcome["problem"] = f"row {row.number}: {outcome['problem']}"
    return outcomes


def _screen(row: Row, text_column: str) -> Text | Outcome:
    if row.problem:
        return fault("malformed", f"{row.problem} It reads: {(row.raw or '')[:500]}")
    try:
        text = cell_text(row.values[text_column])
    except AbsahubError as error:
        return fault("malformed", error)
    try:
        check_limits(text)
    except AbsahubError as error:
        return fault("too_long", error)
    if not any(map(split_words, text)):  # by character, so that it stops at the first
        return fault("blank_text", "the text is blank.")
    return Text(text, row.values)


def _isolating_faults(work: Work, texts: Sequence[Text]) -> list[Outcome]:
    """Where a model refuses a batch, halve it until the row at fault stands alone."""
    try:
        return work(texts)
    except AbsahubError as error:
        if len(texts) <= 1:
            return [fault("refused", error) for _ in texts]
    half = len(texts) // 2
    return _isolating_faults(work, texts[:half]) + _isolating_faults(work, texts[half:])
