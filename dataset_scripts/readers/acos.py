"""ACOS's quads: the text, then a tab before each `start,end CATEGORY polarity start,end`."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from absahub.dataset_scripts.entries import POLARITIES, Entry
from absahub.dataset_scripts.readers.opinion_lines import line_entries, spaced_words, word_span
from absahub.errors import AbsahubError
from absahub.records import Opinion, Span

logger = logging.getLogger(__name__)

_OFFSETS = r"(-?[0-9]{1,9}),(-?[0-9]{1,9})"
_QUAD = re.compile(rf"{_OFFSETS} +(\S.*?) +(\S+) +{_OFFSETS}")
_LABELS = {str(number): name for number, name in enumerate(POLARITIES)}


def read_acos(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    warned = False
    for entry in line_entries(path, _fill, encoding):
        if not (entry.opinions or entry.problem or warned):  # a title, perhaps, or a lost tab
            warned = True
            logger.warning(
                "%s: no tab and quad follow the text. This and any such line is read as a "
                "sentence with no opinion.",
                entry.where,
            )
        yield entry


def _fill(entry: Entry, line: str) -> None:
    entry.text, *quads = _cells(line)
    words = spaced_words(entry.text)
    entry.opinions = [_opinion(words, quad.strip()) for quad in quads if quad.strip()]
    entry.unlabelled = ["holder"]


def _cells(line: str) -> list[str]:
    """A spreadsheet puts quotes round each cell that has a comma, as every quad does."""
    cells = line.split("\t")
    if len(cells) == 1 or not cells[1].startswith('"'):
        return cells
    quoted = (cell[:1] == cell[-1:] == '"' for cell in cells)
    return [c[1:-1].replace('""', '"') if q else c for c, q in zip(cells, quoted, strict=True)]


def _opinion(words: list[Span], quad: str) -> Opinion:
    if not (parts := _QUAD.fullmatch(quad)):
        raise AbsahubError(
            f"{quad[:80]!r} is not a quad. Write the target's words, the category, the polarity "
            "and the expression's words, like 1,2 FOOD#QUALITY 2 0,1."
        )
    if parts[4] not in _LABELS:
        raise AbsahubError(
            f"the polarity is {parts[4][:40]!r}. Write 0 (negative), 1 (neutral) or 2 (positive)."
        )
    return Opinion(
        holder=[],
        target=quad_span(words, int(parts[1]), int(parts[2])),
        expression=quad_span(words, int(parts[5]), int(parts[6])),
        polarity=_LABELS[parts[4]],
        category=parts[3],
    )


def quad_span(words: list[Span], start: int, end: int) -> list[Span]:
    if start == end == -1:
        return []
    return word_span(words, start, end if start == end else end - 1)  # acos_rest has one "3,3"
