"""Triplets and quads, in texts that have spaces between their tokens.

- ASTE: `text####[([target words], [expression words], 'POS')]`. ASTE-V2 lists every word of a span.
  DMASTE gives the first and last, has `[-1]` for an implicit target, and adds `####domain`.
- ACOS: the text, then a tab before each `start,end CATEGORY polarity start,end`.
- MEMD-ABSA: JSON of `{raw_words, quadruples: [{aspect, opinion, category, sentiment}]}`.
- ASQP: `text####[[target, category, polarity, expression]]`, in strings with no offsets.
"""

import ast
import logging
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.entries import CONFLICT_SENTENCE, POLARITIES, Entry, json_entries
from absahub.errors import AbsahubError
from absahub.records import Opinion, QuotedOpinion, Span
from absahub.tables import open_text
from absahub.tables.rows import MAX_ROW_CHARACTERS, TOO_LONG
from absahub.tables.text_files import bounded_lines
from absahub.text.quoted_opinions import placed, spaced_words
from absahub.text.words import check_limits

logger = logging.getLogger(__name__)

# A text may itself hold or end in "#", so the opinions are known by their bracket.
_HASHED_LINE = re.compile(r"(?P<text>.*?)####\s*(?P<opinions>\[.*?)(?:####(?P<domain>[^#\]]*))?")

_POLARITIES = {spelling: name for name in POLARITIES for spelling in (name, name[:3])}
_CONFLICT = "conflict"
_ASTE_EXAMPLE = "Good soup .####[([1], [0], 'POS')]"
_OFFSETS = r"(-?[0-9]{1,9}),(-?[0-9]{1,9})"
_QUAD = re.compile(rf"{_OFFSETS} +(\S.*?) +(\S+) +{_OFFSETS}")
_ACOS_LABELS = {str(number): name for number, name in enumerate(POLARITIES)}
_ASQP_EXAMPLE = "Good soup .####[['soup', 'food quality', 'positive', 'Good']]"


def line_entries(
    path: Path, fill: Callable[[Entry, str], None], encoding: str | None
) -> Iterator[Entry]:
    """An entry for each line that is not blank. One that `fill` refuses has a `problem`."""
    with open_text(path, encoding=encoding) as file:
        for number, line in enumerate(bounded_lines(file), 1):
            if not line.strip():
                continue
            entry = Entry(f"{path}, line {number}", f"{path.stem}-{number}", line.rstrip())
            entry.opinions = []
            with entry.recording_problems():
                if len(line) > MAX_ROW_CHARACTERS:
                    raise AbsahubError(TOO_LONG)
                fill(entry, entry.text)
            yield entry


def hashed_line(line: str, example: str) -> tuple[str, list[Any], str | None]:
    """The text, opinions and any domain of `text####[opinions]####domain`."""
    if parts := _HASHED_LINE.fullmatch(line):
        try:
            with warnings.catch_warnings(action="ignore"):  # of a backslash that escapes nothing
                opinions = ast.literal_eval(parts["opinions"].strip())
        except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
            opinions = None
        if isinstance(opinions, list):
            return parts["text"], opinions, parts["domain"]
    raise AbsahubError(
        f"it ends in {line[-60:]!r}, which is not #### and a list of opinions. "
        f"Write it like {example}"
    )


def polarity(given: object) -> str:
    if name := _POLARITIES.get(str(given).strip().lower()):
        return name
    raise AbsahubError(f"the polarity is {given!r:.40}. Write POS, NEG or NEU, or the whole word.")


def _word_span(words: list[Span], first: int, last: int) -> list[Span]:
    if not 0 <= first <= last < len(words):
        raise AbsahubError(
            f"a span runs from word {first} to word {last}, but the text has {len(words)} words. "
            "Count from 0, in the text split at spaces."
        )
    return [{"start": words[first]["start"], "end": words[last]["end"]}]


def read_aste(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    return line_entries(path, _fill_aste, encoding)


def _fill_aste(entry: Entry, line: str) -> None:
    entry.text, triplets, domain = hashed_line(line, _ASTE_EXAMPLE)
    words = spaced_words(entry.text)
    entry.opinions = [_triplet(words, triplet) for triplet in triplets]
    entry.unlabelled = ["holder", "implicit_target", "implicit_expression"]
    if domain is not None:
        entry.unlabelled.remove("implicit_target")


def _triplet(words: list[Span], triplet: Any) -> Opinion:
    match triplet:
        case [[*target], [*expression], label] if all(type(i) is int for i in target + expression):
            return Opinion(
                holder=[],
                target=_triplet_span(words, target),
                expression=_triplet_span(words, expression),
                polarity=polarity(label),
            )
    raise AbsahubError(f"{triplet!r:.80} is not a triplet. Write it like {_ASTE_EXAMPLE}")


def _triplet_span(words: list[Span], indices: list[int]) -> list[Span]:
    return [] if set(indices) <= {-1} else _word_span(words, min(indices), max(indices))


def read_acos(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    warned = False
    for entry in line_entries(path, _fill_acos, encoding):
        if not (entry.opinions or entry.problem or warned):  # a title, perhaps, or a lost tab
            warned = True
            logger.warning(
                "%s: no tab and quad follow the text. This and any such line is read as a "
                "sentence with no opinion.",
                entry.where,
            )
        yield entry


def _fill_acos(entry: Entry, line: str) -> None:
    entry.text, *quads = _acos_cells(line)
    words = spaced_words(entry.text)
    entry.opinions = [_acos_quad(words, quad.strip()) for quad in quads if quad.strip()]
    entry.unlabelled = ["holder"]


def _acos_cells(line: str) -> list[str]:
    """A spreadsheet puts quotes round each cell that has a comma, as every quad does."""
    cells = line.split("\t")
    if len(cells) == 1 or not cells[1].startswith('"'):
        return cells
    quoted = (cell[:1] == cell[-1:] == '"' for cell in cells)
    return [c[1:-1].replace('""', '"') if q else c for c, q in zip(cells, quoted, strict=True)]


def _acos_quad(words: list[Span], quad: str) -> Opinion:
    if not (parts := _QUAD.fullmatch(quad)):
        raise AbsahubError(
            f"{quad[:80]!r} is not a quad. Write the target's words, the category, the polarity "
            "and the expression's words, like 1,2 FOOD#QUALITY 2 0,1."
        )
    if parts[4] not in _ACOS_LABELS:
        raise AbsahubError(
            f"the polarity is {parts[4][:40]!r}. Write 0 (negative), 1 (neutral) or 2 (positive)."
        )
    return Opinion(
        holder=[],
        target=_quad_span(words, int(parts[1]), int(parts[2])),
        expression=_quad_span(words, int(parts[5]), int(parts[6])),
        polarity=_ACOS_LABELS[parts[4]],
        category=parts[3],
    )


def _quad_span(words: list[Span], start: int, end: int) -> list[Span]:
    if start == end == -1:
        return []
    return _word_span(words, start, end if start == end else end - 1)  # acos_rest has one "3,3"


def read_memd(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    return json_entries(path, _fill_memd)


def _fill_memd(entry: Entry, item: dict[str, Any]) -> None:
    match item:
        case {"raw_words": str(text), "quadruples": list(quads)}:
            entry.text, words = text, spaced_words(text)
            entry.opinions = [_memd_quad(words, quad) for quad in quads]
            entry.unlabelled = ["holder"]
        case _:
            raise AbsahubError("a MEMD sentence needs raw_words, its text, and a list, quadruples.")


def _memd_quad(words: list[Span], quad: Any) -> Opinion:
    match quad:
        case {
            "aspect": {"from": int(), "to": int()} as target,
            "opinion": {"from": int(), "to": int()} as expression,
            "category": str(category),
            "sentiment": label,
        }:
            return Opinion(
                holder=[],
                target=_quad_span(words, target["from"], target["to"]),
                expression=_quad_span(words, expression["from"], expression["to"]),
                polarity=polarity(label),
                category=category,
            )
    raise AbsahubError(
        f"{quad!r:.80} is not a quad. It needs a category, a sentiment, and an aspect and an "
        "opinion that each have the word numbers from and to."
    )


def read_asqp(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    return line_entries(path, _fill_asqp, encoding)


def _fill_asqp(entry: Entry, line: str) -> None:
    entry.text, quads, _ = hashed_line(line, _ASQP_EXAMPLE)
    fill_quoted(entry, [_quoted(quad) for quad in quads])
    entry.unlabelled = ["holder", "implicit_expression"]


def fill_quoted(entry: Entry, quoted: list[QuotedOpinion]) -> None:
    check_limits(entry.text, len(quoted))
    entry.quoted, entry.opinions = quoted, placed(entry.text, quoted)
    if any(opinion["polarity"] == _CONFLICT for opinion in quoted):
        entry.opinions, entry.unusable = [], CONFLICT_SENTENCE


def quoted_opinion(target: str, expression: str, label: object, category: str) -> QuotedOpinion:
    """A blank or NULL string is implicit. A polarity is spelt in full, if it is a usual one."""
    name = str(label).strip().lower()
    return QuotedOpinion(
        target=_explicit(target),
        expression=_explicit(expression),
        polarity=_POLARITIES.get(name, name) or None,
        category=category.strip() or None,
    )


def _quoted(quad: Any) -> QuotedOpinion:
    match quad:
        case [str(target), str(category), label, str(expression)]:
            is_conflict = str(label).strip().lower() == _CONFLICT
            name = _CONFLICT if is_conflict else polarity(label)
            return quoted_opinion(target, expression, name, category)
    raise AbsahubError(f"{quad!r:.80} is not a quad. Write it like {_ASQP_EXAMPLE}")


def _explicit(string: str) -> str | None:
    return None if string.strip() in ("NULL", "") else " ".join(string.split())
