"""A review as the passages that a model reads: the customer's own words, in each text column."""

from collections.abc import Mapping
from typing import NamedTuple

import regex

from absahub.text.markup import EditedText, strip_html

_OWNER = (
    r"(?i:(?:the )?(?:owner|business|management|manager|hotel|host|property|developer|seller"
    r"|company|store|shop|restaurant))"
)
_NAME = r"(?:\p{Lu}[^\s:]*|\w+\.\w[\w.]*)(?: (?:\p{Lu}[^\s:]*|\d[\d.,/-]*|of|the|at|and|&|-)){0,9}"
_HEADINGS = (
    rf"(?:Response|Reply|RESPONSE|REPLY) (?i:from|by) (?:{_OWNER}|{_NAME})",
    rf"(?=\p{{Lu}}){_OWNER}(?:['’]s)? (?i:response|reply)",
    rf"(?:Antwort (?:vom|von|des)|Réponse d[eu]|Respuesta del?|Risposta d[ai]l?|Resposta d[eo]"
    rf"|Reactie van) (?:(?:propri[eé]t\w+|de eigenaar)|{_NAME})",
)
_WHEN = r"(?: ?\([^()\n]{1,30}\)| (?:an?|\d+) \w+ ago)"
# A heading starts a line or a sentence. "Reply from Acme took weeks" is the customer's.
_REPLY = regex.compile(
    rf"(?:^|(?<=[\n.!?|)\]…\p{{So}}]))\s{{0,9}}+[\[(*\p{{Pd}} ]{{0,5}}(?:{'|'.join(_HEADINGS)})"
    rf"(?:{_WHEN}|[\])*]{{0,2}} ?(?::|(?<![.!?])\r?\n))(?s:.*)"
)
_TRANSLATED = (
    r"\((?:(?:Translated by|Traduit par|Traducido por|Traduzido pelo|Tradotto da|Vertaald door"
    r"|Übersetzt von) Google|Von Google übersetzt)\)\s*"
)
# The original comes before the translation, or after it under a marker of its own.
_BEFORE_TRANSLATION = regex.compile(rf"(?s)^.*?{_TRANSLATED}")
_AFTER_TRANSLATION = regex.compile(r"(?s)\s{0,9}\((?:Origin\w+|(?:Avis|Texte) d.origine)\).*")
_NO_WORD = regex.compile(r"[\p{Lu}\p{Ll}\d]{64,}|[[!-~]--,]{300,}", regex.V1)


class Passage(NamedTuple):
    column: str
    sign: int  # 1 under "liked", -1 under "disliked", else 0
    cell: str
    prepared: EditedText
    offset: int  # where it starts in the review's joined text

    @property
    def text(self) -> str:
        return self.prepared.text

    def cell_span(self, start: int, end: int) -> tuple[int, int]:
        """From offsets in the joined text to those in the user's own cell."""
        return self.prepared.original_span(start - self.offset, end - self.offset)


def prepare(cell: str) -> EditedText:
    """Without HTML, an owner's reply, the original of a translation, or a run that is no word."""
    text = strip_html(cell).sub(_REPLY, "")
    if "Google" in text.text and _BEFORE_TRANSLATION.match(text.text):
        text = text.sub(_BEFORE_TRANSLATION, "").sub(_AFTER_TRANSLATION, "")
    return text.sub(_NO_WORD, " ")


def join_passages(cells: Mapping[str, str], signs: Mapping[str, int]) -> tuple[str, list[Passage]]:
    """The review as one text to show, and those of its passages that are not blank."""
    joined, passages = "", []
    for column, sign in signs.items():
        if (prepared := prepare(cells[column])).text.strip():
            heading = f"{column[:40]}: " if len(signs) > 1 else ""
            joined += f"\n{heading}" if joined else heading
            passages.append(Passage(column, sign, cells[column], prepared, len(joined)))
            joined += prepared.text
    return joined, passages
