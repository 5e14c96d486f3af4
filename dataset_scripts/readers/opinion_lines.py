"""What the formats of triplets and quads share: a text on each line, and offsets in words."""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from absahub.dataset_scripts.entries import POLARITIES, Entry
from absahub.errors import AbsahubError
from absahub.records import Span
from absahub.tables import open_text
from absahub.tables.rows import MAX_ROW_CHARACTERS, TOO_LONG
from absahub.tables.text_files import bounded_lines

# A text may itself hold or end in "#", so the opinions are known by their bracket.
HASHED_LINE = re.compile(r"(?P<text>.*?)####\s*(?P<opinions>\[.*?)(?:####(?P<domain>[^#\]]*))?")

_POLARITIES = {spelling: name for name in POLARITIES for spelling in (name, name[:3])}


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
            try:
                if len(line) > MAX_ROW_CHARACTERS:
                    raise AbsahubError(TOO_LONG)
                fill(entry, entry.text)
            except AbsahubError as error:
                entry.problem = str(error)
            yield entry


def hashed_line(line: str, example: str) -> tuple[str, list[Any], str | None]:
    """The text, opinions and any domain of `text####[opinions]####domain`."""
    if parts := HASHED_LINE.fullmatch(line):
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


def spaced_words(text: str) -> list[Span]:
    return [{"start": word.start(), "end": word.end()} for word in re.finditer(r"\S+", text)]


def word_span(words: list[Span], first: int, last: int) -> list[Span]:
    if not 0 <= first <= last < len(words):
        raise AbsahubError(
            f"a span runs from word {first} to word {last}, but the text has {len(words)} words. "
            "Count from 0, in the text split at spaces."
        )
    return [{"start": words[first]["start"], "end": words[last]["end"]}]
