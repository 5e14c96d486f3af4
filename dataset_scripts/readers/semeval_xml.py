"""SemEval XML: `aspectTerm` elements (2014, MAMS) or `Opinion` elements (2015, 2016).

The categories are read apart, from `aspectCategory` or `Opinion` elements.
"""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from absahub.dataset_scripts.entries import CONFLICT, IMPLICIT, OUT_OF_SCOPE, Entry, Mention
from absahub.errors import AbsahubError
from absahub.tables import open_text
from absahub.tables.columns import cell_offset

MAX_DEPTH = 50  # the formats need 6

Mentions = Callable[[str, Element], list[Mention]]


def read_semeval_xml(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    return _read(path, _terms, encoding)


def read_semeval_categories(path: Path, encoding: str | None = None) -> Iterator[Entry]:
    return _read(path, _categories, encoding)


def _read(path: Path, mentions: Mentions, encoding: str | None) -> Iterator[Entry]:
    number = 0
    try:
        for number, sentence in enumerate(_sentence_elements(path, encoding), 1):
            yield _entry(path, number, sentence, mentions)
    except DefusedXmlException:
        raise AbsahubError(
            f"{path} declares XML entities, which can expand without bound or read other files. "
            "Remove its <!DOCTYPE ...> and write the entities' text in place."
        ) from None
    except AbsahubError:
        raise
    except (ParseError, LookupError, ValueError) as error:  # the last two: a strange encoding
        raise AbsahubError(f"{path} is not well-formed XML: {error}. Mend it there.") from None
    if not number:
        raise AbsahubError(f"{path} has no <sentence> element, so it is not SemEval XML.")


def _open(path: Path, encoding: str | None) -> IO[Any]:
    """Leave the decoding to the parser only if the file declares an encoding that is not UTF."""
    with path.open("rb") as file:
        declared = re.match(rb"""(?i)<\?xml[^>]*encoding=["'](?!utf)""", file.read(200))
    return path.open("rb") if declared and not encoding else open_text(path, encoding=encoding)


def _sentence_elements(path: Path, encoding: str | None) -> Iterator[Element]:
    """Each <sentence>. What has been read is forgotten, so that memory stays flat."""
    ancestors: list[Element] = []
    with _open(path, encoding) as file:
        for event, element in iterparse(file, events=("start", "end")):
            if event == "start":
                ancestors.append(element)
                if len(ancestors) > MAX_DEPTH:
                    raise AbsahubError(
                        f"{path} nests elements over {MAX_DEPTH} deep, so it is not SemEval XML."
                    )
                continue
            ancestors.pop()
            if element.tag == "sentence":
                yield element
            if ancestors and all(ancestor.tag != "sentence" for ancestor in ancestors):
                ancestors[-1].remove(element)


def _entry(path: Path, number: int, sentence: Element, mentions: Mentions) -> Entry:
    id = sentence.get("id") or f"{path.stem}-{number}"
    where = f"{path}, sentence {sentence.get('id') or number}"
    text = sentence.find("text")
    if text is None or len(text):
        return Entry(where, id, "", problem="a <sentence> needs a <text> that holds text alone.")
    entry = Entry(where, id, text.text or "")  # offsets count its outer whitespace
    with entry.recording_problems():
        entry.mentions = mentions(where, sentence)
    if sentence.get("OutOfScope", "").lower() == "true" and not entry.mentions:
        entry.unusable = OUT_OF_SCOPE
    return entry


def _terms(where: str, sentence: Element) -> list[Mention]:
    return [_term(where, e) for e in sentence.iter() if e.tag in ("aspectTerm", "Opinion")]


def _categories(where: str, sentence: Element) -> list[Mention]:
    return [
        Mention(where, None, None, None, e.get("polarity"), _conflict(e), e.get("category"))
        for e in sentence.iter()
        if e.tag in ("aspectCategory", "Opinion") and e.get("category")
    ]


def _conflict(element: Element) -> str | None:
    return CONFLICT if element.get("polarity", "").strip().lower() == "conflict" else None


def _term(where: str, element: Element) -> Mention:
    term, label = element.get("term", element.get("target", "NULL")), element.get("polarity")
    if term in ("NULL", ""):  # known by the word, since some have offsets all the same
        return Mention(where, None, None, None, label, IMPLICIT)
    start, end = cell_offset(element.get("from")), cell_offset(element.get("to"))
    return Mention(where, term, start, end, label, _conflict(element))
